import csv
import importlib.util
import io
import json
from pathlib import Path

import numpy as np
import pytest

import mlf
from mlf.metrics import NINE
from tests.io import writers
from tests.support import TOPICS, call, call_json, news, unavailable

RESULTS = Path(__file__).parents[2] / "results"
METHODS = [
    *("mc-micro", "mc-macro", "mc-labeling", "lrm-l", "lrm-f"),
    *("svm", "svm-j", "svm-j-literal", "svm-f", "svm-f-error", "mml"),
]
F_TERMS = {"AA01": ("署名", "認証"), "BA02": ("乱数", "素数"), "CA03": ("通信", "端末")}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def wipo():
    codes = {topic: f"D0{n}B00100" for n, topic in enumerate(TOPICS, start=1)}
    Path("wipo").mkdir()
    for side, pairs in ("train", news(60)), ("test", news(30, seed=1)):
        members = {
            f"{n}.xml": writers.wipo(f"{side}{n}", text, [codes[label] for label in labels])
            for n, (text, labels) in enumerate(pairs)
        }
        Path(f"wipo/alpha{side}.zip").write_bytes(writers.zipped(members))
    return "--wipo", "wipo", "--corpus", "wipo", "--jobs", 1


@pytest.fixture
def jpat():
    if importlib.util.find_spec("fugashi") is None:
        unavailable("the ja extra is not installed")
    rng, patents, table = np.random.default_rng(0), [], []
    for n in range(70):
        id = f"PATENT-JA-UPA-{1993 + n % 7}-{n:06}"
        terms = rng.choice(list(F_TERMS), rng.integers(1, 3), replace=False)
        words = [word for term in terms for word in rng.choice(F_TERMS[term], 4)]
        patents.append(writers.jpat(id, "と".join(words)))
        table.append(" ".join([id, *(f"5J104{term}" for term in terms)]) + "\n")
    Path("jpat").mkdir()
    Path("jpat/patents").write_bytes(b"".join(patents))
    Path("jpat/f-terms.tsv").write_text("".join(table))
    return "--jpat", "jpat", "--corpus", "jpat", "--jobs", 1


def test_table_1_is_the_committed_one_in_every_format():
    printed = call("reproduce-table1", "--out", "new/folder").stdout
    assert "--wipo PATH" in printed
    assert "--jpat PATH" in printed
    written = {path.name: path.read_text("utf-8") for path in Path("new/folder").iterdir()}
    assert written == {path.name: path.read_text("utf-8") for path in RESULTS.glob("table1.*")}
    assert (len(written), written["table1.txt"]) == (5, printed)

    reuters = json.loads(written["table1.json"])[0]
    assert (reuters["label_sets"], reuters["terms"]) == (468, 13409)
    assert reuters["difference"]["train_documents"] == -1


def test_table_1_on_patents(wipo, jpat):
    rows = call_json("reproduce-table1", *wipo, *jpat)
    found = [(r["corpus"], r["train_documents"], r["test_documents"], r["labels"]) for r in rows]
    assert found == [("wipo", 60, 30, 5), ("jpat", 50, 20, 3)]


@pytest.mark.parametrize(("corpus", "published"), [("wipo", 0.514), ("jpat", 0.419)])
def test_table_2_on_patents(corpus, published, request):
    rows = call_json("reproduce-table2", *request.getfixturevalue(corpus), "--out", ".")
    assert [(row["corpus"], row["method"]) for row in rows] == [(corpus, m) for m in METHODS]
    assert all(0 <= row[key] <= 1 for row in rows for key in NINE)
    first = rows[0]
    assert first["micro_f1"] > 0.8
    assert first["published"]["micro_f1"] == published
    assert first["difference"]["micro_f1"] == first["micro_f1"] - published
    # The paper could not run SVM-F on JPAT.
    assert (rows[METHODS.index("svm-f")]["published"] is None) == (corpus == "jpat")

    line = next(csv.DictReader(io.StringIO(Path("table2.csv").read_text("utf-8"))))
    assert float(line["micro_f1"]) == pytest.approx(100 * first["micro_f1"], abs=0.051)
    assert float(line["micro_f1_published"]) == pytest.approx(100 * published)
    assert "‡ mml scales feature vectors to length 1" in Path("table2.txt").read_text("utf-8")


def test_table_3_on_patents(wipo, jpat):
    rows = call_json("reproduce-table3", *wipo, *jpat)
    assert [row["method"] for row in rows] == ["mc-micro", "lrm-micro", "svm-micro"] * 2
    learners = [[each["method"] for each in row["findings"]["learners"]] for row in rows[:3]]
    assert learners == [["lrm-l", "svm"], ["lrm-l"], ["svm"]]
    assert rows[1]["published"] == {
        "micro_f1": 0.49,
        "micro_precision": 0.598,
        "micro_recall": 0.415,
    }
    assert min(row["micro_f1"] for row in rows) > 0.7


@pytest.mark.parametrize("format", ["table", "json", "csv", "markdown", "latex"])
@pytest.mark.parametrize("table", [2, 3])
def test_a_corpus_that_is_not_given_is_shown_as_not_run(table, format):
    printed = call(f"reproduce-table{table}", "--corpus", "wipo", "--format", format).stdout
    assert "not run" in printed
    assert ("wipo PATH" in printed) == (format != "latex")  # A paper has no use for a flag.


def test_a_wrong_path_stops_the_command_before_any_training():
    errors = call("reproduce-table2", "--wipo", "nowhere", status=1).stderr
    assert "nowhere" in errors
    assert "Running" not in errors


def test_a_corpus_without_its_test_split_is_refused(wipo):
    Path("wipo/alphatest.zip").unlink()
    assert "test" in call("reproduce-table2", *wipo, status=1).stderr


def test_jpat_without_its_f_terms_says_where_to_put_them(jpat):
    Path("jpat/f-terms.tsv").unlink()
    assert "f-terms.tsv" in call("reproduce-table1", *jpat, status=2).stderr


def test_a_corpus_cannot_be_given_and_left_out():
    result = call("reproduce-table2", "--wipo", "folder", "--corpus", "jpat", status=2)
    assert "leaves wipo out" in result.stderr


@pytest.mark.parametrize("row", ["mc-micro", "lrm-f", "svm", "svm-f", "mml"])
def test_a_real_reuters_run_reaches_the_paper_and_the_committed_table(row):
    (committed,) = (
        each
        for each in json.loads((RESULTS / "table2.json").read_text("utf-8"))
        if (each["corpus"], each["method"]) == ("reuters", row)
    )
    # The options that tuning chose for the table, which spares most of the time.
    learners = committed["findings"]["learners"]
    if row == "mc-micro":
        settings = {"learners": learners, "options": {"sigma0": committed["findings"]["sigma0"]}}
    else:
        settings = {"method": learners[0].pop("method"), "options": learners[0]}
    metrics = mlf.train("builtin:reuters", config="reuters.yaml", **settings).metrics
    for key, gap in ("micro_f1", 0.015), ("macro_f1", 0.035), ("labeling_f1", 0.015):
        assert metrics[key] >= committed["published"][key] - (0.035 if row == "svm-f" else gap)
        assert metrics[key] == pytest.approx(committed[key], abs=gap / 2)
