"""Which format a file is in: by its content where that is plain, and otherwise by its name."""

import codecs
import re
from contextlib import suppress

from mlf.errors import DataError
from mlf.readers.context import ReadContext
from mlf.readers.exports import batch
from mlf.readers.files.streams import File

PARQUET_MAGIC = b"PAR1\x15"
_NUMBER = r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d+)?"
_PAIRS = rf"\d+:{_NUMBER}(?:[ \t]+\d+:{_NUMBER})*+"
# Tried in order, at the start of the content.
_SIGNATURES = {
    "jsonl": r"""(?:\[\s*)?\{\s*(?:["']|\})""",
    "arff": r"(?i:(?:%.*\s+)*+@(?:relation|attribute)\s)",
    "reuters-sgml": r"(?:<!DOCTYPE lewis[^>]*>\s*)?<REUTERS\s",
    "wipo": r"(?=<)(?is:.{0,4000}?<record\s.*<ipcs\b)",
    "jpat": r"(?=<|PATENT-)(?s:.{0,4000}?<SDO\s+(?:BIJ|ABJ|CLJ|DEJ)\b)",
    "fasttext": r"__label__",
    "libsvm": (
        r"(?:#.*\s+)*+(?:\d+ \d+ \d+\s+)?"  # comments, and a line of counts
        r"(?:[\d,]+[ \t]*\r?\n\s*)*+"  # rows without features
        r"(?:[-+\d.,]++(?:(?<=,) [\d,]++)*+[ \t]+)?(?:qid:\d+ )?"  # labels
        rf"{_PAIRS}[ \t]*(?:#|\r|\n|[\s\d:.eE+-]{{0,40}}\Z)"  # The preview may end inside a pair.
    ),
}
_SUFFIXES = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".svm", ".libsvm", ".svmlight"), "libsvm"),
    ".arff": "arff",
}
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old or protected Excel file; save it as xlsx or CSV",
    b"%PDF-": "a PDF file; take its text out first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip, bzip2 or xz",
    b"7z\xbc\xaf": "a 7z archive; unpack it, or use zip or tar",
}


def detect_format(file: File, context: ReadContext, *, in_folder: bool) -> str:
    for magic, what in _FOREIGN.items():
        if file.head.startswith(magic):
            raise DataError(f"{file.name}: is {what}")
    options = context.options
    if batch.is_start(file.head):  # mlf wrote it, so the other files' flags do not describe it.
        with suppress(UnicodeError):
            codecs.getincrementaldecoder("utf-8")().decode(file.head)
            file.encoding = None
        return "jsonl" if file.head.startswith(b"{") else "csv"
    if options.input_format != "auto":
        return options.input_format
    if file.head.startswith(PARQUET_MAGIC):
        return "parquet"
    preview = file.preview()
    if "\0" in preview[:4] or preview.count("\0") > len(preview) // 8:
        raise DataError(f"{file.name}: is not text, or needs --encoding, such as utf-16")
    start = preview.lstrip()
    for format, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return format
    if file.suffix in _SUFFIXES:
        return _SUFFIXES[file.suffix]

    # A folder of letters or articles has many a first line like "Subject, Text".
    if in_folder and context.streaming and file.suffix not in (".csv", ".tsv", ".tab"):
        return "text"

    from mlf.readers.formats import annif_tsv
    from mlf.readers.formats.delimited import detect_table

    names_columns = options.text_column or options.label_column or options.id_column
    if not names_columns and options.header != "yes" and annif_tsv.fits(file):
        return "annif"
    if table := detect_table(file, context):
        return table
    if re.search(r"(?<!\S)__label__\S", start):
        return "fasttext"
    return "text" if in_folder else "lines"
