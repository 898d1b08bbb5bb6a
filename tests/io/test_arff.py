import pytest

from mlf.errors import DataError
from mlf.io import ReadOptions, read_splits
from tests.io.writers import records

HEADER = """% A comment
@RELATION 'sample: -C -2'

@attribute size REAL
@attribute 'the colour' { red , 'dark, blue' }
@attribute oil {0,1}
@attribute "crude oil" {no,yes}
@DATA
"""
LIST = '<labels xmlns="http://mulan.sourceforge.net/labels"><label name="{}"/></labels>'


def test_dense_and_sparse_rows_agree(read):
    dense = read("a", HEADER + "0.5, red, 1, no\n0,'dark, blue',0,yes % c\n\n?,?,0,no,{2}\n")
    sparse = read("a", HEADER + "{0 0.5, 2 1}\n{3 yes, 1 'dark, blue'}\n{0 ?,1 ?}, {2}\n")
    expected = [(1, [0.5, 1], ("oil",)), (2, [0, 0, 1], ("crude oil",)), (3, [None] * 3, ())]
    assert records(dense) == records(sparse) == expected
    assert dense[0].features.names == ("size", "the colour=red", "the colour=dark, blue")


@pytest.mark.parametrize(
    "row",
    [
        "2\t'dark, blue'\t1\tno",
        "2 'dark, blue' 1 no {3} % a, b",
        "2,'dark, blue',1,no {3}",
        "{0 2,1 'dark, blue',2 1},{2}",
        "{0 2 1 'dark, blue' 2 1}",
    ],
)
def test_rows_are_split_as_weka_splits_them(read, row):
    assert records(read("a", HEADER + row)) == [(1, [2, 0, 1], ("oil",))]


def test_a_brace_in_quotes_is_text_and_a_date_is_not(read):
    header = "@relation 'r: -C 1'\n@attribute a {0 1}\n@attribute t string\n@attribute d date\n"
    rows = '@data\n{0 1,1 "a } b"}\n0,c,2024-05-01T10:00:00\n'
    assert records(read("a", header + rows)) == [(1, "a } b", ("a",)), (2, "c", ())]


def test_a_question_mark_hides_that_label_alone(read):
    documents = read("a", HEADER + "1,red,?,yes\n{2 ?}\n1,red,?,?\n")
    assert [(d.labels, d.unknown) for d in documents] == [
        *((("crude oil",), ("oil",)), ((), ("oil",)), (None, ()))
    ]


def test_sparse_ones_read_the_same_however_they_are_spaced(read):
    header = "@relation 'r: -C -1'\n" + "".join(f"@attribute {n} {{0,1}}\n" for n in "abcd")
    rows = "@data\n{0 1,2 1,3 1}\n{3 1,2 1,0 1}\n{ 0 1, 1 0, 2 1, 3 1 }\n"
    assert [row[1:] for row in records(read("a", header + rows))] == [([1, 0, 1], ("d",))] * 3


def test_the_label_list_beside_the_file_wins_over_the_relation(read, save):
    save("yeast.xml", LIST.format("oil"))
    save("y.xml", LIST.format("crude oil"))
    assert records(read("yeast-train.arff", HEADER + "2,red,1,yes")) == [
        (1, [2, 1, 0, 0, 1], ("oil",))
    ]


@pytest.mark.parametrize(
    ("listing", "message"),
    [
        (LIST.format("gas"), "lists 'gas'"),
        ('<!DOCTYPE labels [<!ENTITY e "oil">]>' + LIST.format("&e;"), "does not expand"),
        ("<labels", "not a label list"),
    ],
)
def test_a_bad_label_list_is_named(read, save, listing, message):
    save("a.xml", listing)
    with pytest.raises(DataError, match=rf"a\.xml: .*{message}"):
        read("a.arff", HEADER + "2,red,1,yes")


def test_labels_must_be_declared(read):
    content = HEADER.replace("-C -2", "") + "2,red,1,yes"
    with pytest.raises(DataError, match="--label-column"):
        read("a.arff", content)
    assert read("a.arff", content, label_column=("3-4",))[0].labels == ("oil", "crude oil")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,red,?,?", "labels are unknown"),
        ("1,red,1", "3 values for 4"),
        ("1,green,1,no", "'the colour' is 'green'"),
        ("inf,red,1,no", "finite number"),
        ("1,red,2,no", "not 0 or 1"),
        ("{4 1}", "index that is not between 0 and 3"),
        ("{0 1, 0 2}", "not a sparse row"),
        ("{0 1, 2 1", "not a sparse row"),
    ],
)
def test_a_bad_row_is_named(read, row, message):
    with pytest.raises(DataError, match=rf"a\.arff:9: .*{message}"):
        read("a.arff", HEADER + row)


def test_prediction_takes_unknown_labels_and_needs_no_label_list(save, stream):
    save("train/a.xml", LIST.format("oil"))
    train = save("train/a.arff", HEADER + "2,red,1,yes")
    saved = read_splits([train], [], ReadOptions(), seed=0).options
    assert records(stream("new.arff", HEADER + "2,red,?,yes", saved)) == [
        (1, [2, 1, 0, 0, 1], None)
    ]


@pytest.mark.parametrize(
    ("name", "kind"),
    [("doc_id", "numeric"), ("row", "numeric"), ("gene", str(set(range(30)))), ("key", "string")],
)
def test_an_id_among_the_features_draws_a_warning(read, caplog, name, kind):
    content = (
        f"@relation 'r: -C 1'\n@attribute a {{0,1}}\n@attribute {name} {kind}\n"
        "@attribute size numeric\n@data\n" + "".join(f"1,{n},{n % 3 + 1}\n" for n in range(30))
    )
    read("a.arff", content)
    assert len(caplog.messages) == 1
    assert repr(name) in caplog.text
    assert "--id-column" in caplog.text
    caplog.clear()
    assert records(read("a.arff", content, id_column=name))[4] == ("4", [2], ("a",))
    assert records(read("a.arff", content, ignore_column=(name,)))[4] == (5, [2], ("a",))
    assert not caplog.messages


def test_a_string_attribute_alone_is_text(read):
    header = "@relation 'r: -C 1'\n@attribute a {0,1}\n@attribute t string\n@data\n"
    assert read("a", header + r"1,'It\'s 5%, up\nagain'")[0].text == "It's 5%, up\nagain"
