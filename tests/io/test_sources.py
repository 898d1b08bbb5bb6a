"""Compression, archives, folders, pipes, encodings and limits."""

import bz2
import gzip
import io
import json
import lzma
import os
import subprocess
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from mlf.errors import ConfigError, DataError, MlfError
from mlf.io import ReadOptions, read_corpus, read_documents, read_splits
from tests.io.writers import (
    RECORDS,
    cell_rows,
    delimited,
    jsonl,
    records,
    tarred,
    xlsx,
    zipped,
)

CSV = delimited(cell_rows(RECORDS))
PACKERS = [
    *(bytes, gzip.compress, bz2.compress, lzma.compress),
    lambda data: zipped({"a/news.csv": data, "__MACOSX/a/._news.csv": b"\0", "README": "Hi"}),
    lambda data: tarred({"./inner.zip": zipped({"news.gz": gzip.compress(data)})}, "gz"),
]


@pytest.mark.parametrize("pack", PACKERS)
@pytest.mark.parametrize("content", [CSV.encode(), xlsx(cell_rows(RECORDS))], ids=["csv", "xlsx"])
def test_packing_is_told_by_content_in_a_file_or_a_pipe(read, monkeypatch, tmp_path, pack, content):
    assert records(read("data", pack(content))) == RECORDS
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(content))))
    assert records(read_corpus(["-"], ReadOptions()).documents) == RECORDS


@pytest.mark.parametrize("pack", PACKERS[1:])
def test_a_file_cut_short_is_refused(read, pack):
    with pytest.raises(DataError, match="data: is damaged or cut short"):
        read("data", pack(CSV.encode())[:-30])


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        ("One\n", "Two\n"),
        ('{"text": "One"}\n', '{"text": "Two"}\n'),
        ("id,text\n1,One\n", "2,Two\n"),
        ("id\ttext\n1\tOne\n", "2\tTwo\n"),
    ],
)
def test_a_pipe_gives_its_first_document_before_it_ends(monkeypatch, first, rest):
    reader, writer = os.pipe()
    with os.fdopen(reader) as stdin, ThreadPoolExecutor(1) as thread:
        monkeypatch.setattr(sys, "stdin", stdin)
        documents = read_documents(["-"], ReadOptions())
        with os.fdopen(writer, "wb", buffering=0) as pipe:
            pipe.write(first.encode())
            assert thread.submit(next, documents).result(timeout=20).text == "One"
            pipe.write(rest.encode())
        assert [document.text for document in documents] == ["Two"]


def test_a_folder_of_text_files(save, tmp_path):
    files = {"10.txt": "Text, labels\nand more", "2.txt": "", "sub/a": "One\n\nTwo", ".hidden": "x"}
    files |= {"README.md": "x", "sub/license-renewal.txt": "It expires"}
    for name, text in files.items():
        save(name, text)
    assert [(d.id, d.text) for d in read_documents([str(tmp_path)], ReadOptions())] == [
        (name, files[name]) for name in ("2.txt", "10.txt", "sub/a", "sub/license-renewal.txt")
    ]


def test_linked_folders_are_read_once(save, tmp_path):
    save("may/a.txt", "One")
    (tmp_path / "inbox").mkdir()
    (tmp_path / "inbox" / "may").symlink_to(tmp_path / "may")
    (tmp_path / "may" / "back").symlink_to(tmp_path / "inbox")
    assert [d.id for d in read_documents([str(tmp_path / "inbox")], ReadOptions())] == ["may/a.txt"]


def test_a_folder_with_train_and_test_files_holds_its_own_split(save, tmp_path):
    save("news_train.jsonl", jsonl(RECORDS[:3]))
    save("test.csv", delimited(cell_rows(RECORDS[3:])))
    train, test, *_ = read_splits([str(tmp_path)], [], ReadOptions(), seed=0)
    assert (records(train.documents), records(test.documents)) == (RECORDS[:3], RECORDS[3:])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("name", ["news.csv", "news"])
def test_an_encoding_is_named_and_never_guessed(read, encoding, name):
    with pytest.raises(DataError, match=f"{name}: .*--encoding"):
        read(name, CSV.encode(encoding))
    assert records(read(name, CSV.encode(encoding), encoding=encoding)) == RECORDS


