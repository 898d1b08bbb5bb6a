import json
from pathlib import Path

import pytest

from mlf.data import Corpus, Document
from mlf.data.label_space import LabelSpace
from mlf.io.corrections import Correction
from mlf.model.runs import read_run
from mlf.training.corrections import corrected
from mlf.training.run import read_run_folder
from tests.saved_runs.make import HERE
from tests.support import TOPICS, call, news, write_jsonl

WHEAT, OIL = (" ".join(TOPICS[label]) for label in ("grain", "crude oil"))
SLIPS = {("d0", "grain", "missing"), ("d1", "007", "wrong")}


@pytest.fixture(autouse=True)
def run_with_slips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    slips = [(f"{WHEAT} {OIL}", ["crude oil"]), (OIL, ["crude oil", "007"])]
    write_jsonl("train.jsonl", slips + news(300))
    call("train", "train.jsonl", "--out", "run", "--jobs", 1)


def listed(*flags):
    return list(map(json.loads, call("audit", "run", *flags).stdout.splitlines()))


def counts():
    return read_run(Path("run"), read_run_folder).record["train"]["label_counts"]


def test_the_slips_are_at_the_top_with_their_texts():
    rows = listed("--count", 4)
    assert {(row["id"], row["label"], row["problem"]) for row in rows} >= SLIPS
    assert OIL in [row["text"] for row in rows]
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)


def test_it_needs_neither_the_training_file_nor_retraining():
    before = listed("--count", 5)
    Path("train.jsonl").unlink()
    assert listed("--count", 5) == [row | {"text": None} for row in before]


def test_the_report_shows_the_top_of_the_list():
    call("report", "run", "--out", "report.html")
    assert OIL in Path("report.html").read_text().partition('id="audit"')[2]


@pytest.mark.parametrize("yes", ["yes", "Yes", "x", "TRUE", "1"])
def test_train_applies_the_confirmed_rows_alone(yes):
    call("audit", "run", "--count", 10, "--out", "audit.csv")
    lines = Path("audit.csv").read_text().splitlines()
    starts = tuple(",".join(slip) for slip in SLIPS)
    answered = [x.replace(",,", f",{yes},", 1) if x.startswith(starts) else x for x in lines]
    Path("audit.csv").write_text("\n".join(answered))
    before = counts()
    call("train", "train.jsonl", "--corrections", "audit.csv", "--out", "run", "--jobs", 1)
    assert counts() == before | {"grain": before["grain"] + 1, "007": before["007"] - 1}


def test_an_untouched_list_is_refused():
    call("audit", "run", "--out", "audit.jsonl")
    result = call("train", "train.jsonl", "--corrections", "audit.jsonl", status=1)
    assert "no row is answered" in result.stderr


def test_a_correction_does_not_pass_to_another_text_with_its_id():
    row = {"id": "d0", "label": "grain", "problem": "missing", "text": "something else"}
    Path("audit.jsonl").write_text(json.dumps(row))
    before = counts()
    result = call("train", "train.jsonl", "--corrections", "audit.jsonl", "--out", "run")
    assert "no document has their id and text" in result.stderr
    assert counts() == before


def test_a_correction_fits_however_its_letters_are_saved():
    write_jsonl("train.jsonl", [("Café wheat", []), *news(300)])
    row = {"id": "d0", "label": "grain", "problem": "\uff2dissing.", "text": "cafe\u0301 wheat"}
    Path("audit.jsonl").write_text(json.dumps(row))
    result = call("train", "train.jsonl", "--corrections", "audit.jsonl", "--out", "run")
    assert "Applied 1 " in result.stderr


def test_mix_ups_and_conflicting_repeats_are_named():
    mixed = [(f"{WHEAT} {n}", ["money"]) for n in range(5)]
    write_jsonl("train.jsonl", [(OIL, ["crude oil"]), (OIL, ["007"]), *mixed, *news(300)])
    call("train", "train.jsonl", "--out", "run", "--jobs", 1)
    first = listed("--list", "mix-ups")[0]
    assert (first["tagged"], first["likelier"]) == ("money", "grain")
    repeat = {"ids": ["d0", "d1"], "tagged": [["crude oil"], ["007"]], "text": OIL}
    assert listed("--list", "repeats") == [repeat]


@pytest.mark.parametrize(("run", "cause"), [("stack", "older release"), ("mc", "probabilities")])
def test_a_run_that_cannot_be_audited_says_why(run, cause):
    assert cause in call("audit", HERE / run, status=2).stderr


def test_answers_under_another_heading_are_not_all_taken_for_yes():
    rows = "d0,grain,missing,yes\nd1,007,wrong,no\n"
    train = "train", "train.jsonl", "--corrections", "audit.csv", "--out", "run"
    Path("audit.csv").write_text(f"id,label,problem,Confirmed?\n{rows}")
    assert "Applied 1 " in call(*train).stderr
    Path("audit.csv").write_text(f"id,label,problem,ok\n{rows}")
    assert "'ok'" in call(*train, status=1).stderr


FORM = "Dear customer, thank you for writing to us. Please describe your trouble below. " * 2


@pytest.mark.parametrize("width", [0, 3], ids=["positions", "ids that lost their zeros"])
def test_corrections_follow_the_whole_text(width):
    def document(n):
        return Document(f"{n:03}" if width else n, (), FORM + texts[n - 1], numbered=not width)

    texts = "wheat", "barley", "oats", "rye and much more"
    corpus = Corpus(map(document, range(1, 5)))
    quoted = FORM + "gone", FORM + "wheat", FORM + "barley", FORM + "…", FORM + "rye and…"
    rows = [Correction(str(n), "a", "missing", text, "") for n, text in enumerate(quoted, 1)]
    found = corrected(corpus, rows[: 3 if width else 5], LabelSpace(("a",))).documents
    assert [bool(d.labels) for d in found] == [True, True, False, not width]
    by_id = corrected(corpus, [Correction("3", "a", "missing", "", "")], LabelSpace(("a",)))
    assert [bool(d.labels) for d in by_id.documents] == [False, False, True, False]
