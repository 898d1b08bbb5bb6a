import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlf.io.guard import guarded
from mlf.io.writers.tables import Number, Percent, Table, mark_best, render

TABLE = Table(
    ["Label", "F1", "Gain"],
    [["日本", Percent(0.8634, best=True), -1.5], ["R&D|x", Percent(0.05), None]],
    title="Scores",
    notes=["5% held out."],
)
RENDERED = {
    "table": """\
Scores

Label    F1    Gain
-----  -----  -----
日本   86.3*  -1.50
R&D|x   5.0

* marks the best value.
5% held out.
""",
    "csv": "Label,F1,Gain\n日本,86.3,-1.50\nR&D|x,5.0,\n",
    "markdown": r"""**Scores**

| Label   |       F1 |  Gain |
| ------- | -------: | ----: |
| 日本    | **86.3** | -1.50 |
| R\&D\|x |      5.0 |       |

5% held out.
""",
    "latex": r"""% Needs \usepackage{booktabs}
\begin{table}
\centering
\caption{Scores}
\label{tab:scores}
\begin{tabular}{lrr}
\toprule
Label           &            F1 &    Gain \\
\midrule
日本            & \textbf{86.3} & $-$1.50 \\
R\&D\textbar{}x &           5.0 &         \\
\bottomrule
\end{tabular}
\par\smallskip{\footnotesize 5\% held out.}
\end{table}
""",
}


@pytest.mark.parametrize("format", RENDERED)
def test_each_format(format):
    assert render(TABLE, format) == RENDERED[format]
    assert "Label" in render(Table(["Label"], []), format)


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (Percent(0.5, spread=0.012, mark="†"), "50.0 ± 1.2†"),
        (Percent(-0.0001, signed=True), "+0.0"),
        (Number(float("nan")), ""),
        (np.float32(0.1), "0.10"),
        (np.int64(7), "7"),
    ],
)
def test_figures(cell, text):
    assert render(Table(["a", "b"], [["x", cell]]), "csv").splitlines()[1] == f"x,{text}"


def test_figures_that_print_alike_are_all_best():
    rows = [[Percent(value)] for value in (0.8634, 0.8626, 0.85, float("nan"))]
    assert [cell.best for (cell,) in mark_best(rows, [0])] == [True, True, False, False]


@given(st.text(), st.text())
def test_any_text_keeps_to_its_cell(first, second):
    table = Table(["a", "b", "n"], [[first, second, 1]])
    _, row = csv.reader(io.StringIO(render(table, "csv"), newline=""))
    assert row == [guarded(first), guarded(second), "1"]
    assert [len(render(table, format).splitlines()) for format in ("table", "markdown")] == [3, 3]
