"""What labelling tools export."""

import json

import pytest

from mlf.io import ReadOptions, read_documents, read_splits
from tests.io.writers import delimited, json_lines, known, records, zipped

OIL, GAS = "http://x.org/oil", "http://x.org/gas"
SUBJECTS = [{"uri": OIL, "label": "Oil"}, {"uri": GAS}]


@pytest.fixture
def trained(save):
    def trained(content, **options):
        return read_splits([save("a", content)], [], ReadOptions(**options), seed=0)

    return trained


@pytest.mark.parametrize(
    "content",
    [
        f'"Up", at last\t<{OIL}> <{GAS}>\nDown\t<{GAS}>\n',
        f'"Up", at last\t<{OIL}>\t<{GAS}>\r\n\r\nDown\t<{GAS}>\t\r\n',
        f'"Up", at last\t{OIL} {GAS}\nDown\t{GAS}',
        f'text\tsubjects\n"Up", at last\t<{OIL}> <{GAS}>\nDown\t<{GAS}>\n',
        f'text,subject_uris,year\n"""Up"", at last",{OIL} <{GAS}>,2020\nDown,{GAS},2021\n',
        json_lines(
            {"text": '"Up", at last', "subjects": SUBJECTS, "metadata": {"year": "2020"}},
            {"text": "Down", "subjects": SUBJECTS[1:]},
        ),
    ],
)
def test_annif(read, stream, content):
    assert records(read("a", content)) == [(1, '"Up", at last', (OIL, GAS)), (2, "Down", (GAS,))]
    assert [document.text for document in stream("a", content)] == ['"Up", at last', "Down"]


def test_a_name_beside_a_uri_is_collected(trained):
    assert trained(json_lines({"text": "Up", "subjects": SUBJECTS})).label_names == {OIL: "Oil"}


def asked(text, label, answer):
    return {"text": text, "label": label, "answer": answer}


QUESTIONS = [
    *(asked("One", "a", "accept"), asked("Two", "a", "accept"), asked("One", "b", "reject")),
    *(asked("Two", "a", "reject"), asked("Two", "b", "ignore"), asked("Three", "b", "ignore")),
]


@pytest.mark.parametrize(
    "content",
    [json_lines(*QUESTIONS), delimited([QUESTIONS[0], *(row.values() for row in QUESTIONS)])],
)
def test_prodigy_questions_about_one_text_are_one_document(trained, stream, content):
    splits = trained(content)
    assert known(splits.train.documents) == [(("a",), (), None), ((), (), ("a",)), (None, (), None)]
    assert [d.text for d in stream("b", content, splits.options)] == ["One", "Two", "Three"]


def test_prodigy_choices_say_no_to_the_other_options(trained):
    def choice(text, offered, accept, answer="accept"):
        options = [{"id": id, "text": f"Name {id}"} for id in offered]
        return {"text": text, "options": options, "accept": accept, "answer": answer}

    tasks = choice("One", [0, 1, 2], [0, 1]), choice("Two", [1, 2], [2])
    splits = trained(json_lines(*tasks, choice("Three", [0, 1], [0], "reject")))
    assert known(splits.train.documents) == [
        *((("0", "1"), (), None), (("2",), (), ("1",)), (None, (), None))
    ]
    assert splits.label_names["2"] == "Name 2"


def test_a_key_that_cats_lack_is_unknown(trained, read):
    cats = {"a": 1.0, "b": 0.0, "c": 1.0}, {"a": False, "b": True}, {}
    content = json_lines(*({"text": "x", "cats": flags} for flags in cats))
    assert known(trained(content).train.documents) == [
        *((("a", "c"), (), None), (("b",), (), ("a",)), (None, (), None))
    ]
    # A model may have labels that a test file never mentions.
    assert read("b", content)[0].rejected == ("b",)


def test_a_corpus_that_never_says_no_draws_a_warning(read, caplog):
    content = json_lines({"text": "x", "cats": {"a": 1}}, {"text": "y", "cats": {"b": 1}})
    assert known(read("a", content, blank_labels="none"))[0] == (("a",), (), None)
    assert not caplog.messages
    read("a", content)
    assert "give --blank-labels none" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        "id,text,label,Comments\n1,One,C##java,\n2,Two,C#,\n",
        "id,data,label\n1,One,C##java\n2,Two,C#\n",
        json_lines(
            {"id": "1", "text": "One", "label": ["C#", "java"], "Comments": []},
            {"id": "2", "text": "Two", "label": ["C#"], "Comments": ["Sure?"]},
        ),
    ],
)
def test_doccano(read, content):
    assert records(read("a", content)) == [("1", "One", ("C#", "java")), ("2", "Two", ("C#",))]


def member_file(format, labels):
    rows = [
        {"id": n, "text": f"text {n}", "label": own, "Comments": []} for n, own in enumerate(labels)
    ]
    if format == "jsonl":
        return "".join(json.dumps(row) + "\n" for row in rows)
    lines = (f"{row['id']},{row['text']},{'#'.join(row['label'])},[]\n" for row in rows)
    return "id,text,label,Comments\n" + "".join(lines)


@pytest.mark.parametrize("format", ["jsonl", "csv"])
@pytest.mark.parametrize("options", [{}, {"label_column": ("label",)}])
def test_doccanos_members_share_their_documents(read, stream, caplog, format, options):
    members = {"admin": [[], [], []], "ann": [["a", "b"], [], ["a"]], "bo": [[], ["b"], ["a"]]}
    files = {f"{name}.{format}": member_file(format, own) for name, own in members.items()}
    assert [d.labels for d in read("a.zip", zipped(files), **options)] == [
        ("a", "b"),
        ("b",),
        ("a",),
    ]
    assert len(stream("a.zip", zipped(files))) == 3
    assert not caplog.text
    files[f"cy.{format}"] = member_file(format, [[], ["c"], []])
    assert read("a.zip", zipped(files), **options)[1].labels == ("b", "c")
    assert "members labelled this document differently" in caplog.text


def test_a_json_file_of_one_document_is_its_id(save, tmp_path):
    paths = [
        save("in/a.json", '{\n"text": "one",\n"subjects": [{"uri": "http://x.org/1"}]\n}'),
        save("in/b.json", '{"document_id": "own", "text": "two", "subjects": []}'),
        save("in/c.json", '[{"text": "3", "subjects": []}, {"text": "4", "subjects": []}]'),
    ]
    for sources in paths, [str(tmp_path / "in")]:
        assert [d.id for d in read_documents(sources, ReadOptions())] == ["a.json", "own", 3, 4]
