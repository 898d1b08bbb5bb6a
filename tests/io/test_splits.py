from dataclasses import replace
from pathlib import Path

import pytest

from mlf.data.parts import from_arrays, to_arrays
from mlf.errors import ConfigError, DataError
from mlf.io import ReadOptions, read_corpus, read_splits
from tests.io.writers import delimited, jsonl, records


@pytest.fixture
def split_on(save):
    """Split a table by a column of `cells`, and return the test side's row numbers."""

    def split_on(cells, texts=None, **options):
        texts = texts or [f"Story {n}" for n in range(len(cells))]
        rows = [[text, "oil", cell] for text, cell in zip(texts, cells, strict=True)]
        path = save("a.csv", delimited([["text", "labels", "when"], *rows]))
        train, test, *_ = read_splits([path], [], ReadOptions(**options), seed=0)
        assert len(train) + len(test) == len(cells)
        return [document.id for document in test.documents]

    return split_on


def test_test_size_is_stratified_and_keeps_repeats_together(save):
    rows = [(f"d{n}", f"Story {n // 2}", ["rare" if n < 10 else "usual"]) for n in range(100)]
    path = save("a", jsonl(rows))
    train, test, *_ = read_splits([path], [], ReadOptions(test_size=0.2), seed=3)
    assert (len(train), len(test)) == (80, 20)
    assert test.label_matrix(["rare"]).sum() == 2
    assert not {d.text for d in train.documents} & {d.text for d in test.documents}
    assert read_splits([path], [], ReadOptions(), seed=3).test is None
    with pytest.raises(ConfigError, match="--test cannot be combined"):
        read_splits([path], [path], ReadOptions(test_size=0.2), seed=3)


def test_a_split_column(split_on, caplog):
    assert split_on(["train", "TEST ", "dev", "test"], split_column="when") == [2, 4]
    with pytest.raises(DataError, match=":3: 'when' is 'tset'"):
        split_on(["train", "tset"], split_column="when")
    assert not caplog.messages
    split_on(["train", "test"], ["Same", "Same"], split_column="when")
    assert "1 test documents repeat" in caplog.text
    assert len(caplog.messages) == 1


@pytest.mark.parametrize(
    "cells",
    [
        ["10", "9", "2,5", "1"],
        ["2024-10-01", "2024-09-30T23:00:00Z", "2023-12-31 10:00", "2024-02-01"],
        ["01/10/2024", "30/09/2024", "31/12/2023", "1/2/2024"],
        ["10/01/2024 1:00 PM", "9/30/2024", "12/31/2023", "2/1/2024"],
        ["01.10.24", "02.09.24", "03.12.23", "01.02.24"],
        ["Oct 1, 2024", "30 September 2024", "31-Dec-23", "2024/2/1"],
    ],
)
def test_split_by_tests_on_the_latest_rows(split_on, cells):
    assert split_on(cells, split_by="when") == [1]
    assert split_on(cells, split_by="when", test_size=0.5) == [1, 2]


def test_split_by_divides_neither_a_moment_nor_a_repeat(split_on):
    assert split_on(list("11233"), split_by="when") == [4, 5]
    assert split_on(list("12345"), list("abcda"), split_by="when") == [4]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "02/01/2024"], ":2: .*day or the month first"),
        (["2024-01-01", ""], ":3: 'when' is ''"),
        (["5", "5"], "the same 'when'"),
    ],
)
def test_split_by_never_guesses(split_on, cells, message):
    with pytest.raises(DataError, match=message):
        split_on(cells, split_by="when")


@pytest.fixture
def saved(save):
    """The options of a run on an unusual table, after saving and loading."""
    table = (
        "nr;lead;story;desks;part\n"
        "1;Café;<b>up</b>;0/1;train\n2;Tea;down;0;train\n3;Rye;flat;0/1/2;test\n"
    )
    options = ReadOptions(
        input_format="csv",
        encoding="cp1252",
        text_column=("lead", "story"),
        label_column=("desks",),
        label_separator="/",
        label_names=save("names.txt", "oil\ngas\ntin\n"),
        min_label_count=2,
        strip_markup=True,
        split_column="part",
    )
    train, test, used, _ = read_splits([save("train", table.encode("cp1252"))], [], options, seed=0)
    assert train.label_names == test.label_names == ("oil",)
    Path(options.label_names).unlink()
    restored = ReadOptions.from_saved(from_arrays(to_arrays(vars(used))))
    assert restored == used
    return restored


def test_saved_options_shape_a_like_file_alike(saved, save):
    path = save("new.csv", "story,desks,lead\n<i>ok</i>,0/1/2,Café\n")
    assert records(read_corpus([path], saved).documents) == [(1, "Café\nok", ("oil",))]


def test_the_encoding_is_not_saved(saved, save):
    path = save("new.csv", "story,desks,lead\nok,0,Café\n".encode("cp1252"))
    with pytest.raises(DataError, match="--encoding"):
        read_corpus([path], saved)


def test_saved_options_let_other_files_through(saved, stream):
    assert stream("a.csv", "lead,story\nTea,up\n", saved)[0].text == "Tea\nup"
    assert stream("b.csv", "text\nTea\n", saved)[0].text == "Tea"
    assert stream("c.txt", "Café, <b>up</b>\n", saved)[0].text == "Café, up"
    content = '{"text": "Café", "labels": ["oil", "gas", "new"]}'
    assert records(stream("d", content, saved)) == [(1, "Café", ("oil", "new"))]


def test_a_flag_over_saved_options_is_still_a_demand(saved, stream):
    with pytest.raises(ConfigError, match="--text-column 'body'"):
        stream("a.csv", "lead,story\nTea,up\n", replace(saved, text_column=("body",)))


def test_column_numbers_are_reused_only_at_the_same_width(save, stream):
    options = ReadOptions(text_column=("1",), label_column=("2",), id_column="3")
    train = save("train.tsv", "Oil is up again\t1,2\ta7\nGas is down again\t2\tb8\n")
    saved = read_splits([train], [], options, seed=0).options
    assert records(stream("a.tsv", "Calm\t\tc9\n", saved)) == [("c9", "Calm", ())]
    assert stream("b.tsv", "c9\tAll is calm today\n", saved)[0].text == "All is calm today"


def test_a_label_count_that_drops_everything_is_an_error(save):
    with pytest.raises(DataError, match="lower --min-label-count"):
        read_splits(
            [save("a", jsonl([(1, "a", ["x"])]))], [], ReadOptions(min_label_count=2), seed=0
        )


def test_both_sides_must_hold_one_kind_of_content(save):
    train, test = save("train", jsonl([(1, "a", ["x"])])), save("test", "0 1:1\n")
    with pytest.raises(DataError, match=r"train:1 holds text, but .*test:1 holds numeric"):
        read_splits([train], [test], ReadOptions(), seed=0)
