import datetime
import io
from itertools import product

import openpyxl
import pytest

from mlf.errors import ConfigError, DataError
from mlf.io import ReadOptions, read_corpus, read_splits
from mlf.io.guard import guarded
from tests.io.writers import RECORDS, cell_rows, delimited, flag_rows, jsonl, records, xlsx

CELLS, FLAGS = cell_rows(RECORDS), flag_rows(RECORDS)
NO_HEADER = [[text, ",".join(labels), id] for id, text, labels in RECORDS]
BY_NUMBER = {"text_column": ("1",), "label_column": ("2",), "id_column": "3"}

SAVED_AS = {
    "clean": delimited,
    "bom": lambda rows: "\ufeff" + delimited(rows, lineterminator="\n"),
    "old mac": lambda rows: delimited(rows, lineterminator="\r"),
    "semicolons": lambda rows: delimited(rows, delimiter=";"),
    "excel hint": lambda rows: "sep=;\n" + delimited(rows, delimiter=";"),
    "tabs": lambda rows: delimited(rows, delimiter="\t"),
    "title": lambda rows: delimited([["News of May"], [], *rows]),
    "padded title": lambda rows: delimited([["Labels", *[""] * len(rows[0][1:])], *rows]),
    "empty rows": lambda rows: delimited([[], *rows[:2], [""] * len(rows[0]), [], *rows[2:], []]),
    "header case": lambda rows: delimited([[" ID", rows[0][1].upper(), *rows[0][2:]], *rows[1:]]),
    "empty last column": lambda rows: delimited([[*row, ""] for row in rows]),
    "index": lambda rows: delimited([[n - 1 if n else "", *row] for n, row in enumerate(rows)]),
    "joined files": lambda rows: delimited([*rows[:3], rows[0], *rows[3:]]),
    "totals": lambda rows: delimited([*rows, ["Total", "", *["4"] * len(rows[0][2:])]]),
    "units": lambda rows: delimited([rows[0], ["(text)"] * len(rows[0]), *rows[1:]]),
    "workbook": xlsx,
    "workbook with totals": lambda rows: xlsx([*rows, ["Total", None, "=SUM(C2:C5)"]]),
    "workbook with title": lambda rows: xlsx([["News"], [], *([None, *row] for row in rows)]),
    "workbook with notes": lambda rows: xlsx([["Made in May"]], Data=rows),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_as_people_save_it_gives_the_clean_result(read, way):
    for name, rows in product(["news.csv", "news"], [CELLS, FLAGS]):
        assert records(read(name, SAVED_AS[way](rows))) == RECORDS


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        ("1,0", "0,0"),
        ("TRUE", "FALSE"),
        ("x", ""),
        ("1.0E+00", "０"),
        ("Yes", "no"),
        ("1", "-1"),
        ("+1", "−1.0"),
    ],
)
def test_spellings_of_flags(read, yes, no):
    assert records(read("a.csv", delimited(flag_rows(RECORDS, yes, no), delimiter=";"))) == RECORDS


@pytest.mark.parametrize("delimiter", ",\t")
def test_line_breaks_and_a_megabyte_in_a_cell(read, delimiter):
    rows = [("a", 'one\n\n"two"\tthree\n', ("x",)), ("b", "word, " * 200_000, ("y",))]
    assert records(read("a", delimited(cell_rows(rows), delimiter=delimiter))) == rows


def test_quotes_in_a_tsv_may_be_plain_text(read):
    texts = ['"Never closed', 'He said "hi"', '"Hi" he said', 'ends with a quote"']
    content = "text\tlabels\n" + "".join(f"{text}\tx\n" for text in texts)
    assert [document.text for document in read("a.tsv", content)] == texts


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("d9,Too few", "has 2 cell"),
        ("d9,Too, many,x", "has 4 cell.*quote"),
        ('d9,"Never closed,x', "not closed"),
    ],
)
def test_a_bad_row_is_named(read, row, message):
    with pytest.raises(DataError, match=rf"a\.csv:5: .*{message}"):
        read("a.csv", f'id,text,labels\n\nd1,"Two\nlines",x\n{row}\nd2,Fine,y\n')


def test_a_stray_flag_is_reported_and_its_column_not_passed_over(read):
    rows = [*FLAGS, ["d5", "One more story to read", "l", "0", "0", "0"]]
    with pytest.raises(DataError, match=":6: the label 'oil' is 'l', not 0 or 1"):
        read("a.csv", delimited(rows))


