"""Predictions as MARC: each input record, unchanged but for the suggested subjects."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

from mlf import __version__
from mlf.data.document import Document
from mlf.data.label_space import URI, LabelSpace
from mlf.data.prediction import Prediction, Reviewed
from mlf.errors import DataError
from mlf.io.columns import folded
from mlf.io.formats.marc import (
    LONGEST_RECORD,
    SOURCES,
    SUBDIVISION,
    THESAURUS_TAGS,
    WHOLE_RECORD,
    Original,
    links,
    pymarc,
    subjects_in,
)
from mlf.io.subjects import Subject, SubjectLabels

_XML_START = (
    b'<?xml version="1.0" encoding="UTF-8"?>\n<collection xmlns="http://www.loc.gov/MARC21/slim">\n'
)
_NOT_IN_XML = re.compile(rb"[\0-\x08\x0b\x0c\x0e-\x1f]")
_INDICATORS = {source: indicator for indicator, source in SOURCES.items()} | {"": "4"}
_BASIC_LATIN, _EXTENDED_LATIN = 0x42, 0x45


class MarcWriter:
    """Writes records as ISO 2709 or MARCXML.

    `trained_subjects` are the run's saved `SubjectLabels`. `source` is the code of the scheme, in
    place of the one that each subject was read with.
    """

    def __init__(
        self,
        file: BinaryIO,
        space: LabelSpace,
        trained_subjects: Sequence[tuple[Any, ...]],
        source: str | None,
        *,
        has_probabilities: bool,
        as_xml: bool,
    ) -> None:
        self._file, self._space, self._source = file, space, source
        self.needs = {"keep": (WHOLE_RECORD,)}
        self._known = SubjectLabels()
        self._known.restore(trained_subjects)
        # Each label's subjects as they were read, the commonest first.
        self._as_read: dict[int, list[Subject]] = {}
        for subject, label in self._known.labels.items():
            if len(numbers := space.find(label).labels) == 1 and space.find(label).is_exact:
                self._as_read.setdefault(numbers[0], []).append(subject)
        self._tags = {*map(str, range(600, 700)), *(subject.tag for subject in self._known.labels)}
        self._has_confidence = has_probabilities
        self._encode = _as_xml if as_xml else _as_iso_2709
        self._start, self._end = (_XML_START, b"</collection>\n") if as_xml else (b"", b"")

    def write(
        self, documents: Sequence[Document], predictions: Sequence[Prediction | Reviewed]
    ) -> None:
        for document, prediction in zip(documents, predictions, strict=True):
            original = (document.kept or {})[WHOLE_RECORD]
            fields = list(self._new_fields(original.record, prediction))
            self._file.write(self._start + self._encode(original, fields, document.origin))
            self._start = b""
        self._file.flush()

    def finish(self) -> None:
        self._file.write(self._start + self._end)

    def _new_fields(self, record: Any, prediction: Prediction | Reviewed) -> Iterator[Any]:
        """Yield a field for each subject that the record lacks, and an 883 that is linked to it."""
        present = set(self._labels_of(record))
        taken = {link for field in record.fields for link in links(field)}
        free = (f"{link}\\p" for link in count(1) if str(link) not in taken)
        for label in prediction.labels:
            if (number := self._space.one(label)) in present:
                continue
            link = next(free)
            yield self._subject_field(number, link)
            provenance = [
                ("8", link),
                ("a", f"mlf {__version__}"),
                ("c", f"{prediction.scores[label]:.4f}" if self._has_confidence else None),
                ("d", f"{date.today():%Y%m%d}"),
            ]
            yield _field("883", "0 ", provenance)

    def _labels_of(self, record: Any) -> Iterator[int]:
        for subject in subjects_in(record.fields, self._tags):
            if self._source and subject.source == self._source.lower():  # as an earlier call wrote
                subject = subject._replace(source="")
            yield from self._space.find(self._known.label(subject)).labels

    def _subject_field(self, number: int, link: str) -> Any:
        """Return a label's field as it was read, or a 650 if the label now has another name."""
        uri, name, _ = self._space.subject(number)
        main, *subdivisions = name.split(SUBDIVISION)
        subject = Subject(name, "", "", "650", "  ", (f"a{main}", *(f"x{x}" for x in subdivisions)))
        fitting = (
            read
            for read in self._as_read.get(number, ())
            if read.tag < "100" or folded(read.heading) == folded(name)
        )
        _, source, read_uri, tag, indicators, texts = next(fitting, subject)
        subfields = [("8", link), *((text[0], text[1:]) for text in texts)]
        if tag in THESAURUS_TAGS:
            source = self._source or source
            indicators = indicators[0] + _INDICATORS.get(source.lower(), "7")
            subfields.append(("2", source if indicators[1] == "7" else ""))
        return _field(tag, indicators, [*subfields, ("0", uri if URI.fullmatch(uri) else read_uri)])


