"""MARC 21 and MARCXML. Title, summary and contents are the text, and subject fields the labels."""

import html
import re
import unicodedata
import xml.sax
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from defusedxml import EntitiesForbidden, sax

from mlf.errors import ConfigError, DataError, MissingExtraError
from mlf.io.options import TrainedOptions
from mlf.io.records import NumberedRecords, Records, json_objects
from mlf.io.settings import Settings
from mlf.io.streams import MB, File, read_errors, too_large, unreadable
from mlf.io.subjects import Subject

try:
    import pymarc as pymarc  # The writer takes it from here, with this message.
except ImportError:
    raise MissingExtraError("MARC", "marc") from None

# The key to keep, for the `Original` of each document.
WHOLE_RECORD = "whole record"
# Between a heading and its subdivisions.
SUBDIVISION = " -- "
# ISO 2709 has five digits for a record's length.
LONGEST_RECORD = 99_999
# For one record in XML. The longest record in ISO 2709 has about 10,000.
_MAX_TAGS = 50_000
_PARSE_ERRORS = (xml.sax.SAXException, pymarc.PymarcException, LookupError, ValueError)
# 689 holds the subject chains of German-speaking libraries, with a GND heading in each field.
_SUBJECT_TAGS = ("600", "610", "611", "630", "647", "648", "650", "651", "689")
# The fields whose second indicator names the scheme, and the source codes that it stands for.
THESAURUS_TAGS = (*_SUBJECT_TAGS, "655")
SOURCES = {"0": "lcsh", "1": "lcshac", "2": "mesh", "3": "nal", "5": "cash", "6": "rvm"}
# In UDC and Dewey numbers, $2 is the edition.
_EDITION_TAGS = ("080", "082", "083")
# MARC-8 writes the characters that it lacks in this way, and conversions leave them so.
_REFERENCE = re.compile(r"&#x[0-9A-Fa-f]{1,6};")
_URI = re.compile(r"(?:\(uri\)\s*)?((?:https?://|urn:)\S+?)\.?")
# Cataloguing rules end a heading with a mark, but that of "U.S." or "Smith, J." must stay.
_FINAL_MARK = re.compile(r"(?:\s*[,:;/=]|(?<!\b[^\W\d])(?<!\betc)\.)$")


class Original(NamedTuple):
    record: Any
    # The record's bytes in ISO 2709, and their encoding, which is "" for MARC-8.
    raw: bytes = b""
    encoding: str = "utf-8"


def read(file: File, settings: Settings) -> Records:
    records = json_objects("marc", file.name, _records(file, settings), settings)
    return replace(records, empty_is_blank=True)


def _records(file: File, settings: Settings) -> NumberedRecords:
    options, trained, known = settings.options, settings.trained, settings.marc_subjects
    if isinstance(options, TrainedOptions) and not known.labels:
        known.restore(options.marc_fields)
    keys = options.label_column or (trained.format == "marc" and trained.labels) or ["subjects"]
    is_xml = file.preview().lstrip().startswith("<")
    originals = (_in_xml if is_xml else _in_iso_2709)(file)
    records: Iterable[dict[str, Any]] = (_record(x, keys, settings) for x in originals)
    if not settings.streaming:  # A heading's URI may be in any record.
        records = list(records)
        known.add(subject for record in records for key in keys for subject in record[key])
        if len(records) > 1 and not known.labels and options.label_column:
            raise ConfigError(
                f"{file.name}: has no subject for --label-column {keys[0]!r}; "
                "give a MARC tag such as 650, or a source code such as lcsh"
            )
    for number, record in enumerate(records, 1):
        for key in keys:
            record[key] = [{"uri": known.label(x), "label": x.heading} for x in record[key]]
        yield number, record


def _record(original: Original, label_keys: Sequence[str], settings: Settings) -> dict[str, Any]:
    """Return a record's keys. A tag is a key too, where an option names it as a column."""
    marc = original.record
    by_machine = {x for f in marc.get_fields("883") if f.indicator1 == "0" for x in links(f)}
    by_people = [field for field in marc.fields if by_machine.isdisjoint(links(field))]
    record: dict[str, Any] = {
        "id": _text(marc, "001").strip(),
        "title": _text(marc, "245", "abnp").rstrip(" /"),
        "abstract": "\n".join(filter(None, [_text(marc, "520", "ab"), _text(marc, "505", "at")])),
    }
    for key in label_keys:  # A tag, a source code, or "subjects" for every source.
        subjects = subjects_in(by_people, [key] if _is_tag(key) else _SUBJECT_TAGS)
        record[key] = [x for x in subjects if _is_tag(key) or key.lower() in ("subjects", x.source)]
    record |= {x: _text(marc, x) for x in settings.named_columns if _is_tag(x) and x not in record}
    return record | ({WHOLE_RECORD: original} if WHOLE_RECORD in settings.keep else {})


def subjects_in(fields: Sequence[Any], tags: Collection[str]) -> Iterator[Subject]:
    """Yield the subjects of the fields that have one of these tags."""
    for field in fields:
        # An 880 repeats another field in its own script, unless its occurrence number is 00.
        is_repeat = field.tag == "880" and field.get("6", "")[4:6] != "00"
        if (tag := _tag(field)) in tags and not is_repeat:
            yield from _subjects(field, tag)


