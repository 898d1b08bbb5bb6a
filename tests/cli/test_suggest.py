import csv
import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import mlf
from mlf.data import Document
from mlf.features.batch import Batch
from mlf.features.subwords import Subwords
from mlf.model.runs import read_run
from mlf.training.run import read_run_folder
from mlf.workflows.suggest.variance import TermVariances
from tests.support import FILLER, TOPICS, call, call_json, news, write_jsonl

LABEL_CONFIG = """<View><Text name="body" value="$article"/>
<Choices name="topic" toName="body" choice="multiple">
<Choice value="grain"/><Choice value="money"/></Choices></View>"""


@pytest.fixture(autouse=True)
def young_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl("few.jsonl", news(40))
    write_pool(text for text, _ in news(150, seed=1))
    call("train", "few.jsonl", "--out", "run", "--jobs", 1)


def write_pool(texts):
    lines = (json.dumps({"id": f"p{n}", "text": text}) + "\n" for n, text in enumerate(texts))
    Path("pool.jsonl").write_text("".join(lines))


def suggested(*arguments):
    return list(map(json.loads, call("suggest", *arguments).stdout.splitlines()))


def test_trained_blank_and_repeated_texts_are_never_listed():
    fresh = [text for text, _ in news(10, seed=1)]
    near_repeats = [f"{text} today" for text in fresh]
    write_pool([*(text for text, _ in news(40)), "", *fresh, *fresh, *near_repeats])
    result = call("suggest", "run", "pool.jsonl", "--count", 50)
    texts = [json.loads(line)["text"].removesuffix(" today") for line in result.stdout.splitlines()]
    assert sorted(texts) == sorted(text.removesuffix(" today") for text in fresh)
    assert "only 10 documents" in result.stderr


def test_a_doubtful_document_comes_before_plain_ones():
    plain = [" ".join(TOPICS[label]) for label in ("grain", "crude oil")]
    write_pool([*plain, "wheat barrel lender agent " + " ".join(FILLER[:3])])
    assert suggested("run", "pool.jsonl", "--count", 1)[0]["id"] == "p2"


def test_new_words_that_recur_come_before_those_that_do_not():
    """The model knows none of them, so it is equally unsure of all."""
    alone = [f"wheat {word}" for word in ("quokka", "zebu", "yak", "ibex")]
    write_pool([*alone, "wheat cocoa", "cocoa ox emu", "cocoa gnu elk", "wheat jackal"])
    listed = [each["text"] for each in suggested("run", "pool.jsonl", "--count", 8)]
    assert listed[0].endswith("cocoa")


def test_a_terms_variance_falls_with_the_tagged_documents_that_have_it():
    model = mlf.train([("ab cd", ["x"]), ("ab ef", ["x"]), ("gh", ["y"])], jobs=1).pipeline
    documents = [Document(n, text=text) for n, text in enumerate(["ab", "gh", "ij"] * 2)]
    batch = Batch(documents, model.space.tokenizer, spell_rare=True)
    terms = TermVariances(model, *Subwords.fit(batch))
    variances = 1 / np.array([3, 2, 1] * 2)
    assert terms.reductions() == pytest.approx(variances**2 / (variances + 0.5))
    terms.add_labelled(2)
    assert terms.reductions()[5] == pytest.approx(terms.reductions()[1])


@pytest.mark.parametrize("method", ["stack", "svm"])
def test_one_label_is_found_by_any_of_its_spellings(method):
    call("train", "few.jsonl", "--out", "run", "--jobs", 1, "--method", method)
    truth = dict(news(150, seed=1))
    found = suggested("run", "pool.jsonl", "--count", 10, "--label", "Crude Oil")
    assert ["crude oil" in truth[each["text"]] for each in found] == [True] * 10


def test_a_new_label_is_found_by_its_words_and_a_slip_is_pointed_out():
    texts = [text for text, _ in news(150, seed=1)]
    write_pool([*texts, "Cocoas fell " + texts[0], "a poor cocoa crop"])
    result = call("suggest", "run", "pool.jsonl", "--label", "cocoa")
    assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == ["p151", "p150"]
    assert "only 2 documents" in result.stderr
    assert "'grain'" in call("suggest", "run", "pool.jsonl", "--label", "grian").stderr


def test_a_label_with_no_document_is_found_by_what_its_vocabulary_says():
    rows = "".join(f"{label},{label},\n" for label in TOPICS)
    Path("labels.csv").write_text(f"id,name,description\n{rows}c9,Cocoa,chocolate\n")
    call("train", "few.jsonl", "--vocabulary", "labels.csv", "--out", "run", "--jobs", 1)
    write_pool(["wheat harvest", "chocolate makers", "cocoa beans"])
    assert {each["id"] for each in suggested("run", "pool.jsonl", "--label", "c9")} == {"p1", "p2"}


