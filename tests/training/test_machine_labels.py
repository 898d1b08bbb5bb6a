import json

import numpy as np
import pytest

import mlf
from tests.support import TOPICS, call, call_json, news, write_jsonl

PEOPLE, HEAP, TEST = news(60), news(600, seed=2), news(400, seed=1)


def careless(pairs):
    """Miss a quarter of the tags, and add as many."""
    rng = np.random.default_rng(0)
    return [
        (text, [str(rng.choice(list(TOPICS))) if rng.random() < 0.25 else x for x in labels])
        for text, labels in pairs
    ]


def at_random(pairs):
    return [(text, labels) for (text, _), (_, labels) in zip(pairs, pairs[::-1], strict=True)]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl("people.jsonl", PEOPLE), write_jsonl("test.jsonl", TEST)
    return lambda pairs: ("--machine-tags", write_jsonl("machine.jsonl", pairs), "--jobs", 1)


@pytest.mark.parametrize("retriever", ["every-label", "index"])
def test_the_stack_trusts_a_machine_as_far_as_it_deserves(files, retriever):
    rare = [(f"{text} zebra", [*labels, "zoo"]) for text, labels in news(60, seed=3)]
    write_jsonl("test.jsonl", TEST + rare[30:])

    def scores(*flags):
        chosen = "--test", "test.jsonl", "--set", f"options.retriever={retriever}"
        return call_json("train", "people.jsonl", *chosen, *flags)

    alone = scores()
    # No person has met that label.
    assert scores(*files(careless(HEAP) + rare[:30]))["macro_f1"] > alone["macro_f1"] + 0.08
    assert scores(*files(at_random(HEAP)))["micro_f1"] > alone["micro_f1"] - 0.03


def test_figures_and_promises_rest_on_peoples_tags(files):
    files(at_random(HEAP))
    run = mlf.train("people.jsonl", machine_tags="machine.jsonl", jobs=1)
    assert (
        len(run.evaluation.ids) == len(run.held_out.folds) == run.record["train"]["documents"] == 60
    )
    assert run.metrics["micro_f1"] > 0.8
    assert run.record["machine"]["foreseen"]["machine"] < 0.55
    assert run.record["machine"]["foreseen"]["people"] > 0.8


def test_the_machine_is_scored_where_a_person_tagged_too_and_those_are_not_learnt_from(files):
    half_wrong = [(text, labels if n % 2 else ["zoo"]) for n, (text, labels) in enumerate(TEST)]
    flags = "people.jsonl", "--test", "test.jsonl", *files(HEAP + half_wrong)
    found = call_json("train", *flags)["machine"]
    hits, true = (sum(len(labels) for _, labels in pairs) for pairs in (TEST[1::2], TEST))
    assert found["documents"] == len(HEAP)
    assert found["against_people"]["recall"] == pytest.approx(hits / true)
    assert "400 documents that a person labelled too" in " ".join(
        call("train", *flags).stdout.split()
    )


def test_without_a_person_the_figures_are_agreement_and_nothing_is_promised(files):
    flags = *files(HEAP), "--out", "run"
    assert "agreement with that model" in " ".join(call("train", *flags).stdout.split())
    assert call_json("eval", "run")["agreement_with_machine"]
    refusal = call("predict", "run", "test.jsonl", "--precision", 0.8, status=2).stderr
    assert "trained only on --machine-tags" in refusal
    assert "agreement_with_machine" not in call_json("train", *flags, "--dev", "test.jsonl")
    call("predict", "run", "test.jsonl", "--precision", 0.8)


@pytest.mark.parametrize("size", [1, 3])
def test_a_few_peoples_tags_are_enough_to_start(files, size):
    write_jsonl("people.jsonl", PEOPLE[:size])
    result = call("train", "people.jsonl", *files(HEAP), "--out", "run", "--format", "json")
    assert json.loads(result.stdout)["documents"] == size
    assert "model-labelled ones are also used" in result.stderr
    assert call_json("eval", "run", "--data", "test.jsonl")["micro_f1"] > 0.8