def _subjects(field: Any, tag: str) -> Iterator[Subject]:
    """Yield a subject for each $a of a field."""
    indicators = field.indicator1 + field.indicator2
    source = field.get("2", "").strip(" .").lower()
    as_read = (f"2{field['2']}",) if source and tag not in THESAURUS_TAGS else ()
    if tag == "689":  # Its indicators are only its place in a chain.
        tag, indicators, source = "650", " 7", source or "gnd"
    elif tag in THESAURUS_TAGS:
        source = SOURCES.get(field.indicator2, source)
    elif tag in _EDITION_TAGS:
        source = ""
    terms = _terms(field, is_class_number="050" <= tag < "090")
    uris = (found[1] for x in field.get_subfields("0") if (found := _URI.fullmatch(x.strip())))
    uri = next(uris, "") if len(terms) == 1 else ""
    for term in terms:
        heading, subfields = "", []
        for at, (code, value) in enumerate(term, 1):
            if at == len(term) or term[at][0] in "vxyz":
                value = _FINAL_MARK.sub("", value)
            heading += (heading and (SUBDIVISION if code in "vxyz" else " ")) + value
            subfields.append(code + value)
        if heading or uri:
            yield Subject(heading, source, uri, tag, indicators, (*subfields, *as_read))


def _terms(field: Any, *, is_class_number: bool) -> list[list[tuple[str, str]]]:
    """Return the subfields that name a subject, in a list for each $a."""
    terms: list[list[tuple[str, str]]] = [[]]
    for code, value in field.subfields:
        # $e is a role, such as "depicted". Beside a class, $b is an item and $q a library.
        if value.strip() and (code in "ax" if is_class_number else code.islower() and code != "e"):
            if code == "a" and "a" in dict(terms[-1]):
                terms.append([])
            terms[-1].append((code, _unescaped(value.strip())))
    return terms


def links(field: Any) -> list[str]:
    r"""Return the numbers that tie a field to others, as $8 1\p does."""
    return [re.split(r"[.\\]", value)[0].strip() for value in field.get_subfields("8")]


def _is_tag(name: str) -> bool:
    return len(name) == 3 and name.isdecimal()


def _tag(field: Any) -> str:
    """Return a field's tag, or for an 880, the tag of the field that it is in another script."""
    return field.get("6", "")[:3] if field.tag == "880" else field.tag


def _text(marc: Any, tag: str, codes: str = "abcdefghijklmnopqrstuvwxyz") -> str:
    fields = (field for field in marc.fields if tag in (field.tag, _tag(field)))
    return _unescaped("\n".join(x.data or " ".join(x.get_subfields(*codes)) for x in fields))


def _unescaped(text: str) -> str:
    return unicodedata.normalize("NFC", _REFERENCE.sub(lambda x: html.unescape(x[0]), text))


def _in_iso_2709(file: File) -> Iterator[Original]:
    """Split the records here, since pymarc's reader silently stops at a line break between two."""
    rest, number = b"", 0
    for chunk in file.chunks():
        *whole, rest = (rest + chunk).split(b"\x1d")
        for raw in whole:
            number += 1
            yield _decoded(raw.lstrip() + b"\x1d", f"{file.name}:{number}", file.encoding)
        if len(rest) > LONGEST_RECORD:
            break
    if rest.strip(b"\0\x1a \r\n"):
        raise DataError(f"{file.name}: is not MARC 21 or MARCXML, or is cut short; export it again")


def _decoded(raw: bytes, origin: str, given_encoding: str | None) -> Original:
    encoding = "utf-8" if raw[9:10] == b"a" else given_encoding or ""
    if not encoding and not raw.isascii() and raw.decode(errors="ignore").encode() == raw:
        raise DataError(
            f"{origin}: this record says MARC-8 in its leader, but is UTF-8; give --encoding utf-8"
        )
    # pymarc takes the name "iso8859-1" for MARC-8.
    name = "latin-1" if encoding == "iso8859-1" else encoding or "iso8859-1"
    with read_errors(origin, *_PARSE_ERRORS):
        record = pymarc.Record(raw, file_encoding=name, hide_utf8_warnings=True)
    return Original(record, raw, encoding)


def _in_xml(file: File) -> Iterator[Original]:
    handler = pymarc.XmlHandler()
    parser: Any = sax.make_parser()
    parser.forbid_external = False  # A DTD may be named. It is not fetched.
    parser.setFeature(xml.sax.handler.feature_namespaces, True)
    parser.setContentHandler(handler)
    size, tags, has_records = 0, 0, False
    try:
        for chunk in file.chunks():
            parser.feed(chunk)
            size, tags = (
                (0, 0) if handler.records else (size + len(chunk), tags + chunk.count(b"<"))
            )
            if tags > _MAX_TAGS:
                raise DataError(
                    f"{file.name}: has a record of more than {_MAX_TAGS:,} XML tags, which is over "
                    "the limit; remove that record"
                )
            if size > file.options.max_document_mb * MB:
                raise too_large(file.name, file.options)
            # OAI-PMH has a <record> element too, which is empty for a deleted record.
            for record in filter(lambda record: record and record.fields, handler.records):
                has_records = True
                yield Original(record)
            handler.records = []
        parser.close()
    except EntitiesForbidden:
        raise DataError(
            f"{file.name}: declares entities, which MARCXML does not use; remove the DOCTYPE "
            "declaration"
        ) from None
    except DataError:
        raise
    except _PARSE_ERRORS as error:
        raise unreadable(file.name, error) from None
    if not has_records and "MARC21" not in file.preview():
        raise DataError(
            f"{file.name}: is XML, but holds no MARC record; export the records as MARCXML"
        )
