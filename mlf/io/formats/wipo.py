"""WIPO-alpha: an XML file for each patent, which need not be well-formed."""

import codecs
import re
from collections.abc import Iterator

from mlf.data.document import Document, Side
from mlf.errors import DataError
from mlf.io.markup import attributes, contents, strip_markup
from mlf.io.settings import Settings
from mlf.io.streams import File

_ELEMENTS = {"title": "ti", "abstract": "ab", "claims": "cl", "description": "txt"}
_CODE_LENGTHS = {"section": 1, "class": 3, "subclass": 4, "main-group": 7}
_DECLARATION = re.compile(rb"""\s*<\?xml[^<>]*encoding\s*=\s*["']([\w.-]+)""")
_CODE = re.compile(r"[A-H]\d\d[A-Z]\d{3}")


def read(file: File, settings: Settings) -> Iterator[Document]:
    file.encoding = file.encoding or _declared_encoding(file)
    xml = file.text()
    records = list(zip(attributes(xml, "record"), contents(xml, "record"), strict=False))
    if not records:
        raise DataError(
            f"{file.name}: has no <record> element, so it is not a WIPO-alpha patent; leave the "
            "file out"
        )
    section = settings.options.wipo_section or ""
    for attrs, record in records:
        codes = _codes(record, file.name, settings)
        if codes and not codes[0].startswith(section) and not settings.streaming:
            continue
        length = _CODE_LENGTHS[settings.options.wipo_level]
        labels = tuple(code[:length] for code in codes if code.startswith(section))
        id = attrs.get("pn") or "".join(attrs.get(part, "") for part in ("cy", "dnum", "kind"))
        parts = (part for field in settings.options.wipo_fields for part in _parts(record, field))
        text = "\n".join(strip_markup(part).strip() for part in parts)
        yield Document(id, labels if codes else None, text, origin=file.name, side=_split(file))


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


def _codes(record: str, origin: str, settings: Settings) -> list[str]:
    """Return the main code and then the others, or nothing if there is no main code."""
    main = [attrs["mc"] for attrs in attributes(record, "ipcs") if attrs.get("mc")]
    others = [attrs["ic"] for attrs in attributes(record, "ipc") if attrs.get("ic")]
    codes = ["".join(code.split()).upper() for code in main + others] if main else []
    for code in codes:
        if not _CODE.match(code) and settings.needs_labels:
            raise DataError(f"{origin}: {code[:40]!r} is not an IPC code like A01B00100")
    return codes


def _parts(record: str, field: str) -> Iterator[str]:
    element = _ELEMENTS[field]
    # <abs> holds <ab>, and so bounds one that was left open.
    return contents("".join(contents(record, f"{element}s")) or record, element)


def _split(file: File) -> Side | None:
    splits = re.findall(r"alpha[_-]?(train|test)", file.name.lower())
    return None if not splits else "train" if splits[-1] == "train" else "test"