def test_a_label_first_ticked_after_the_sample_is_kept(read):
    rows = [["text", "a", "b"], *[["Some words", "x", ""]] * 2500, ["Last words", "", "x"]]
    assert read("a.csv", delimited(rows))[-1].labels == ("b",)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("lead,story,labels", "'lead', 'story'; give --text-column"),
        ("title,story,labels", "'title', 'story'; give --text-column"),
        ("text,story,desk", "'text', 'story', 'desk'; give --label-column"),
        ("text,topic,tags", "'topic', 'tags'; give --label-column"),
    ],
)
def test_an_ambiguous_table_lists_its_columns_and_the_option(read, header, message):
    with pytest.raises(ConfigError, match=message):
        read("a.csv", f"{header}\nOil is up again,It rose by a dollar on the day,oil\n")


def test_text_columns_are_joined_and_label_columns_pooled(read):
    content = "Title,Body,tag1,tag2\nOil is up,It rose again,oil,gas\nCalm,No news,,\n"
    expected = [(1, "Oil is up\nIt rose again", ("oil", "gas")), (2, "Calm\nNo news", ())]
    assert records(read("a.csv", content)) == expected
    assert read("a.csv", content, text_column=("body", "1"))[0].text == "It rose again\nOil is up"


def test_no_header_works_by_number(read):
    content = delimited(NO_HEADER, delimiter="\t")
    assert records(read("a.tsv", content, **BY_NUMBER)) == RECORDS
    with pytest.raises(
        ConfigError, match=r"2 \('oil,crude oil'\).*as a header.*--header yes and --label-column"
    ):
        read("a.tsv", content)


def test_a_label_with_a_columns_name_is_no_header(read):
    rows = [["What is the price of oil today?", "question", "d0"], *NO_HEADER]
    assert len(read("a.csv", delimited(rows), **BY_NUMBER)) == 5


def test_an_unknown_header_is_never_read_as_a_document(read):
    content = delimited([["Meldung", "Themen", "Kennung"], *NO_HEADER])
    with pytest.raises(ConfigError, match="--header yes"):
        read("a.csv", content, **BY_NUMBER)
    assert records(read("a.csv", content, header="yes", **BY_NUMBER)) == RECORDS


def test_numeric_columns_are_features(read):
    content = "id;height;mass;a;b\nr1;0,5;1,250;1;0\nr2;;2;1;1\n"
    documents = read("a.csv", content)
    assert records(documents) == [("r1", [0.5, 1.25], ("a",)), ("r2", [None, 2.0], ("a", "b"))]
    assert documents[0].features.names == ("height", "mass")
    with pytest.raises(DataError, match=":2: 'mass' is '1,250'"):
        read("a.csv", content.replace("0,5", "0.5"))


def test_binary_features_stay_features_when_the_labels_are_absent(save, stream):
    train = save("train.csv", "height,wet,a,b\n0.5,1,0,1\n")
    saved = read_splits([train], [], ReadOptions(label_column=("a", "b")), seed=0).options
    assert records(stream("new.csv", "height,wet\n2.5,1\n", saved)) == [(1, [2.5, 1], None)]


def test_workbook_cells_read_as_they_are_shown(stream, read):
    content = xlsx([["id", "text", "day"], [12.0, 1984, datetime.datetime(2024, 5, 1)]])
    (document,) = stream("a.xlsx", content, keep=["day"])
    assert (document.id, document.text, document.kept) == ("12", "1984", {"day": "2024-05-01"})
    with pytest.raises(ConfigError, match="'Sheet', 'June'; choose one with --sheet"):
        read("a.xlsx", xlsx(CELLS, June=CELLS[:2]))
    assert len(read("a.xlsx", xlsx(CELLS, June=CELLS[:2]), sheet="June")) == 1


@pytest.mark.parametrize("content", ["id,text\n1,One\n2,\n3,Two\n", 'text\nOne\n""\n\nTwo\n'])
def test_prediction_needs_no_labels_and_keeps_an_empty_text(stream, content):
    assert [(d.text, d.labels) for d in stream("a", content)] == [
        *(("One", None), ("", None), ("Two", None))
    ]


@pytest.mark.parametrize("delimiter", ",\t")
def test_predictions_are_read_without_text_and_without_the_formula_guard(save, delimiter):
    rows = [["id", "labels", "scores"], [guarded("=a"), '["x, y"]', "{}"], ["'b", "[]", "{}"]]
    path = save("predictions", delimited(rows, delimiter=delimiter))
    documents = read_corpus([path], ReadOptions(), labels_only=True).documents
    assert [(d.id, d.labels) for d in documents] == [("=a", ("x, y",)), ("'b", ())]


