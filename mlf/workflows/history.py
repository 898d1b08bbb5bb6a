"""What each version of a run was trained on, and how it scored."""

import json
import logging
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from mlf.errors import RunError
from mlf.io.writers.tables import Cell, Percent, Table
from mlf.metrics import F1_KEYS, NINE
from mlf.model.runs import read_run
from mlf.model.runs.layout import read_pointer
from mlf.model.storage import trusting_nothing
from mlf.training.config.config import Config
from mlf.training.config.files import read_settings
from mlf.workflows.compare.tables import column_heading

log = logging.getLogger(__name__)

_FACTS = ("trained", "data", "sha256", "documents", "labels", "split", *NINE)
_SPLITS = {
    "test": "test documents",
    "dev": "dev documents",
    "out-of-fold": "cross-validation",
    "forward": "latest documents",
}


def read_history(run: Path) -> list[dict[str, Any]]:
    """Return JSON values for each saved version, newest first. No model is loaded."""

    def read(_: Path) -> tuple[list[dict[str, Any]], list[RunError]]:
        pointer, versions, errors = read_pointer(run), [], []
        for name in pointer.versions:
            try:
                facts = _facts(run / name)
            except RunError as error:  # List the others, since a rollback needs one of them.
                facts = dict.fromkeys(_FACTS)
                errors.append(error)
            state = {"current": name == pointer.current, "withdrawn": name in pointer.withdrawn}
            versions.append({"version": name, **state, **facts})
        return versions, errors

    versions, errors = read_run(run, read, needs_current=False)
    for error in errors:
        log.warning("%s", error)
    return versions


def _facts(folder: Path) -> dict[str, Any]:
    with trusting_nothing(folder / "config.yaml") as path:
        run = Config.from_settings(read_settings(path)).run
        files = run.train + run.machine_tags
    with trusting_nothing(folder / "record.json") as path:
        record = json.loads(path.read_bytes())
        trained, train = datetime.fromisoformat(record["created"]).isoformat(), record["train"]
        data = list(files), str(train["sha256"]), int(train["documents"]), int(train["labels"])
    with trusting_nothing(folder / "metrics.json") as path:
        metrics = json.loads(path.read_bytes())
        scores = str(metrics["split"]), *(float(metrics[k]) if k in metrics else None for k in NINE)
    return dict(zip(_FACTS, (trained, *data, *scores), strict=True))


def history_table(run: Path, versions: Sequence[Mapping[str, Any]], format: str) -> Table:
    splits = {} if format == "csv" else _SPLITS  # A program reads CSV.
    rows: list[list[Cell]] = [
        [
            version["version"],
            "current" if version["current"] else "withdrawn" if version["withdrawn"] else "",
            version["trained"],
            ", ".join(Path(file).name for file in version["data"] or ()),
            version["documents"],
            version["labels"],
            splits.get(version["split"], version["split"]),
            *(None if version[key] is None else Percent(version[key]) for key in F1_KEYS),
        ]
        for version in versions
    ]
    header = ["Version", "State", "Trained", "Data", "Documents", "Labels", "Scored on"]
    notes = []
    if other := next((each["version"] for each in versions if not each["current"]), None):
        notes = [
            "Each version may have been scored on different documents. For a fair comparison, run:",
            f"mlf compare --run {run / other} --run {run} --test FILE",
        ]
    title = "Versions, newest first, with metrics in percent"
    return Table([*header, *map(column_heading, F1_KEYS)], rows, title=title, notes=notes)
