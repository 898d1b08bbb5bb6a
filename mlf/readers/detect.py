"""Which format a file is in: by its content where that is plain, and otherwise by its name."""

import codecs
import re
from contextlib import suppress

from mlf.readers import foreign
from mlf.readers.context import ReadContext
from mlf.readers.exports import batch
from mlf.readers.files.streams import File
from mlf.readers.formats.plain import is_pdf

PARQUET_MAGIC = b"PAR1\x15"
# Its length, seven codes, the start of its data, seven more, and a directory.
_MARC_LEADER = re.compile(rb"\s*\d{5}[ -~]{7}\d{5}[ -~]{7}(?:[ -~]{3}\d{9})++\x1e")
_NUMBER = r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d+)?"
_PAIRS = rf"\d+:{_NUMBER}(?:[ \t]+\d+:{_NUMBER})*+"
# Tried in order, at the start of the content.
_SIGNATURES = {
    "jsonl": r"""(?:\[\s*)?\{\s*(?:["']|\})""",
    "arff": r"(?i:(?:%.*\s+)*+@(?:relation|attribute)\s)",
    "reuters-sgml": r"(?:<!DOCTYPE lewis[^>]*>\s*)?<REUTERS\s",
    "wipo": r"(?=<)(?is:.{0,4000}?<record\s.*<ipcs\b)",
    "jpat": r"(?=<|PATENT-)(?s:.{0,4000}?<SDO\s+(?:BIJ|ABJ|CLJ|DEJ)\b)",
    "marc": r"(?=<)(?s:.*?<(?:\w+:)?(?:leader>|(?:control|data)field\s[^<>]*\btag=))",
    "ris": r"(?:.*\n){0,10}?TY  - ",
    "fasttext": r"""__label__|"__label__(?:[^"]++|"")*+"[,;]*(?:\r?\n|\Z)""",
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
    **dict.fromkeys((".mrc", ".marc", ".marcxml"), "marc"),
    ".arff": "arff",
    ".ris": "ris",
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
# In a folder, such a file is one document.
_DOCUMENT_MARKUP = ("HTML", "LaTeX", "an e-mail")


def detect_format(file: File, context: ReadContext, *, in_folder: bool) -> str:
    foreign.refuse_known_binary(file)
    options = context.options
    if batch.is_start(file.head):  # mlf wrote it, so the other files' flags do not describe it.
        with suppress(UnicodeError):
            codecs.getincrementaldecoder("utf-8")().decode(file.head)
            file.encoding = None
        return "jsonl" if file.head.startswith(b"{") else "csv"
    if is_pdf(file) and options.input_format != "marc":
        return "pdf"
    if options.input_format != "auto":
        return options.input_format
    if file.head.startswith(PARQUET_MAGIC):
        return "parquet"
    if _MARC_LEADER.match(file.head):
        return "marc"
    foreign.refuse_binary(file)
    start = file.preview().lstrip()
    for format, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return format
    if file.suffix in _SUFFIXES:
        return _SUFFIXES[file.suffix]
    markup = foreign.markup_in(file)
    if in_folder and (markup in _DOCUMENT_MARKUP or (markup == "XML" and options.strip_markup)):
        return "text"
    if markup:
        raise foreign.unread(file, markup)

    # A folder of letters or articles has many a first line like "Subject, Text".
    if in_folder and context.streaming and file.suffix not in _TABLE_SUFFIXES:
        return "text"

    from mlf.readers.formats import annif_tsv
    from mlf.readers.formats.delimited import detect_table

    names_columns = options.text_column or options.label_column or options.id_column
    if not names_columns and options.header != "yes" and annif_tsv.fits(file):
        return "annif"
    if table := detect_table(file, context):
        return table
    if re.search(r'(?<![^\s"])__label__\S', start):
        return "fasttext"
    return "text" if in_folder else "lines"