def test_what_cannot_be_read_is_named(read, save, tmp_path):
    with pytest.raises(DataError, match="holds no files"):
        read_corpus([str(tmp_path)], ReadOptions())
    with pytest.raises(DataError, match=r"news\.csv: holds no documents"):
        read("news.csv", "text,labels\n")
    with pytest.raises(DataError, match=r"no such file or folder; did you mean 'news\.csv'"):
        read_corpus([str(tmp_path / "new.csv")], ReadOptions())
    with pytest.raises(MlfError, match="PDF"):
        read("a", b"%PDF-1")
    with pytest.raises(DataError, match=r"holds text, but .*b:1 holds numeric"):
        read_corpus([save("a", CSV), save("b", "1 1:1\n")], ReadOptions())


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "klingon"},
        {"encoding": "hex"},
        {"label_pattern": "("},
        {"label_separator": ""},
        {"split_column": "a", "test_size": 0.5},
    ],
)
def test_wrong_options_are_refused_before_any_reading(options):
    with pytest.raises(ConfigError, match=next(iter(options)).replace("_", "-")):
        ReadOptions(**options)


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (jsonl([("a", "word " * 50_000, ())]), {"max_document_mb": 0.2}),
        (delimited(cell_rows([("a", "word\n" * 50_000, ())])), {"max_document_mb": 0.2}),
        (gzip.compress(jsonl(RECORDS * 1000).encode()), {"max_unpacked_mb": 0.2}),
        (zipped({"a": jsonl(RECORDS * 1000)}), {"max_unpacked_mb": 0.2}),
        (tarred({"a": jsonl(RECORDS * 1000)}), {"max_unpacked_mb": 0.2}),
        (zipped({"a": zipped({"b": zipped({"c": zipped({"d": CSV})})})}), {"max_nesting": 2}),
        ("1 500:1\n", {"max_feature_index": 499}),
    ],
    ids=range(7),
)
def test_limits_refuse_and_can_be_moved(read, content, limit):
    assert read("data", content)
    with pytest.raises(DataError, match="raise --" + next(iter(limit)).replace("_", "-")):
        read("data", content, **limit)


@pytest.mark.parametrize(("pack", "line"), [(gzip.compress, b"\n"), (lzma.compress, b"a text\n")])
def test_repeats_past_the_limit_are_refused_before_most_are_read(save, pack, line):
    documents = read_documents(
        [save("a", pack(line * (9_000_000 // len(line))))], ReadOptions(max_unpacked_mb=8)
    )
    with pytest.raises(DataError, match="--max-unpacked-mb"):
        deque(islice(documents, 4_000_000 // len(line)), 0)


@pytest.mark.parametrize(
    ("start", "line"),
    [('text,labels\n"', "a"), ('text\tlabels\n"', "a"), ('{"text": [', "1,"), ('"__label__a', "a")],
)
def test_a_record_that_never_ends_is_refused(read, start, line):
    with pytest.raises(DataError, match="not ended after 100,000 lines"):
        read("a", f"{start}\n" + f"{line}\n" * 110_000, max_document_mb=1)


def test_a_long_list_under_one_key_is_read_whole(read):
    listed = [{"labels": [], "text": "a"}] * 26_000
    assert len(read("a", json.dumps({"n": 1, "m": 2, "data": listed}, indent=1))) == 26_000


def test_a_list_under_one_key_may_have_an_object_on_each_line(read):
    lines = jsonl(RECORDS).strip().replace("\n", ",\n")
    assert records(read("a", f'{{"data": [\n{lines}\n]}}')) == RECORDS


def test_nothing_is_lost_after_a_long_run_of_empty_lines(read):
    content = jsonl(RECORDS[:1]) + "\n" * 140_000 + jsonl(RECORDS[1:])
    documents = read("a", gzip.compress(gzip.compress(content.encode())))
    assert (records(documents), documents[1].origin[-7:]) == (RECORDS, ":140002")


def test_reading_for_prediction_imports_nothing_heavy(save):
    paths = [save("a.jsonl", jsonl(RECORDS)), save("a.csv", CSV)]
    script = (
        "import sys, mlf.io as c;"
        f"print(len(list(c.read_documents({paths}, c.ReadOptions()))),"
        "{'scipy', 'lxml', 'openpyxl', 'pydantic', 'pyarrow', 'tarfile'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "8 set()\n"
