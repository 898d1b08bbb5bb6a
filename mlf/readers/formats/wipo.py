"""WIPO-alpha: an XML file for each patent, which need not be well-formed."""

import codecs
import re
from collections.abc import Iterator

from mlf.data.document import Document, Side
from mlf.errors import DataError
from mlf.readers.context import ReadContext
from mlf.readers.files.streams import File
from mlf.readers.markup import attributes, contents, strip_markup

_ELEMENTS = {"title": "ti", "abstract": "ab", "claims": "cl", "description": "txt"}
_CODE_LENGTHS = {"section": 1, "class": 3, "subclass": 4, "main-group": 7}
_DECLARATION = re.compile(rb"""\s*<\?xml[^<>]*encoding\s*=\s*["']([\w.-]+)""")
_CODE = re.compile(r"[A-H]\d\d[A-Z]\d{3}")


def read(file: File, context: ReadContext) -> Iterator[Document]:
    file.encoding = file.encoding or _declared_encoding(file)
    xml = file.text()
    records = list(zip(attributes(xml, "record"), contents(xml, "record"), strict=False))
    if not records:
        raise DataError(f"{file.name}: has no <record> element")
    section = context.options.wipo_section or ""
    for marks, record in records:
        codes = _codes(record, file.name, context)
        if codes and not codes[0].startswith(section) and not context.streaming:
            continue
        length = _CODE_LENGTHS[context.options.wipo_level]
        labels = context.labels.shape(code[:length] for code in codes if code.startswith(section))
        id = marks.get("pn") or "".join(marks.get(part, "") for part in ("cy", "dnum", "kind"))
        parts = (part for field in context.options.wipo_fields for part in _parts(record, field))
        text = "\n".join(strip_markup(part).strip() for part in parts)
        yield Document(id, labels if codes else None, text, origin=file.name, side=_side(file))


def _declared_encoding(file: File) -> str:
    if not (declared := _DECLARATION.match(file.head)):
        return "utf-8" if file.head.startswith(codecs.BOM_UTF8) else "iso-8859-1"
    encoding = declared[1].decode()
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise DataError(
            f"{file.name}: declares the unknown encoding {encoding!r}; give --encoding"
        ) from None
    return encoding


def _codes(record: str, origin: str, context: ReadContext) -> list[str]:
    """Return the main code and then the others, or nothing if there is no main code."""
    main = [marks["mc"] for marks in attributes(record, "ipcs") if marks.get("mc")]
    others = [marks["ic"] for marks in attributes(record, "ipc") if marks.get("ic")]
    codes = ["".join(code.split()).upper() for code in main + others] if main else []
    for code in codes:
        if not _CODE.match(code) and context.needs_labels:
            raise DataError(f"{origin}: {code[:40]!r} is not an IPC code like A01B00100")
    return codes


def _parts(record: str, field: str) -> Iterator[str]:
    element = _ELEMENTS[field]
    # <abs> holds <ab>, and so bounds one that was left open.
    return contents("".join(contents(record, f"{element}s")) or record, element)


def _side(file: File) -> Side | None:
    sides = re.findall(r"alpha[_-]?(train|test)", file.name.lower())
    return None if not sides else "train" if sides[-1] == "train" else "test"