def test_audit_lists_disagreements_and_a_person_settles_them(files, tmp_path):
    flags = "people.jsonl", *files(careless(HEAP)), "--out", "run"
    call("train", *flags)
    rows = list(map(json.loads, call("audit", "run", "--count", 40).stdout.splitlines()))
    truth, own = dict(HEAP), [row for row in rows if row["by"] == "machine"]
    assert sum((x["label"] in truth[x["text"]]) == (x["problem"] == "missing") for x in own) > 34
    lines = (json.dumps(row | {"confirmed": "yes"}) + "\n" for row in own)
    (tmp_path / "settled.jsonl").write_text("".join(lines))
    said = call("train", *flags, "--corrections", "settled.jsonl").stderr
    assert f"Applied {len(own)} correction" in said
    call("explain", "run", "--text", "wheat"), call("report", "run")


def test_another_method_refuses_to_mix_them(files):
    result = call("train", "people.jsonl", *files(HEAP), "--method", "mc", status=2)
    assert "only the default method" in result.stderr


def test_a_machines_tags_alone_are_not_split_in_silence_and_history_names_them(files):
    said = call("train", *files(PEOPLE), "--test-size", 0.2, "--out", "run").stderr
    assert "only human-labelled documents are held out" in said
    assert call_json("history", "run")[0]["data"][0].endswith("machine.jsonl")


def test_a_machines_labels_are_spelt_as_people_spell_them(files):
    capitals = [(text, [label.title() for label in labels]) for text, labels in HEAP[:100]]
    call("train", "people.jsonl", *files(capitals + HEAP[100:200]), "--out", "run")
    assert set(mlf.load("run").labels) == set(TOPICS)
    codes = [(text, [label[::-1] for label in labels]) for text, labels in PEOPLE]
    assert (
        "occurs in the human-labelled documents"
        in call("train", "test.jsonl", *files(codes), status=1).stderr
    )


def test_drift_counts_a_machines_documents_among_those_that_gave_the_terms(files):
    files(HEAP)
    run = mlf.train("people.jsonl", machine_tags="machine.jsonl", jobs=1)
    alike = mlf.train(PEOPLE + HEAP, jobs=1)
    found, wanted = (mlf.drift(x, "test.jsonl").details["signs"]["terms"] for x in (run, alike))
    assert found == pytest.approx(wanted)


@pytest.mark.parametrize("flag", ["--machine-tags", "--unlabelled"])
def test_with_no_training_file_the_columns_are_remembered_and_not_demanded(files, tmp_path, flag):
    rows = (f"note {n},{text},{'|'.join(labels)}\n" for n, (text, labels) in enumerate(PEOPLE))
    (tmp_path / "own.csv").write_text("text,Inhalt,Themen\n" + "".join(rows))
    (tmp_path / "names.txt").write_text("\n".join(TOPICS))
    (tmp_path / "new.txt").write_text("grain, wheat and barley\n")
    columns = "--text-column", "Inhalt", "--label-column", "Themen"
    call("train", flag, "own.csv", *columns, "--vocabulary", "names.txt", "--out", "run")
    assert json.loads(call("predict", "run", "new.txt").stdout)["labels"] == ["grain"]
    own = call_json("eval", "run", "--data", "own.csv")
    assert own["micro_f1"] == call_json("eval", "run", "--data", "people.jsonl")["micro_f1"]


@pytest.mark.filterwarnings("error")
def test_one_tagged_document_leaves_the_names_to_serve(files, caplog):
    run = mlf.train(PEOPLE[:1], vocabulary=list(TOPICS), jobs=1)
    assert "fewer than 2 labelled documents" in caplog.text
    assert run.model.predict(["grain"])[0].labels == ["grain"]
    figures = mlf.evaluate(run, [("grain", ["grain"])], metrics="psp@1").metrics
    assert figures["psp@1"] == 1


def test_a_heap_need_not_have_the_label_column_of_the_test_file(files, tmp_path):
    (tmp_path / "heap.csv").write_text("id,Inhalt\n1,some grain\n2,more money\n")
    (tmp_path / "test.csv").write_text("id,Inhalt,Themen\n3,my grain,grain\n4,no money,money\n")
    keys = {"text_column": "Inhalt", "label_column": "Themen", "vocabulary": ["grain", "money"]}
    run = mlf.train(test="test.csv", unlabelled="heap.csv", jobs=1, **keys)
    assert run.metrics["micro_f1"] == mlf.evaluate(run, "test.csv").metrics["micro_f1"] == 1
