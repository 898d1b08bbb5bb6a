import csv
import io

import pytest

import mlf
from tests.support import FILLER, TOPICS, call, call_json, news
from tests.trained import news_run, numbers_file, numbers_run

TEXT = "wheat barley harvest barrel"


@pytest.mark.parametrize("about", [("--label", "grain"), ("--text", TEXT), ()])
@pytest.mark.parametrize("method", ["stack", "mc"])
def test_it_says_when_figures_are_approximate(method, about):
    assert ("approximate" in call("explain", news_run(method), *about).stdout) == (
        method == "stack"
    )
    assert call_json("explain", news_run(method), *about)["approximate"] == (method == "stack")


def test_mml_is_exact_for_a_document_but_not_for_a_label():
    assert call_json("explain", news_run("mml"), "--label", "grain")["approximate"]
    assert not call_json("explain", news_run("mml"), "--text", TEXT)["approximate"]


def test_a_label_is_found_in_any_letter_case_or_suggested():
    (found,) = call_json("explain", news_run(), "--label", "Crude Oil", "--terms", 3)["labels"]
    assert found["label"] == "crude oil"
    assert (len(found["for"]), len(found["against"])) == (3, 3)
    assert {each["term"] for each in found["for"]} <= set(TOPICS["crude oil"])
    wrong = call("explain", news_run(), "--label", "grian", status=2)
    assert "did you mean 'grain'?" in wrong.stderr


def test_without_a_label_all_are_listed():
    listed = call_json("explain", news_run())["labels"]
    assert {found["label"] for found in listed} == set(TOPICS)


def test_a_text_shows_score_threshold_and_terms_that_add_up():
    first = call_json("explain", news_run("mc"), "--text", TEXT, "--terms", 1)["labels"][0]
    assert (first["label"], first["decision"], first["threshold"]) == ("grain", "predicted", 0)
    listed = sum(each["contribution"] for each in first["for"] + first["against"])
    assert first["other_terms"] > 0
    assert first["baseline"] + listed + first["other_terms"] == pytest.approx(first["score"], 1e-4)
    title = f"grain: predicted, score {first['score']:.3f}, threshold 0.000"
    assert title in call("explain", news_run("mc"), "--text", TEXT).stdout


def test_csv_holds_every_label_in_one_table():
    output = call("explain", news_run(), "--text", TEXT, "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(output.stdout)))
    labels = [
        found["label"] for found in call_json("explain", news_run(), "--text", TEXT)["labels"]
    ]
    assert list(dict.fromkeys(row["label"] for row in rows)) == labels
    assert len(labels) > 1
    assert "approximate" in output.stderr


def test_a_document_is_taken_from_a_file_by_its_id(news_files):
    by_id = call_json("explain", news_run(), "--data", "test.jsonl", "--id", "d3")
    assert by_id == call_json("explain", news_run(), "--text", news(80, seed=1)[3][0])
    assert "--id d0" in call("explain", news_run(), "--data", "test.jsonl", status=2).stderr
    missing = call("explain", news_run(), "--data", "test.jsonl", "--id", "x", status=1)
    assert "no document with the id 'x'" in missing.stderr


def test_it_says_what_share_a_kernel_hides():
    output = call("explain", numbers_run(), "--label", "hot").stdout
    assert "% of the evidence has no terms. It comes from kernel-ridge on scaled" in output
    output = call("explain", numbers_run(), "--data", numbers_file(), "--id", "r0").stdout
    assert "% of the evidence)" in output
    assert "--data FILE" in call("explain", numbers_run(), "--text", TEXT, status=2).stderr


def test_a_model_with_no_linear_part_has_no_terms():
    run = numbers_run("kernel-ridge")
    for about in ((), ("--data", numbers_file(), "--id", "r0")):
        (found,) = call_json("explain", run, "--label", "hot", *about)["labels"]
        assert (found["for"], found["against"], found["share_not_in_terms"]) == ([], [], 1)


@pytest.mark.parametrize(
    ("format", "raw"),
    [("table", "\x1b"), ("markdown", "<b>"), ("latex", "\\input{"), ("csv", "\n=")],
)
def test_a_hostile_label_stays_text(format, raw, tmp_path):
    name = "=\x1b[2J<b>\\input{x}"
    pairs = [(text, [name if k == "grain" else k for k in labels]) for text, labels in news(60)]
    mlf.save(mlf.train(pairs, jobs=1), tmp_path / "run")
    for about in (("--label", name), ("--text", TEXT), ()):
        output = call("explain", tmp_path / "run", *about, "--format", format).stdout
        assert "2J" in output
        assert raw not in output.replace("\\<b\\>", "")


@pytest.mark.parametrize(
    "flags", [("--text", "a", "--data", "b"), ("--id", "1"), ("--target", "micro")]
)
def test_flags_that_do_not_go_together_are_refused(flags):
    assert flags[0] in call("explain", news_run(), *flags, status=2).stderr


def test_mml_without_a_label_that_varies(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\nbake bread,x\nbake more bread,x\nbread,x\n")
    call("train", tmp_path / "a.csv", "--method", "mml", "--out", tmp_path / "run")
    assert "x: predicted" in call("explain", tmp_path / "run", "--text", "bake bread").stdout


def test_a_label_that_is_given_only_as_the_best_one_says_so(tmp_path):
    mlf.save(mlf.train([pair for pair in news(80) if pair[1]], jobs=1), tmp_path / "run")
    title = call("explain", tmp_path / "run", "--text", FILLER[0]).stdout.splitlines()[0]
    assert "always given, because every training document has a label" in title
