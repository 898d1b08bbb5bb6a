"""Unknown is not no."""

from dataclasses import asdict, replace

import pytest

from mlf.errors import ConfigError, DataError
from mlf.io import ReadOptions, read_corpus, read_splits
from tests.io.writers import delimited, json_lines, known

UNKNOWN, NONE = (None, (), None), ((), (), None)


def split(*paths, test=(), **options):
    return read_splits(paths, test, ReadOptions(**options), seed=0)


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"labels": ["a"], "unknown": ["b", "a"]}, (("a",), ("b",), None)),
        ({"labels": ["a"], "unknown": []}, (("a",), (), None)),
        ({"labels": None, "unknown": ["b"]}, UNKNOWN),
        ({"labels": float("nan")}, UNKNOWN),
        ({"labels": {"a": 1, "b": None, "c": 0}}, (("a",), ("b",), None)),
        ({"labels": [1, None, 0]}, (("0",), ("1",), None)),
    ],
)
def test_in_json(read, record, expected):
    content = json_lines({"text": "x"} | record, {"text": "y", "labels": []})
    assert known(read("a", content)) == [expected, NONE]


def test_a_flag_key_that_a_record_lacks(read):
    content = json_lines({"text": "x", "a": 1}, {"text": "y", "a": 0, "b": 1}, {"text": "z"})
    assert known(read("a", content, label_column=("a", "b"))) == [
        *((("a",), ("b",), None), (("b",), (), None), UNKNOWN)
    ]


def test_in_a_table_that_lists_labels(read):
    content = "text,labels,unknown\nOne,a,b;c\nTwo,?,\nThree,#N/A,\n"
    assert known(read("a.csv", content)) == [(("a",), ("b", "c"), None), UNKNOWN, UNKNOWN]


@pytest.mark.parametrize("cell", ["", "?", "#N/A", "NaN"])
def test_among_written_out_zeros(read, caplog, cell):
    content = f"text,a,b\nOne,1,{cell}\nTwo,0,1\nThree,{cell},{cell}\n"
    assert known(read("a.csv", content)) == [(("a",), ("b",), None), (("b",), (), None), UNKNOWN]
    assert not caplog.messages


def test_blanks_among_zeros_can_be_declared_no(read):
    documents = read("a.csv", "text,a,b\nOne,1,\nTwo,0,1\nThree,,\n", blank_labels="none")
    assert known(documents) == [(("a",), (), None), (("b",), (), None), NONE]


@pytest.mark.parametrize("header", ["text,a,b,c\nOne,1,0,-1", 'text,labels\nOne,"[1, 0, -1]"'])
def test_zero_beside_minus_one_needs_the_option(read, header):
    with pytest.raises(ConfigError, match=r":2: .*--unknown-flag"):
        read("a.csv", header)
    zero, minus = (read("a.csv", header, unknown_flag=flag)[0].unknown for flag in ("0", "-1"))
    assert (zero, minus) in [(("b",), ("c",)), (("1",), ("2",))]


@pytest.mark.parametrize(
    "content",
    [
        "text,labels\nOne,a\nTwo,\n",
        "text,tag1,tag2\nOne,a,\nTwo,,\n",
        "text,a,b\nOne,x,\nTwo,,\n",
        "__label__a One\nTwo\n",
        "One\t<a>\nTwo\t\n",
        '{"text": "One", "labels": "a"}\n{"text": "Two", "labels": ""}\n',
    ],
)
def test_the_option_says_what_blanks_mean(read, caplog, content):
    assert read("a", content, blank_labels="none")[1].labels == ()
    assert [d.labels for d in read("a", content, blank_labels="unknown")] == [("a",), None]
    assert not caplog.messages
    assert read("a", content)[1].labels == ()
    first, *_, blank = content.splitlines(keepends=True)
    if content.startswith("text"):
        first += content.splitlines(keepends=True)[1]
    read("a", first * 2 + "".join(blank.replace("Two", f"Two {n}") for n in range(4)))
    assert "the labels of 4 of 6 documents are blank" in caplog.text


def flag_table(rows):
    return "text,a,b\n" + "".join(f"Some words {n},{row}\n" for n, row in enumerate(rows))


@pytest.mark.parametrize("end", [[], [","] * 5], ids=["zeros", "zeros, then blanks"])
def test_a_final_block_of_zeros_may_not_be_labelled_yet(save, end):
    path = save("a.csv", flag_table(["1,0", "0,0", "0,1"] * 10 + ["0,0"] * 20 + end))
    (doubt,) = split(path).train.doubts
    assert "a.csv:32: the last 20 of 50 rows" in doubt
    top = [("a",), (), ("b",)] * 10
    for meaning, labels in ("unknown", None), ("none", ()):
        corpus = split(path, blank_labels=meaning).train
        assert [d.labels for d in corpus.documents] == top + [labels] * (20 + len(end))
        assert not corpus.doubts