def test_evaluation_counts_a_flag_column_that_training_lacked(save):
    train = save("train.csv", "text,a,b,seen\nSome words,1,0,1\n")
    saved = read_splits([train], [], ReadOptions(ignore_column=("seen",)), seed=0).options
    test = save("test.csv", "text,z,a,seen\nOther words,1,1,1\n")
    (document,) = read_corpus([test], saved).documents
    assert (document.labels, document.unknown) == (("z", "a"), ("b",))


@pytest.mark.parametrize("options", [{}, {"label_column": ("labels",)}])
def test_a_repeated_name_means_all_its_columns(save, options):
    train = save("train.csv", "text,Labels,Labels\nSome words,oil,gas\nOther words,tin,\n")
    corpus, _, saved, _ = read_splits([train], [], ReadOptions(**options), seed=0)
    assert [document.labels for document in corpus.documents] == [("oil", "gas"), ("tin",)]
    test = save("test.csv", "Labels,Labels,Labels,text\na,b,c,More words\n")
    assert read_corpus([test], saved).documents[0].labels == ("a", "b", "c")


@pytest.mark.parametrize("content", ["id,text\n1,One\n", '{"id": 1, "text": "One"}'])
def test_two_columns_are_not_kept_as_one(stream, content):
    with pytest.raises(ConfigError, match="one column, not 'id,text'"):
        stream("a", content, keep=["id,text"])


def test_the_labels_are_never_the_text(read):
    with pytest.raises(ConfigError, match="both text and labels"):
        read("a.csv", delimited(CELLS), text_column=("labels",), label_column=("labels",))


def test_the_trained_text_column_alone_is_a_header_whatever_the_file_is_called(save, stream):
    train = save("train.csv", "query,labels\nHow is bread made,x\n")
    saved = read_splits([train], [], ReadOptions(), seed=0).options
    assert [d.text for d in stream("new", "query\nOne\nTwo\n", saved)] == ["One", "Two"]


@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        ("a \t\n\t z", {"delimiter": "\t"}),
        ("a\tb\nc\td", {"delimiter": "\t", "quoting": 1}),
        ('a " \n z', {}),
    ],
)
def test_a_line_break_in_a_quoted_cell_is_no_end_of_a_row(read, text, dialect):
    rows = [("a", text, ("x",))]
    assert records(read("a", delimited(cell_rows(rows), **dialect))) == rows


def test_a_quotation_may_run_over_two_rows_of_a_tsv(read):
    content = 'text\tlabels\n"It is late.\tx\nGo home."\ty\n'
    assert [document.text for document in read("a", content)] == ['"It is late.', 'Go home."']


@pytest.mark.parametrize("desks", [("oil, gas", "oil", "gas"), ("oil", "gas", "oil")])
def test_a_yes_no_column_beside_categories_is_a_choice_for_the_user(read, desks):
    rows = [[f"Story {n} of today", desk, ("yes", "no")[n % 2]] for n, desk in enumerate(desks)]
    content = delimited([["text", "Desk", "checked"], *rows])
    with pytest.raises(ConfigError, match="'Desk', 'checked'; give --label-column"):
        read("a.csv", content)
    assert read("a.csv", content, ignore_column=("desk",))[0].labels == ("checked",)


def test_authors_beside_flags_are_no_rival(read):
    rows = [["One", "Lee, J.", 1, 0], ["Two", "Lee, J.", 0, 1], ["Three", "Ito, J.", 1, 1]]
    assert read("a.csv", delimited([["text", "by", "a", "b"], *rows]))[2].labels == ("a", "b")


def test_an_id_with_an_apostrophe_of_its_own_matches_its_prediction(save):
    truth = save("truth", jsonl([("'=x14", "", ["a"])]))
    predicted = save("e.csv", delimited([["id", "labels"], [guarded("'=x14"), '["a"]']]))
    one, other = (read_corpus([p], ReadOptions(), labels_only=True) for p in (truth, predicted))
    assert one.documents[0].id == other.documents[0].id


def workbook(*rows, number_format="General"):
    sheet = (book := openpyxl.Workbook()).active
    for row in ["text", "labels"], *rows:
        sheet.append(row)
        sheet.cell(sheet.max_row, 2).number_format = number_format
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_workbook_codes_errors_and_escapes(read):
    rows = ["a_x0009_b", 1.1], ["c", 1.125], ["d", "#N/A"], ["e", None]
    assert records(read("a.xlsx", workbook(*rows, number_format="0.00"))) == [
        *((1, "a\tb", ("1.10",)), (2, "c", ("1.125",)), (3, "d", None), (4, "e", ()))
    ]


def test_a_formula_with_no_stored_value_is_named(read):
    with pytest.raises(DataError, match="the cell B3 is a formula with no stored value"):
        read("a.xlsx", workbook(["a", None], ["b", '=LOWER("OIL")']))
