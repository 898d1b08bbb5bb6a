"""RIS, which reference managers export. A title and an abstract are the text, and KW the labels."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mlf.errors import DataError, MissingExtraError
from mlf.io.records import NumberedRecords, Records, json_objects
from mlf.io.settings import Settings
from mlf.io.streams import File
from mlf.io.subjects import unstarred

_SYNONYMS = {"title": ("TI", "T1", "CT", "BT"), "abstract": ("AB", "N2")}
# As it comes from a web page or a word processor, or after the mark where two files were joined.
_TAG = re.compile(r"^\ufeff?([A-Z][A-Z0-9])[ \xa0]{2}[-–—][ \xa0]?")


def read(file: File, settings: Settings) -> Records:
    records = json_objects("ris", file.name, _records(file, settings), settings)
    return replace(records, empty_is_blank=True)


def _records(file: File, settings: Settings) -> NumberedRecords:
    """Yield the references. Every tag is a key too, for the options that name a column."""
    try:
        import rispy
    except ImportError:
        raise MissingExtraError(f"{file.name}, a RIS file,", "ris") from None
    parser = rispy.RisParser(
        mapping={tag: tag for tag in rispy.TAG_KEY_MAPPING},
        list_tags=[*rispy.LIST_TYPE_TAGS, *_SYNONYMS["abstract"]],
        skip_unknown_tags=True,
    )
    separator = settings.options.label_separator or ";"  # Some databases write a single KW line.
    for number, text in _references(file):
        (record,) = parser.parse(text)
        record["KW"] = [x.strip() for line in record.get("KW", ()) for x in line.split(separator)]
        for name, tags in _SYNONYMS.items():
            record[name] = next(filter(None, map(record.get, tags)), "")
        yield number, record | {"labels": list(map(unstarred, record["KW"]))}


def _references(file: File) -> Iterator[tuple[int, str]]:
    """Yield each reference's text. rispy would load all, and silently drop one that is cut off."""
    lines: list[str] = []
    start = size = 0
    for number, line in enumerate(file.lines(), 1):
        line = _TAG.sub(r"\1  - ", line)
        if line.startswith("TY  -"):
            if lines:
                break
            start, size = number, 0
        elif not lines:
            if line.startswith("ER") and line[2:].strip() == "-":
                raise DataError(
                    f"{file.name}:{number}: the reference that ends here has no 'TY  - ' line; add "
                    "one at its start"
                )
            continue
        lines.append(line)
        file.check_record(start, number, size := size + len(line))
        if line.startswith("ER  -"):
            yield start, "".join(lines)
            lines = []
    if lines:
        raise DataError(
            f"{file.name}:{start}: this reference has no 'ER  - ' line at its end; add one, or "
            "export the file again"
        )
    if not start and file.preview().strip():
        raise DataError(
            f"{file.name}: is not RIS, as no line begins with 'TY  - '; check --input-format"
        )
