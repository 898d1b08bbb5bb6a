"""Recognising formats that mlf cannot read, so that they are not taken for plain lines."""

import re

from mlf.errors import DataError
from mlf.io.streams import File

_BINARY: dict[bytes | tuple[bytes, ...], str] = {
    b"\xd0\xcf\x11\xe0": "an old or protected Excel or Word file; save it as xlsx, CSV or text",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip, bzip2 or xz",
    b"7z\xbc\xaf": "a 7z archive; unpack it, or use zip or tar",
    b"Rar!\x1a\x07": "a RAR archive; unpack it, or use zip or tar",
    b"SQLite format 3\0": "an SQLite database; export a table as CSV",
    (b"ARROW1\0", b"\xff\xff\xff\xff"): "an Arrow or Feather file; save it as Parquet",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a Python pickle; save it as Parquet",
    b"\x93NUMPY": "a NumPy array, which holds no documents; give CSV or JSON Lines",
    b"\x89HDF": "an HDF5 file; save it as Parquet or CSV",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*"): (
        "a picture; extract its text first, with OCR"
    ),
}
_CONTROL = re.compile(r"[\0-\x08\x0e-\x1a\x1c-\x1f]")
_MAX_STRAY_CONTROLS = 8
# A text may well begin with one of these, as a post from a forum does.
_IN_PROSE = "p|div|span|a|b|i|em|strong|br|ul|ol|li|h[1-6]|img|pre|code|blockquote|table|font"
# Tried in order, at the start of the content.
_MARKUP = {
    "HTML": r"(?is:(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(?:!doctype\s+html|html|head|body)[\s>])",
    "XML": (
        r"<\?xml\s|<!DOCTYPE\s|(?s:<!--.*?-->\s*)*+"
        rf"<(?!(?i:{_IN_PROSE})[\s/>])[^\W\d][\w:.-]*+(?:\s[^<>]*+)?>"
        r"(?=[ \t]*[\r\n<])(?s:.*?)(?:</|/>)"
    ),
    "RTF": r"\{\\rtf",
    "PostScript": r"%!PS",
    "LaTeX": r"(?:%.*\s+)*+\\documentclass\b",
    "Turtle or N-Triples": (
        r"(?:#.*\s+)*+(?:(?i:@?prefix\s+\S*:|@base)\s*<|(?:<\w+:\S+> ){2}.*\.\s)"
    ),
    "MARC in its mnemonic form": r"=LDR ",
    "RIS with too few spaces after its field tags": r"TY ?- \w+\s+[A-Z]\w ?- ",
    "an EndNote export": r"%0 .*\s+%\w ",
    "a Web of Science export": r"FN .*\s+VR \d",
    "an OBO ontology": r"format-version: ",
    "an mbox of e-mails": r"From \S+ .*\d{4}\r?\n[\w-]+: ",
    "a JSON list of texts or rows": r"""(?!.*\t)\[\s*(?:\[\s*)?"(?:[^"\\]++|\\.)*+"\s*[,\]]""",
}
_SUFFIXES = {
    **dict.fromkeys((".html", ".htm", ".xhtml"), "HTML"),
    **dict.fromkeys((".xml", ".rdf", ".sgml", ".sgm"), "XML"),
    **dict.fromkeys((".yaml", ".yml"), "YAML"),
    ".tex": "LaTeX",
    ".sql": "SQL",
    ".eml": "an e-mail",
}


def refuse_known_binary(file: File) -> None:
    for magic, what in _BINARY.items():
        if file.head.startswith(magic):
            raise DataError(f"{file.name}: is {what}")


def refuse_binary(file: File) -> None:
    preview = file.preview()
    if "\0" in preview[:4] or len(_CONTROL.findall(preview)) > max(
        _MAX_STRAY_CONTROLS, len(preview) / 25
    ):
        raise DataError(
            f"{file.name}: is binary data, or text in another encoding; if it is text, name the "
            "encoding, as in --encoding utf-16"
        )


def markup_in(file: File) -> str | None:
    """Name the notation that a file is in, if its start or its name tells one."""
    start = file.preview().lstrip()
    found = (name for name, signature in _MARKUP.items() if re.match(signature, start))
    return next(found, _SUFFIXES.get(file.suffix))


def unsupported(file: File, markup: str) -> DataError:
    strip = " --strip-markup" if markup in ("HTML", "XML") else ""
    return DataError(
        f"{file.name}: is {markup}, which mlf cannot read; convert it to CSV or JSON Lines, or to "
        f"take the whole file as one document, give --input-format text{strip}"
    )