@pytest.mark.parametrize(
    "rows",
    [
        ["1,0", "0,1"] * 10 + ["0,0"] * 3,
        ["1,0", "0,1"] * 100 + ["0,0"] * 8,
        (["0,0"] * 8 + ["1,0", "0,1"]) * 5 + ["0,0"] * 10,
    ],
    ids=["few rows", "a small share", "most rows have no label anyway"],
)
def test_final_zeros_that_may_be_chance_mean_no_label(save, rows):
    path = save("a.csv", flag_table(rows))
    assert not split(path).train.doubts
    assert split(path, blank_labels="unknown").train.documents[-1].labels == ()


@pytest.mark.parametrize(
    "content",
    [
        "text,labels\nOne,a\nTwo,{}\n",
        "text,labels\nOne,11.0\nTwo,{}\n",
        "text,tag1,tag2\nOne,a,b\nTwo,a,{}\n",
        "text,a,b\nOne,1,0\nTwo,0,{}\n",
    ],
)
def test_nat_is_read_as_nan_is(read, content):
    nat, nan = (known(read("a.csv", content.format(cell))) for cell in ("NaT", "NaN"))
    assert nat == nan
    assert "NaT" not in str(nat)


def test_nat_in_a_list_is_in_doubt_and_in_capitals_is_a_label(save):
    path = save("a.csv", "text,labels\nOne,a;NaT\nTwo,NAT\n")
    assert "'NaT' may be a placeholder" in split(path).train.doubts[0]
    assert split(path, fillers="drop").train.label_names == ("NAT", "a")


@pytest.mark.parametrize("content", ["text,labels\nOne,[]\n", '{"text": "One", "labels": []}'])
def test_an_empty_list_is_not_blank(read, caplog, content):
    assert known(read("a", content, blank_labels="unknown") + read("a", content)) == [NONE] * 2
    assert not caplog.messages


def test_tagging_may_begin_below_the_sample(read):
    table = "text,a,b\n" + "Some words,,\n" * 2100 + "Last words,1,0\n"
    lines = '{"text": "x"}\n' * 2100 + '{"text": "y", "tags": ["a"]}\n'
    for content in table, lines:
        assert known(read("a", content))[-2:] == [UNKNOWN, (("a",), (), None)]


def test_a_file_with_nothing_known_is_an_error(save):
    tagged, untagged = save("a", "text,labels\nOne,a\n"), save("b", "text,labels\nOne,?\nTwo,?\n")
    with pytest.raises(DataError, match="b:2: the labels are unknown"):
        read_corpus([tagged, untagged], ReadOptions())
    with pytest.raises(DataError, match=r"none of the keys 'text', 'desk' .*--label-column"):
        read_corpus([save("c", '{"text": "One", "desk": "a"}')], ReadOptions())


def test_a_late_label_is_unknown_before_its_first_use_in_training(save):
    path = save("a.csv", "text,labels\nOne,a\nTwo,new\nThree,a\n")
    splits = split(path, test=[save("b.csv", "text,labels\nFour,a\n")], late_label=("new",))
    assert [d.unknown for d in splits.train.documents] == [("new",), (), ()]
    assert splits.test.documents[0].unknown == splits.options.late_label == ()
    with pytest.raises(ConfigError, match="did you mean 'new'"):
        split(path, late_label=("neww",))


def test_a_table_never_asked_about_a_column_that_only_another_has(save):
    old, new = save("old.csv", "text,a,b\nOne,1,0\n"), save("new.csv", "text,a,b,c\nTwo,0,0,1\n")
    assert [d.unknown for d in split(old, new).train.documents] == [("c",), ()]
    splits = split(new, test=[old])
    assert splits.test.documents[0].unknown == ("c",)
    assert read_corpus([old], splits.options).digest == splits.test.digest


def test_unknown_labels_are_shaped_like_the_others(save):
    content = json_lines(
        {"text": "x", "labels": ["0", "2"], "unknown": ["1"]},
        {"text": "y", "labels": ["1"]},
        {"text": "z", "labels": [], "unknown": ["1", "2"]},
        {"text": "w", "labels": None},
    )
    options = {"label_names": save("names", "oil\noil\nrare\n"), "min_label_count": 2}
    assert known(split(save("a", content), **options).train.documents) == [
        *((("oil",), (), None), (("oil",), (), None), ((), ("oil",), None), UNKNOWN)
    ]


def test_a_test_file_reads_the_same_through_the_saved_options(save):
    cats = [{"a": 1, "b": 0}, {"a": 1, "b": 1}, {"b": 0}]
    train, test = (
        save(name, json_lines(*({"text": name, "cats": c} for c in cats))) for name in "xy"
    )
    splits = split(train, test=[test], min_label_count=2)
    again = replace(splits.options, **asdict(ReadOptions()))
    assert known(read_corpus([test], again).documents) == known(splits.test.documents)


@pytest.mark.parametrize(
    "options", [{"test_size": 0.5}, {"split_by": "day"}, {"split_column": "part"}]
)
def test_only_what_is_known_is_held_out(save, options):
    rows = [[f"Story {n}", "?a"[n % 2], n, ("train", "test")[n > 9]] for n in range(20)]
    train, test, *_ = split(
        save("a", delimited([["text", "labels", "day", "part"], *rows])), **options
    )
    assert len(train) + len(test) == 20
    assert {document.labels for document in test.documents} == {("a",)}
