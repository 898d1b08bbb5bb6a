"""fastText, LibMultiLabel, LIBSVM and plain lines."""

import csv
import io

import pytest

from mlf.errors import DataError
from tests.io.writers import records


def test_fasttext_labels_may_stand_anywhere(read):
    content = "Oil, up __label__oil\n\n__label__a __label__b Two\nNone here\n"
    assert records(read("news.train", content)) == [
        *((1, "Oil, up", ("oil",)), (2, "Two", ("a", "b")), (3, "None here", ()))
    ]


@pytest.mark.parametrize("name", ["train.txt", "train.tsv"])
def test_libmultilabel_with_and_without_ids(read, name):
    with_ids = '7\tC15 CCAT\tProfits rose again\n9\t\t"Nothing ""new"" here"\n'
    assert records(read(name, with_ids)) == [
        *(("7", "Profits rose again", ("C15", "CCAT")), ("9", 'Nothing "new" here', ()))
    ]
    assert read(name, "C15 CCAT\tProfits rose again\nC15\tUp\n")[0].labels == ("C15", "CCAT")
    assert read(name, "crude oil, gas\tPrices rose once again\n")[0].labels == ("crude oil", "gas")


def test_libsvm_keeps_indices_as_typed(read):
    content = "# made by hand\n0, 2 3:1e-1 1:2 # note\n 1:1\n\n5\n"
    assert records(read("data", content)) == [
        *((1, [0, 2, 0, 0.1], ("0", "2")), (2, [0, 1], ()), (3, [], ("5",)))
    ]


def test_the_first_line_of_the_repository_format_counts_the_rows(read):
    assert records(read("a.txt", "2 3 2\n 0:1\n \n")) == [(1, [1], ()), (2, [], ())]
    with pytest.raises(DataError, match="counts 3 documents, but 1 follow"):
        read("a.txt", "3 3 2\n1 0:1\n")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1 2:x", "not index:value pairs"),
        ("1 2:1 3", "not index:value pairs"),
        ("1 2 3:1", "not a LIBSVM row"),
        ("1 2:1 2:1", "twice"),
        ("1 2:inf", "infinite"),
        ("1 99999999999999:1", "--max-feature-index"),
    ],
)
def test_a_bad_libsvm_row_is_named(read, row, message):
    with pytest.raises(DataError, match=rf"a\.svm:2: .*{message}"):
        read("a.svm", f"0 1:1\n{row}\n")


@pytest.mark.parametrize(
    "lines",
    [
        ["Oil is up", "", "zzz"],
        ["Yes, sir", "No, madam"],
        ["Question, anyone?", "I have one"],
        ["{sic} it said", "[1] A note"],
        ["First note", "Topic, question", "Last note"],
        ["Lunch 12:30", "Final 3:1"],
        ["12:30 is the time", "3 2 1"],
        ["% of sales", '"Never closed', "a\tb"],
    ],
)
def test_each_plain_line_is_a_document(stream, lines):
    documents = stream("new.txt", "\n".join(lines) + "\n")
    assert records(documents) == [(n, line, None) for n, line in enumerate(lines, 1)]


def test_plain_lines_cannot_be_trained_on(read):
    with pytest.raises(DataError, match="without labels"):
        read("a.txt", "Oil is up\nGas is down\n")


def test_fasttext_labels_end_at_ascii_space_or_at_the_next_label(read):
    content = "__label__東京\u3000都 One\n__label__a,__label__b Two\n"
    assert records(read("a", content)) == [(1, "One", ("東京\u3000都",)), (2, "Two", ("a", "b"))]


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize("first", [0, 1])
def test_fasttext_saved_as_csv(read, name, first):
    rows = [(("a", "b"), "one, two"), (("a",), "plain"), (("b",), 'a "long"\ntext'), (("c",), '5"')]
    csv.writer(content := io.StringIO()).writerows(
        ["".join(f"__label__{label} " for label in labels) + text] for labels, text in rows[first:]
    )
    assert [(d.labels, d.text) for d in read(name, content.getvalue())] == rows[first:]