def test_the_choice_does_not_depend_on_how_the_stream_is_cut(monkeypatch):
    monkeypatch.setattr("mlf.workflows.suggest.selection._MIN_CANDIDATES", 0)
    whole = suggested("run", "pool.jsonl", "--count", 5)
    monkeypatch.setattr("mlf.workflows.suggest.selection._BATCH_SIZE", 40)
    assert suggested("run", "pool.jsonl", "--count", 5) == whole


@pytest.mark.parametrize("name", ["batch.csv", "batch.tsv"])
def test_only_the_rows_that_a_person_answered_are_trained_on(name):
    call("suggest", "run", "pool.jsonl", "--count", 6, "--out", name)
    delimiter = "," if name.endswith("csv") else "\t"
    rows = list(csv.DictReader(Path(name).read_text().splitlines(), delimiter=delimiter))
    assert {row["labels"] for row in rows} == {"?"}
    assert any(row["guess"] for row in rows)
    rows[0]["labels"], rows[1]["labels"] = "novel; grain", "novel"
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    call("train", "few.jsonl", name, "--out", "run", "--jobs", 1)
    trained = read_run(Path("run"), read_run_folder).record["train"]
    assert (trained["documents"], trained["label_counts"]["novel"]) == (42, 2)


def test_untouched_json_lines_do_not_train_as_tagged():
    call("suggest", "run", "pool.jsonl", "--count", 6, "--out", "batch.jsonl")
    call("train", "few.jsonl", "batch.jsonl", "--out", "run", "--jobs", 1)
    record = read_run(Path("run"), read_run_folder).record
    assert record["train"]["documents"] == 40


def test_label_studio_tasks_follow_the_labelling_config():
    write_pool([" ".join(TOPICS["grain"])])
    Path("config.xml").write_text(LABEL_CONFIG)
    flags = "--format", "label-studio", "--label-config", "config.xml", "--count", 1
    ((task,),) = suggested("run", "pool.jsonl", *flags)
    assert task["data"] == {"source_id": "p0", "article": " ".join(TOPICS["grain"])}
    assert task["predictions"][0]["result"] == [
        {
            "from_name": "topic",
            "to_name": "body",
            "type": "choices",
            "value": {"choices": ["grain"]},
        }
    ]


def test_a_vocabulary_alone_picks_a_first_batch_across_its_labels():
    Path("labels.csv").write_text("id,name\na,wheat\nb,tanker\nc,casino\n")
    write_pool([*(f"wheat {word}" for word in FILLER), "a tanker sank", "casino night", "nothing"])
    found = suggested("--vocabulary", "labels.csv", "pool.jsonl", "--count", 3)
    assert sorted(label for record in found for label in record["guess"]) == ["a", "b", "c"]


def test_unlabelled_documents_teach_which_words_go_together():
    """Training sees half of each topic's words, and the test the other half."""

    def only(pairs, half):
        words = {word for own in TOPICS.values() for word in own[half]}
        kept = ((" ".join(filter(words.__contains__, t.split())), labels) for t, labels in pairs)
        return [(text, labels) for text, labels in kept if text]

    write_jsonl("few.jsonl", only(news(100), slice(3)))
    write_jsonl("test.jsonl", only(news(200, seed=2), slice(3, 6)))
    write_pool(text for text, _ in news(1000, seed=1))
    train = "train", "few.jsonl", "--test", "test.jsonl", "--out", "run", "--metric", "p@1"
    call(*train[:-2])
    without = call_json("eval", "run", *train[-2:])["precision@1"]
    call(*train[:-2], "--unlabelled", "pool.jsonl")
    assert call_json("eval", "run", *train[-2:])["precision@1"] > without + 0.05


@pytest.mark.parametrize("name", ["batch.csv", "batch.jsonl"])
def test_a_batch_is_read_by_the_flags_that_read_the_training_file(name):
    rows = (f"r{n},{text},{';'.join(own)}\n" for n, (text, own) in enumerate(news(40)))
    Path("few.csv").write_text("Ref,Msg,Kinds\n" + "".join(rows))
    Path("pool.csv").write_text("Ref,Msg\np1,wheat tanker\np2,casino lender\n")
    flags = "--id-column", "Ref", "--text-column", "Msg", "--label-column", "Kinds", "--out", "run"
    call("train", "few.csv", *flags)
    call("suggest", "run", "pool.csv", "--out", name)
    answered = Path(name).read_text().replace("null", '["Grain", "?money"]', 1)
    Path(name).write_text(answered.replace(",?,", ",Grain;?money,", 1))
    said = call("train", "few.csv", name, *flags).stderr
    assert "Training on 41 documents" in said
    assert not {"Grain", "?money"} & set(mlf.load("run").labels)


def test_a_workbook_has_a_numeric_id_as_a_number_unless_that_would_change_it():
    Path("answers.csv").write_text("Ref,text\n12,wheat is up\n007,oil is down\nR3,no news\n")
    call("suggest", "answers.csv", "--id-column", "Ref", "--random", "--out", "sample.xlsx")
    ids = {row[0] for row in openpyxl.load_workbook("sample.xlsx").active.values}
    assert ids == {"Ref", 12, "007", "R3"}
