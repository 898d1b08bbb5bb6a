"""A vocabulary file of any form to its concepts."""

import json
import logging
import re
from collections.abc import Sequence
from typing import Any

from mlf.data.label_space import URI
from mlf.errors import DataError
from mlf.io import foreign
from mlf.io.columns import folded
from mlf.io.frames import Frame
from mlf.io.memory import names_as_records
from mlf.io.options import ReadOptions
from mlf.io.records import Records, Source
from mlf.io.settings import Settings
from mlf.io.sources import find_sources
from mlf.io.streams import File
from mlf.io.vocabulary.concept import Concept, tidy
from mlf.io.vocabulary.headings import is_heading
from mlf.io.vocabulary.obo import read_obo
from mlf.io.vocabulary.rdf import read_rdf
from mlf.io.vocabulary.rows import concepts_in
from mlf.io.vocabulary.table import read_table

logger = logging.getLogger(__name__)

# Tried in order. Annif's TSV has <URI> too, but then a name.
_SIGNATURES = {
    "other OWL": r"\A(?:\s|#.*\n)*+(?:Prefix|Ontology)(?:\(|: )|<Ontology\s[^>]*ontologyIRI",
    "xml": r"\A\s*<(?:\?xml|!DOCTYPE|!--|[\w:.-]+\s[^>]*xmlns)",
    # JSON-LD has a keyword, such as "@id". IPTC's has only a context, and is read as plain JSON.
    "json": r'\A\s*(?:\{\s*"|\[\s*["{])(?:(?!@|(?s:.*)"@\w+"\s*:)|(?s:.*)"conceptSet"\s*:)',
    "json-ld": r'\A\s*(?:\{\s*["}]|\[\s*["{\]])',
    "turtle": r'(?i:^[ \t]*@?(?:prefix\s+\S*:|base)\s*<)|^<\S+>(?:\s+a\s+<|[ \t]+<\S+>\s+[<"_\[])',
    "obo": r"^(?:format-version: |\[Term\]\s*$)",
}
_SUFFIXES = {
    **dict.fromkeys((".ttl", ".nt"), "turtle"),
    **dict.fromkeys((".rdf", ".owl", ".xml"), "xml"),
    ".obo": "obo",
}
_FORMS = "give the vocabulary as a list of names, a table, or a SKOS, OWL or OBO file"


def read_vocabulary(
    path: str, language: str, options: ReadOptions, doubts: dict[str, str] | None = None
) -> list[Concept]:
    """Read the concepts, each named in `language` if it has a name in it.

    What may have been misread is added to `doubts`, or else logged.
    """
    # With a format given, nothing looks for documents in the file.
    plain = ReadOptions(input_format="csv", encoding=options.encoding, **options.limits())
    settings, concepts = Settings(plain, "predict", doubts=doubts), list[Concept]()
    for number, source in enumerate(find_sources(path, settings)):
        if number or (source.reader and source.format != "csv"):
            raise DataError(f"{path}: holds several files; give the one that is the vocabulary")
        if source.format == "pdf":
            raise DataError(f"{path}: is PDF; {_FORMS}")
        concepts = _read(source, settings, language)
    if not concepts:
        raise DataError(f"{path}: holds no concepts; list the labels in it, one on each line")
    return concepts


def _read(source: Source, settings: Settings, language: str) -> list[Concept]:
    file = source.file
    form = "table" if file.workbook or source.reader else _form(file)
    if form == "other OWL":
        raise DataError(f"{file.name}: is OWL, but not as RDF; save it as Turtle or RDF/XML")
    if is_table := form in ("table", "json"):
        concepts = _merged(_table_concepts(source, form, settings, language))
        concepts = [concept for concept in concepts if not _is_owl_builtin(concept.id)]
    else:
        concepts = (
            _merged(read_obo(file)) if form == "obo" else read_rdf(file, form, settings, language)
        )
    _drop_external_links(file.name, concepts, only_uris=is_table)
    return concepts


def _table_concepts(source: Source, form: str, settings: Settings, language: str) -> list[Concept]:
    if form == "json":
        table = Frame(source.file.name, _json_records(source.file)).records_with_index(settings)
    elif source.reader and isinstance(content := source.reader(settings), Records):
        table = content
    else:
        return read_table(source.file, settings, language)
    return (
        concepts_in(table.columns, table.rows, settings, language)
        if table.columns and table.sample
        else []
    )


