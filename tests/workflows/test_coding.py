"""The coded table: written by predict, edited by a person, and read by train."""

import csv
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest

import mlf
from tests.support import TOPICS, call, news
from tests.trained import news_run
from tests.training.test_privacy import Planter, readable

LABELS = sorted(TOPICS)
WHEAT, OIL = (" ".join(TOPICS[label]) for label in ("grain", "crude oil"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, rows):
    if name.endswith(".csv"):
        with Path(name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        return name
    workbook = openpyxl.load_workbook(name) if Path(name).exists() else openpyxl.Workbook()
    workbook.active.delete_rows(1, 10_000)
    for row in rows:
        workbook.active.append(list(row))
    workbook.save(name)
    return name


def table(name):
    if name.endswith(".csv"):
        with Path(name).open(newline="", encoding="utf-8") as file:
            return list(csv.reader(file))
    return list(map(list, openpyxl.load_workbook(name).active.values))


def codes(name):
    """Each row's labels, and who gave them."""
    header, *rows = table(name)
    records = [dict(zip(header, map(str, row), strict=True)) for row in rows]
    return [
        ([x for x in [*LABELS, "novel"] if row.get(x) == "1"], row["coded_by"]) for row in records
    ]


def known(*files, **options):
    documents = mlf.read(list(files), **options).documents
    return {str(each.id): sorted(each.labels) for each in documents if each.labels is not None}


def test_cells_keep_their_type_and_text_stays_text():
    texts = ["=1+1", "@SUM(A1)", "http://example.org", "007", "<r><t>a</t></r>", "{=A1}", "a\nb"]
    rows = [[n, datetime(2026, 3, n + 1, 9), n / 8, True, x, WHEAT] for n, x in enumerate(texts)]
    header = ["id", "when", "share", "ok", "note", "text"]
    workbook = openpyxl.load_workbook(write("in.xlsx", [header, *rows]))
    for row in workbook.active.iter_rows(min_row=2):
        row[2].number_format, row[4].data_type = "0.0%", "s"
    workbook.save("in.xlsx")
    call("predict", news_run(), "in.xlsx", "--out", "out.xlsx")
    assert table("out.xlsx")[0] == [*header, *LABELS, "coded_by"]
    assert [row[:6] for row in table("out.xlsx")[1:]] == rows
    written = openpyxl.load_workbook("out.xlsx")
    assert written.sheetnames == ["Coded", "Scores", "Code list"]
    cells = [cell for sheet in written for row in sheet for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    assert written.active["C3"].number_format == "0.0%"
    assert written["Scores"].cell(2, 4 + LABELS.index("grain")).value > 0.5
    assert codes("out.xlsx") == [(["grain"], "model")] * len(rows)


def test_a_csv_files_numbers_become_numbers_only_if_they_look_the_same():
    cells = [
        "34",
        "-1.5",
        "1.0",
        "1.10",
        "007",
        "1e5",
        "01.0",
        "1.",
        "12345678901234567",
        "nan",
        "=A1",
    ]
    write("in.csv", [["text", "x", "x", "grain"], *([WHEAT, x, "a", "b"] for x in cells)])
    call("predict", news_run(), "in.csv", "--out", "out.xlsx")
    assert table("out.xlsx")[0][:4] == ["text", "x", "x", "input_grain"]
    assert [row[1] for row in table("out.xlsx")[1:]] == [34, -1.5, 1, 1.1, *cells[4:]]
    column = openpyxl.load_workbook("out.xlsx").active["B"]
    assert [cell.number_format for cell in column[3:5]] == ["0.0", "0.00"]
    call("predict", news_run(), "in.csv", "--layout", "wide", "--out", "out.csv")
    assert table("out.csv")[-1][1] == "'=A1"


@pytest.mark.parametrize("flags", [[], ["--test-size", 0.3], ["--method", "svm"]])
def test_a_persons_codes_are_kept_from_the_training_data_and_the_input(flags):
    pairs = [(WHEAT, ["money"]), (OIL, []), *news(100)]
    rows = [[f"r{n}", text, ";".join(labels)] for n, (text, labels) in enumerate(pairs)]
    call("train", write("train.csv", [["id", "text", "labels"], *rows]), "--out", "run", *flags)
    others = [["same answer", WHEAT, ""], ["r2", rows[2][1], "007;grain;novel"]]
    inputs = [["id", "text", "labels"], *others, *([*row[:2], ""] for row in rows[:2] + rows[3:])]
    call("predict", "run", write("in.csv", inputs), "--out", "out.xlsx")
    first, second, *rest = codes("out.xlsx")
    assert (first[1], second) == ("model", (["007", "grain", "novel"], "person"))
    assert rest == [(sorted(labels), "person") for _, labels in pairs[:2] + pairs[3:]]


def test_yes_no_questions_are_not_a_persons_codes():
    rows = [[WHEAT, *answers] for answers in [("yes", "no"), ("no", "no"), ("no", "yes")]]
    write("in.csv", [["text", "member", "driver"], *rows])
    call("predict", news_run(), "in.csv", "--out", "out.xlsx")
    assert codes("out.xlsx") == [(["grain"], "model")] * 3


def test_rows_for_review_are_marked_and_not_learnt_from():
    write("in.csv", [["text"], [WHEAT], ["zzz"]])
    call("predict", news_run(), "in.csv", "--precision", 0.8, "--out", "out.xlsx")
    assert codes("out.xlsx") == [(["grain"], "model"), ([], "needs review")]
    assert table("out.xlsx")[2][-1] in LABELS
    assert "unknown" in call("train", "out.xlsx", status=1).stderr


@pytest.fixture(params=["coded.xlsx", "coded.csv"])
def edited(request):
    """A coded table whose last input column is 0/1. It has been sorted, and two rows answered."""
    rows = [[f"r{n}", text, n % 2] for n, text in enumerate([WHEAT, OIL] * 3)]
    write("in.csv", [["id", "text", "female"], *rows])
    call("predict", news_run(), "in.csv", "--layout", "wide", "--out", request.param)
    header, *rows = table(request.param)
    rows[0][header.index("coded_by")] = "Ann"
    rows[1][header.index("crude oil")], rows[1][header.index("money")] = None, "x"
    if request.param.endswith(".csv"):
        rows[1][header.index("coded_by")] = "Bo"
    return write(request.param, [header, *reversed(rows)])


def test_only_changed_and_confirmed_rows_are_read(edited):
    assert known(edited) == {"r0": ["grain"], "r1": ["money"]}


def test_an_input_column_can_be_kept_out_of_the_labels():
    rows = [["a", WHEAT, 1, 1, 0, "person"], ["b", OIL, 0, 0, 1, "model"]]
    write("saved.csv", [["id", "text", "female", "grain", "money", "coded_by"], *rows])
    assert known("saved.csv", ignore_column="female") == {"a": ["grain"]}


def test_a_run_of_a_coded_table_holds_none_of_its_cells():
    planter = Planter()
    documents = planter.documents(60)
    rows = [[x.id, x.text, planter.word(), ";".join(x.labels)] for x in documents[:60]]
    write("in.csv", [["id", "text", "note", "labels"], *rows])
    call("predict", news_run(), "in.csv", "--out", "coded.xlsx")
    write("few.csv", [["id", "text", "note", "labels"], *rows[:20]])
    for files in (["coded.xlsx"], ["few.csv", "--corrections", "coded.xlsx"]):
        assert "Training on 60" in call("train", *files, "--out", "run", "--force").stderr
        assert not readable(planter.secrets, Path("run"))


def test_predicting_again_keeps_the_answers_and_adds_no_column(edited):
    call("predict", news_run(), edited, "--out", "again.xlsx")
    assert table("again.xlsx")[0] == ["id", "text", "female", *LABELS, "coded_by"]
    assert codes("again.xlsx")[-1] == (["grain"], "Ann")
    assert known("again.xlsx") == known(edited)
    refusal = call("predict", news_run(), "in.csv", "--layout", "wide", "--out", edited, status=2)
    assert "--force" in refusal.stderr
    assert "not random" in call("count", news_run(), "in.csv", "--sample", edited, status=2).stderr


def label_counts(*files, **options):
    return mlf.train(list(files), method="svm", jobs=1, **options).record["train"]["label_counts"]


@pytest.fixture
def base():
    rows = [["r1", OIL, "crude oil"], ["x1", OIL, "crude oil"], ["x2", WHEAT, "grain"]]
    return write("base.csv", [["id", "text", "labels"], *rows])


def test_a_coded_table_corrects_by_id_and_adds_new_rows(edited, base):
    assert label_counts(base, corrections=edited) == {"crude oil": 1, "grain": 2, "money": 1}


def test_a_table_of_ids_and_labels_replaces_whole_label_sets(base, caplog):
    write("fixes.csv", [["ID", "Labels"], ["r1", "Grain; novel"], ["gone", "grain"]])
    assert label_counts(base, corrections="fixes.csv") == {"crude oil": 1, "grain": 2, "novel": 1}
    assert "1 correction(s), such as fixes.csv:3" in caplog.text
    write("fixes.csv", [["id", "label", "issue"], ["r1", "grain", "missing"]])
    with pytest.raises(mlf.errors.DataError, match="problem"):
        label_counts(base, corrections="fixes.csv")


def test_corrections_add_no_test_document_to_training(edited, base):
    write("test.csv", [["id", "text", "labels"], ["r0", WHEAT, "grain"]])
    assert label_counts(base, test="test.csv", corrections=edited)["grain"] == 1


def test_the_later_file_wins_only_for_the_same_id_and_text(base, caplog):
    rows = [["r1", OIL, "money"], ["x1", "another text", "007"], ["x2", WHEAT, "grain"]]
    later = write("later.csv", [["id", "text", "labels"], *rows])
    assert label_counts(base, later) == {"007": 1, "crude oil": 1, "grain": 1, "money": 1}
    assert "1 document(s) are in several files with different labels" in caplog.text
    assert "money" not in label_counts(later, base)


def test_a_table_past_excels_limits_is_refused_and_leaves_no_file(monkeypatch):
    line = "predict", news_run(), "in.csv", "--out", "out.xlsx"
    write("in.csv", [["text"], [WHEAT], ["wheat " * 6000]])
    assert "row 3, column 1 has 36,000 characters" in call(*line, status=1).stderr
    monkeypatch.setattr("mlf.io.writers.workbook.MAX_ROWS", 3)
    write("in.csv", [["text"], *[[WHEAT]] * 3])
    assert "write a .csv file" in call(*line, status=1).stderr
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


def test_a_batch_and_an_audit_are_workbooks_that_read_back():
    rows = [[text, ";".join(labels)] for text, labels in news(60)]
    call("train", write("train.csv", [["text", "labels"], *rows]), "--out", "run", "--jobs", 1)
    write("pool.csv", [["text"], *([text] for text, _ in news(20, seed=1))])
    call("suggest", "run", "pool.csv", "--count", 3, "--out", "batch.xlsx")
    workbook = openpyxl.load_workbook("batch.xlsx")
    assert [label for (label,) in workbook["Code list"].values] == ["label", *LABELS]
    assert workbook.active["B2"].alignment.wrap_text
    workbook.active["C2"], workbook.active["C3"] = "grain; money", None
    workbook.save("batch.xlsx")
    assert list(known("batch.xlsx", sheet="Of other files").values()) == [["grain", "money"], []]

    call("audit", "run", "--out", "audit.xlsx")
    header, *rows = table("audit.xlsx")
    rows[0][header.index("confirmed")] = "yes"
    write("audit.xlsx", [header, *rows])
    assert "Applied 1 " in call("train", "train.csv", "--corrections", "audit.xlsx").stderr


def test_labels_without_a_column_come_from_the_training_data_or_the_model():
    pairs = [(WHEAT, ["money"]), *news(100)]
    rows = [[f"r{n}", x, n % 2, *(int(k in y) for k in LABELS)] for n, (x, y) in enumerate(pairs)]
    call("train", write("train.csv", [["id", "text", "voted", *LABELS], *rows]), "--out", "run")
    write("in.csv", [["id", "text", "voted"], ["r0", WHEAT, 1], ["a", OIL, 1], ["b", OIL, 0]])
    call("predict", "run", "in.csv", "--out", "out.xlsx")
    assert codes("out.xlsx") == [(["money"], "person"), *[(["crude oil"], "model")] * 2]
    header, *rows = table("out.xlsx")
    assert [row[header.index("voted")] for row in rows] == [1, 1, 0]
    assert known("out.xlsx") == {"r0": ["money", "voted"]}


def with_an_edit(first_column):
    rows = [[first_column, "text", "labels"], ["a", WHEAT, ""], ["b", OIL, ""], ["c", "x", "money"]]
    call("predict", news_run(), write("in.csv", rows), "--out", "out.xlsx")
    header, *rows = table("out.xlsx")
    rows[0][header.index("money")] = 1
    return header, rows


def test_an_edit_is_not_lost_when_a_text_is_retyped():
    header, rows = with_an_edit("id")
    rows[0][1], rows[1][1] = f"{WHEAT}.", f"{OIL}."
    assert known(write("out.xlsx", [header, *rows])) == {"a": ["grain", "money"], "c": ["money"]}
    with pytest.raises(mlf.errors.ConfigError, match=r"out.xlsx.*2, 3: .*coded_by"):
        known(write("out.xlsx", [row[1:] for row in (header, *rows)]))


def test_an_edit_is_not_lost_when_a_label_is_renamed():
    header, rows = with_an_edit("id")
    header[header.index("money")] = "finance"
    with pytest.raises(mlf.errors.ConfigError, match=r"2: the column 'money' is gone"):
        known(write("out.xlsx", [header, *rows]))
    workbook = openpyxl.load_workbook("out.xlsx")
    workbook["Scores"].cell(1, 4 + LABELS.index("money"), "finance")
    workbook.save("out.xlsx")
    assert known("out.xlsx") == {"a": ["finance", "grain"], "c": ["finance"]}


def test_an_edit_of_the_inputs_list_of_labels_is_refused():
    header, rows = with_an_edit("id")
    rows[1][2], rows[2][2] = "grain", None
    with pytest.raises(mlf.errors.ConfigError, match=r"3, 4: 'labels' was changed"):
        known(write("out.xlsx", [header, *rows]))


def test_corrections_keep_a_known_label_whole_and_name_a_new_one(caplog):
    rows = [["a", OIL, "Oil, gas; grain"], ["b", WHEAT, "grain"], ["c", WHEAT, "grain"]]
    write("base.csv", [["id", "text", "labels"], *rows])
    write("fixes.csv", [["id", "labels"], ["b", "Oil, gas"], ["c", "grian"]])
    counts = label_counts("base.csv", corrections="fixes.csv")
    assert counts == {"Oil, gas": 2, "grain": 1, "grian": 1}
    assert "new label 'grian'; did you mean 'grain'" in caplog.text
