import csv
import json
import re
import shutil
from pathlib import Path

import pytest

import mlf
from mlf.metrics import NINE
from tests.support import TOPICS, call, call_json, news, write_jsonl


def train(*arguments, out="run"):
    return call_json("train", "train.jsonl", *arguments, "--out", out, "--jobs", 1, "--no-cache")


def nine(figures):
    return {key: figures[key] for key in NINE}


def label_file(name, **labels):
    lines = (json.dumps({"id": id, "labels": list(own)}) + "\n" for id, own in labels.items())
    Path(name).write_text("".join(lines))


@pytest.fixture
def trained(news_files):
    return train("--test", "test.jsonl")


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return "eval", "--truth", "truth.jsonl", "--predictions", "found.jsonl"


@pytest.mark.parametrize(
    "split",
    [
        ["--test", "test.jsonl"],
        ["--test", "test.jsonl", "--min-label-count", 30, "--method", "lrm-l"],
        ["--test-size", 0.3, "--seed", 7],
    ],
)
def test_it_predicts_again_and_gives_the_figures_of_training(news_files, monkeypatch, split):
    expected = train(*split)
    monkeypatch.chdir("run")
    again = call_json("eval", ".")
    assert nine(again) == nine(expected)
    assert again["stored"] is False


def test_the_training_file_is_not_needed(trained):
    Path("train.jsonl").unlink()
    assert call_json("eval", "run")["stored"] is False


def test_a_test_file_that_is_gone_gives_the_stored_figures_and_says_so(trained):
    Path("test.jsonl").unlink()
    result = call("eval", "run", "--format", "json")
    assert "test.jsonl, which held the run's test documents, no longer exists" in result.stderr
    assert json.loads(result.stdout) == trained | {"stored": True}
    assert "give --data" in call("eval", "run", "--target", "macro", status=2).stderr


def test_without_a_test_split_another_target_comes_from_the_held_out_table(news_files):
    write_jsonl("train.jsonl", [(text[:25], labels) for text, labels in news(200)])
    stored, retrained = train(), train("--target", "macro", out="other")
    redecided = call_json("eval", "run", "--target", "macro")
    assert nine(redecided) == pytest.approx(nine(retrained), abs=0.02)
    assert redecided["macro_recall"] > stored["macro_recall"] + 0.02


def test_standard_input_is_not_read_again(news_files):
    call("train", "train.jsonl", "--test", "-", "--out", "run", input=news_files[1].read_text())
    assert "standard input" in call("eval", "run").stderr


def test_a_run_trained_in_python_gives_its_stored_figures(tmp_path):
    mlf.save(run := mlf.train(news(80), test=news(30, seed=1), jobs=1), tmp_path / "run")
    assert nine(call_json("eval", tmp_path / "run")) == run.metrics


def test_a_changed_test_file_is_refused(trained):
    write_jsonl("test.jsonl", news(80, seed=2))
    assert "test documents have changed since training" in call("eval", "run", status=1).stderr
    assert call_json("eval", "run", "--data", "test.jsonl")["documents"] == 80


def test_without_a_test_split_the_figures_are_marked_out_of_fold(news_files):
    assert train() | {"stored": True} == call_json("eval", "run")
    assert "measured by cross-validation" in call("eval", "run").stdout


def test_a_guessed_run_is_named_in_a_warning(trained):
    shutil.copytree("run", "runs/first", symlinks=True)
    assert "runs/first, the newest run" in call("eval", "--quiet").stderr


def test_several_files_and_a_count_of_training_documents(trained):
    assert not call("eval", "run", "--data", "test.jsonl", "--quiet").stderr
    for data in (["test.jsonl", "train.jsonl"], ["test.jsonl", "--data", "train.jsonl"]):
        assert call_json("eval", "run", "--data", *data)["overlap"] == 200


def test_reading_flags_describe_the_data(trained):
    with Path("test.csv").open("w", encoding="utf-16", newline="") as file:
        rows = [(text, "+".join(labels)) for text, labels in news(80, seed=1)]
        csv.writer(file).writerows([("text", "labels"), *rows])
    flags = "--encoding", "utf-16", "--label-separator", "+"
    assert nine(call_json("eval", "run", "--data", "test.csv", *flags)) == nine(trained)


def test_a_label_never_seen_in_training_counts_as_missed(trained):
    write_jsonl("new.jsonl", [(" ".join(TOPICS["grain"]), ["grain", "zinc"])])
    figures = call_json("eval", "run", "--data", "new.jsonl", "--metric", "bands")
    assert figures["micro_f1"] == pytest.approx(2 / 3)
    assert figures["macro_f1"] == pytest.approx(1 / 6)
    assert (figures["unseen_labels"], figures["macro_f1_band_0"]) == (1, 0)
    assert "1 label(s) never seen" in call("eval", "run", "--data", "new.jsonl").stdout


def test_another_target_gives_what_training_for_it_would(trained):
    expected = train("--test", "test.jsonl", "--target", "macro", out="other")
    assert nine(call_json("eval", "run", "--target", "macro")) == nine(expected)


