"""The nine metrics as a table."""

from collections.abc import Mapping, Sequence

from mlf.metrics import AVERAGES
from mlf.report.tables import Cell, Percent, Table


def nine_table(metrics: Mapping[str, float], title: str, notes: Sequence[str] = ()) -> Table:
    rows: list[list[Cell]] = [
        [
            average,
            *(Percent(metrics[f"{average}_{name}"]) for name in ("f1", "precision", "recall")),
        ]
        for average in AVERAGES
    ]
    return Table(["Average", "F1", "Precision", "Recall"], rows, title=title, notes=notes)