def _json_records(file: File) -> list[dict[str, Any]]:
    text = file.text().strip()
    if len(lines := re.split(r"(?<=\})[ \t\r]*+\n\s*+(?=\{)", text)) > 1:  # JSON Lines
        text = f"[{','.join(lines)}]"
    try:
        records = _as_rows(json.loads(text))
    except (ValueError, RecursionError):
        raise DataError(f"{file.name}: is not valid JSON") from None
    if not isinstance(records, list) or not all(map(_is_flat, records)):
        raise DataError(
            f"{file.name}: as JSON, a vocabulary is a list of names, an object from ids to names, "
            "or a list or object of objects with such keys as id, name and parent"
        )
    return records


def _as_rows(value: Any) -> Any:
    """Return the concepts of a JSON value as a list of objects, if it has a known layout."""
    value = names_as_records(value)
    if isinstance(value, dict):
        if all(map(_is_concept, value.values())):  # keyed by id
            value = [{"identifier" if "id" in row else "id": x} | row for x, row in value.items()]
        else:  # The concepts may be one key's value, beside a title or a version.
            lists: list[Any] = [x for x in value.values() if isinstance(x, list)]
            inner = [x for x in lists if any(map(_is_concept, x))]
            inner = inner or [x for x in value.values() if isinstance(x, dict)]
            return _as_rows(inner[0]) if len(inner) == 1 else value
    return list(map(_flattened, value)) if isinstance(value, list) else value


def _is_concept(value: Any) -> bool:
    return isinstance(value, dict) and any(is_heading(folded(key)) for key in value)


def _flattened(row: Any) -> Any:
    """Turn {"name": {"en": "Dogs"}} into {"name (en)": "Dogs"}."""
    if not isinstance(row, dict):
        return row
    inner = {key: value for key, value in row.items() if isinstance(value, dict)}
    flat = {f"{key} ({x})": text for key, texts in inner.items() for x, text in texts.items()}
    return {key: value for key, value in row.items() if key not in inner} | flat


def _is_flat(record: object) -> bool:
    if not isinstance(record, dict):
        return False
    items = (x for value in record.values() for x in (value if type(value) is list else [value]))
    return not any(isinstance(item, dict | list) for item in items)


def _form(file: File) -> str:
    start = file.preview()
    matching = (
        form for form, signature in _SIGNATURES.items() if re.search(signature, start, re.M)
    )
    form = "trig" if file.suffix == ".trig" else next(matching, _SUFFIXES.get(file.suffix, "table"))
    if form != "xml":  # XML declares its encoding.
        foreign.refuse_binary(file)
    if form == "table" and (markup := foreign.markup_in(file)):
        raise DataError(f"{file.name}: is {markup}; {_FORMS}")
    return form


def _is_owl_builtin(id: str) -> bool:
    """Return whether an id is one of OWL's built-in classes, which BioPortal lists too."""
    return id.endswith(("/owl#Thing", "/owl#DeprecatedClass", "/oboInOwl#ObsoleteClass"))


def _merged(concepts: Sequence[Concept]) -> list[Concept]:
    """Merge the rows of one concept. A database's export has a row for each parent."""
    first: dict[str, Concept] = {}
    for concept in concepts:
        if (earlier := first.setdefault(concept.id, concept)) is concept:
            continue
        if earlier.names != concept.names or earlier.is_deprecated != concept.is_deprecated:
            line = earlier.origin.rpartition(":")[2]
            raise DataError(
                f"{concept.origin}: the id {concept.id!r} is already on line {line}, with another "
                "name or status; give each concept a different id"
            )
        earlier.description = " ".join(tidy((earlier.description, concept.description)))
        for field in ("synonyms", "notations", "parents", "replacements"):
            setattr(earlier, field, tidy(getattr(earlier, field) + getattr(concept, field)))
    return list(first.values())


def _drop_external_links(name: str, concepts: Sequence[Concept], *, only_uris: bool) -> None:
    """Drop links to concepts outside an extract. In a table, only a URI can be such a link."""
    spellings = {text for c in concepts for text in (c.id, *c.notations, *c.former_ids)}

    def stays(link: str) -> bool:
        return link in spellings or (only_uris and not URI.fullmatch(link))

    missing: dict[str, None] = {}
    for concept in concepts:
        if not concept.is_deprecated:
            external = (p for p in concept.parents if not stays(p) and not _is_owl_builtin(p))
            missing |= dict.fromkeys(external)
        concept.parents = tuple(filter(stays, concept.parents))
        concept.replacements = tuple(filter(stays, concept.replacements))
    if missing:
        logger.warning(
            "%s: refers to %d parent concept(s) that it does not define, such as %r; the links to "
            "them are left out",
            *(name, len(missing), next(iter(missing))),
        )