def test_labels_intervals_and_further_metrics(trained):
    flags = "--per-label", "--intervals", "--metric", "p@1,recall@5,f@0.5,ece"
    figures = call_json("eval", "run", *flags)
    f1s = {row["label"]: row["f1"] for row in figures["per_label"]}
    assert f1s.keys() == TOPICS.keys()
    assert sum(f1s.values()) / 5 == pytest.approx(trained["macro_f1"])
    assert figures["f@0.5"] == pytest.approx(trained["macro_f1"])
    assert figures["recall@5"] == 1
    assert 0 < figures["calibration_error"] < 0.2
    assert all(low <= figures[key] <= high for key, (low, high) in figures["intervals"].items())
    assert all(word in call("eval", "run", *flags).stdout for word in ("P@1", "日本語", "["))
    rows = list(csv.reader(call("eval", "run", *flags[1:], "--format", "csv").stdout.splitlines()))
    assert [row[0] for row in rows[1:11]] == [*NINE, "precision@1"]


def test_ranks_beyond_the_usual_ten(news_files):
    write_jsonl("train.jsonl", [(text, [f"x{n % 15}"]) for n, (text, _) in enumerate(news(90))])
    train("--method", "lrm-l", "--set", "options.C=1")
    assert call_json("eval", "run", "--data", "train.jsonl", "--metric", "r@15")["recall@15"] == 1
    assert "document's 10 best labels" in call("eval", "run", "--metric", "r@15", status=2).stderr
    assert "needs probabilities" in call("eval", "run", "--metric", "ece", status=2).stderr


def test_the_output_of_predict_scores_as_the_run_does(trained):
    call("predict", "run", "test.jsonl", "--out", "found.csv")
    figures = call_json("eval", "--truth", "test.jsonl", "--predictions", "found.csv")
    assert nine(figures) == pytest.approx(nine(trained))


def test_files_are_matched_by_id_and_the_bar_sets_the_status(files):
    label_file("truth.jsonl", x="az", y="b")
    label_file("found.jsonl", y="b", x="a")
    assert call_json(*files, "--fail-under", "micro_f1=0.8")["micro_f1"] == pytest.approx(0.8)
    result = call(*files, "--fail-under", "micro_f1=0.81", status=3)
    assert "80.0" in result.stdout
    assert "below the required 0.81" in result.stderr


def test_an_id_on_one_side_only_is_an_error(files):
    label_file("truth.jsonl", x="a", y="b")
    label_file("found.jsonl", x="a")
    assert "truth.jsonl:2: the id 'y' is not in" in call(*files, status=1).stderr


def test_an_untagged_document_is_left_out_and_counted(files):
    label_file("found.jsonl", x="a", y="a")
    Path("truth.jsonl").write_text('{"id": "x", "labels": []}\n{"id": "y", "labels": null}\n')
    found = call_json(*files)
    assert (found["documents"], found["untagged_documents"]) == (1, 1)


def test_documents_without_labels_cap_labeling_f1(files):
    label_file("truth.jsonl", x="a", y="")
    label_file("found.jsonl", x="a", y="")
    assert "50.0% of the documents have no label" in call(*files).stdout
    assert call_json(*files)["labeling_f1"] == 0.5
    lenient = call_json(*files, "--zero-division", 1)
    assert lenient["labeling_f1"] == lenient["labeling_f1_ceiling"] == 1


def test_ranks_need_more_than_label_sets(files):
    label_file("truth.jsonl", x="a")
    label_file("found.jsonl", x="a")
    assert "needs a score for each label" in call(*files, "--metric", "p@1", status=2).stderr


def test_labels_that_are_spelt_otherwise_get_a_warning(files):
    label_file("truth.jsonl", x="a")
    label_file("found.jsonl", x="1")
    assert "spell the labels alike" in call(*files).stderr


@pytest.mark.parametrize(
    ("truth", "found", "micro_f1"),
    [(["a"], ["A"], 1), (["a"], ["a", "A"], 2 / 3), (["ab", "Ab"], ["AB"], 0)],
)
def test_letter_case_counts_only_beside_a_rival_spelling(files, truth, found, micro_f1):
    label_file("truth.jsonl", x=truth)
    label_file("found.jsonl", x=found)
    assert call_json(*files)["micro_f1"] == pytest.approx(micro_f1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--truth", "a"], "together"),
        (["run", "--truth", "a", "--predictions", "b"], "without RUN"),
        (["run", "test.jsonl"], "write --data test.jsonl"),
        (["run", "--encoding", "cp1252"], "--encoding describes"),
    ],
)
def test_a_wrong_call_is_explained(arguments, message):
    assert message in call("eval", *arguments, status=2).stderr


def test_the_example_in_the_manual_is_real(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/reference/metrics.md").read_text("utf-8")
    rows = re.findall(r"^\| (\d) \| (\S+) \| (\S+) \|$", page, re.MULTILINE)
    command, shown = re.search(r"```console\n\$ mlf (.*?)\n(.*?)```", page, re.DOTALL).groups()
    monkeypatch.chdir(tmp_path)
    for name, column in ("truth.csv", 1), ("predicted.csv", 2):
        Path(name).write_text("id,labels\n" + "".join(f"{x[0]},{x[column]}\n" for x in rows))
    assert call(*command.split()).stdout == shown