def holds_predictions(path: Path) -> bool:
    """Whether `MarcWriter` wrote this file: an 883 names mlf, and no other tool has saved it."""
    content = path.read_bytes()
    if content.startswith(_XML_START):
        return b'<subfield code="a">mlf ' in content
    return b"\x1famlf " in content


def _field(tag: str, indicators: str, subfields: Sequence[tuple[str, str | None]]) -> Any:
    # A control character in a name would end the field.
    filled = [pymarc.Subfield(k, re.sub(r"[\0-\x1f]", " ", v)) for k, v in subfields if v]
    return pymarc.Field(tag, pymarc.Indicators(*indicators), filled)


def _as_xml(original: Original, fields: Sequence[Any], origin: str) -> bytes:
    record = original.record
    record.add_ordered_field(*fields)
    if original.raw:
        record.leader.coding_scheme = "a"
    xml = ElementTree.tostring(pymarc.record_to_xml_node(record), "unicode").encode()
    if _NOT_IN_XML.search(xml):
        raise DataError(
            f"{origin}: has a control character that XML cannot hold; give --format marc"
        )
    return xml.replace(b"\r", b"&#13;") + b"\n"


def _as_iso_2709(original: Original, fields: Sequence[Any], origin: str) -> bytes:
    """Encode a record. One that was read from ISO 2709 keeps its bytes, and so its encoding."""
    record, raw, encoding = original
    if raw and not fields:
        return raw
    if raw:
        record = pymarc.Record(raw, to_unicode=False)
        fields = [_raw_field(field, encoding) for field in fields]
    record.add_ordered_field(*fields)
    written: bytes = record.as_marc()
    # A field's length has four digits, and a longer one shifts the directory.
    if len(written) > LONGEST_RECORD or written[24 + 12 * len(record.fields)] != 0x1E:
        raise DataError(f"{origin}: is too long for MARC 21's binary form; give --format marcxml")
    return written


def _raw_field(field: Any, encoding: str) -> Any:
    subfields = [each._replace(value=_encoded(each.value, encoding)) for each in field]
    return pymarc.RawField(field.tag, field.indicators, subfields)


def _encoded(text: str, encoding: str) -> bytes:
    """Encode text; without an `encoding`, as MARC-8, which pymarc cannot write.

    Characters beyond Latin become references such as &#x65E5;, as the standard allows.
    """
    if encoding:
        return text.encode(encoding, "xmlcharrefreplace")
    codes, encoded = _marc_8_codes(), b""
    for character in unicodedata.normalize("NFC", text):
        parts = character if character in codes else unicodedata.normalize("NFD", character)
        if codes.keys() >= set(parts):
            encoded += bytes(map(codes.__getitem__, parts[1:] + parts[0]))  # Marks come first.
        else:
            encoded += b"&#x%04X;" % ord(character)
    return encoded


@cache
def _marc_8_codes() -> dict[str, int]:
    sets = map(pymarc.marc8_mapping.CODESETS.__getitem__, (_BASIC_LATIN, _EXTENDED_LATIN))
    return {chr(point): code for codes in sets for code, (point, _) in codes.items()}
