"""A vocabulary file of any form to its concepts."""

import json
import logging
import re
from collections.abc import Sequence
from dataclasses import asdict

from mlf.data.label_space import URI
from mlf.errors import DataError
from mlf.readers import foreign
from mlf.readers.context import ReadContext
from mlf.readers.files.streams import File
from mlf.readers.memory import as_csv_file, names_as_records
from mlf.readers.options import ReadOptions
from mlf.readers.sources import find_files
from mlf.vocabulary.concept import Concept, tidy
from mlf.vocabulary.obo import read_obo
from mlf.vocabulary.rdf import read_rdf
from mlf.vocabulary.table import read_table

logger = logging.getLogger(__name__)

# Tried in order. Annif's TSV has <URI> too, but then a name.
_SIGNATURES = {
    "other OWL": r"\A(?:\s|#.*\n)*+(?:Prefix|Ontology)(?:\(|: )|<Ontology\s[^>]*ontologyIRI",
    "xml": r"\A\s*<(?:\?xml|!DOCTYPE|!--|[\w:.-]+\s[^>]*xmlns)",
    # JSON-LD has a keyword, such as "@id".
    "json": r'\A\s*(?:\{\s*"|\[\s*["{])(?!@|(?s:.*)"@\w+"\s*:)',
    "json-ld": r'\A\s*(?:\{\s*["}]|\[\s*["{\]])',
    "turtle": r'(?i:^[ \t]*@?(?:prefix\s+\S*:|base)\s*<)|^<\S+>(?:\s+a\s+<|[ \t]+<\S+>\s+[<"_\[])',
    "obo": r"^(?:format-version: |\[Term\]\s*$)",
}
_SUFFIXES = {
    **dict.fromkeys((".ttl", ".nt"), "turtle"),
    **dict.fromkeys((".rdf", ".owl", ".xml"), "xml"),
    ".obo": "obo",
}
_FORMS = "a vocabulary is a list, a table, SKOS, OWL or OBO"


def read_vocabulary(path: str, language: str, options: ReadOptions) -> list[Concept]:
    """Read the concepts, each named in `language` if it has a name in it."""
    limits = {key: value for key, value in asdict(options).items() if key.startswith("max_")}
    # With a format given, nothing looks for documents in the file.
    plain = ReadOptions(input_format="csv", encoding=options.encoding, **limits)
    context, concepts = ReadContext(plain, "predict"), list[Concept]()
    for number, found in enumerate(find_files(path, context)):
        if number or found.documents:
            raise DataError(f"{path}: holds several files; give the one that is the vocabulary")
        if found.format == "pdf":
            raise DataError(f"{path}: is PDF; {_FORMS}")
        concepts = _read(found.file, context, language)
    if not concepts:
        raise DataError(f"{path}: holds no concepts")
    return concepts


def _read(file: File, context: ReadContext, language: str) -> list[Concept]:
    form = "table" if file.workbook else _form(file)
    if form == "other OWL":
        raise DataError(f"{file.name}: is OWL, but not as RDF; save it as Turtle or RDF/XML")
    if form == "json":
        file, form = _json_as_table(file), "table"
    if form == "table":
        concepts = [c for c in _merged(read_table(file, context, language)) if not _is_owls(c.id)]
    else:
        concepts = _merged(read_obo(file)) if form == "obo" else read_rdf(file, form, language)
    _cut_outward_links(file.name, concepts, only_uris=form == "table")
    return concepts


def _json_as_table(file: File) -> File:
    text = file.text().strip()
    if len(lines := re.split(r"(?<=\})[ \t\r]*+\n\s*+(?=\{)", text)) > 1:  # JSON Lines
        text = f"[{','.join(lines)}]"
    try:
        records = names_as_records(json.loads(text))
    except (ValueError, RecursionError):
        raise DataError(f"{file.name}: is not valid JSON") from None
    if not isinstance(records, list) or not all(map(_is_flat, records)):
        raise DataError(
            f"{file.name}: as JSON, a vocabulary is a list of names, an object from ids to names, "
            "or a list of objects with such keys as id, name and parent"
        )
    return as_csv_file(file.name, records, file.budget)


def _is_flat(record: object) -> bool:
    if not isinstance(record, dict):
        return False
    items = (x for value in record.values() for x in (value if type(value) is list else [value]))
    return not any(isinstance(item, dict | list) for item in items)


def _form(file: File) -> str:
    start = file.preview()
    told = (form for form, signature in _SIGNATURES.items() if re.search(signature, start, re.M))
    form = "trig" if file.suffix == ".trig" else next(told, _SUFFIXES.get(file.suffix, "table"))
    if form != "xml":  # That declares its own encoding.
        foreign.refuse_binary(file)
    if form == "table" and (markup := foreign.markup_in(file)):
        raise DataError(f"{file.name}: is {markup}; {_FORMS}")
    return form


def _is_owls(id: str) -> bool:
    """BioPortal lists OWL's own classes, such as the root of everything."""
    return id.endswith(("/owl#Thing", "/owl#DeprecatedClass", "/oboInOwl#ObsoleteClass"))


def _merged(concepts: Sequence[Concept]) -> list[Concept]:
    """A concept may come again, as it does for each of its parents in a database's export."""
    first: dict[str, Concept] = {}
    for concept in concepts:
        if (earlier := first.setdefault(concept.id, concept)) is concept:
            continue
        if earlier.names != concept.names or earlier.is_deprecated != concept.is_deprecated:
            line = earlier.origin.rpartition(":")[2]
            raise DataError(f"{concept.origin}: the id {concept.id!r} is already on line {line}")
        earlier.description = " ".join(tidy((earlier.description, concept.description)))
        for field in ("synonyms", "notations", "parents", "replacements"):
            setattr(earlier, field, tidy(getattr(earlier, field) + getattr(concept, field)))
    return list(first.values())


def _cut_outward_links(name: str, concepts: Sequence[Concept], *, only_uris: bool) -> None:
    """Part of a larger vocabulary links to the rest. In a table, only a URI can be such a link."""
    own = {text for c in concepts for text in (c.id, *c.notations, *c.former_ids)}

    def stays(link: str) -> bool:
        return link in own or (only_uris and not URI.fullmatch(link))

    missing: dict[str, None] = {}
    for concept in concepts:
        if not concept.is_deprecated:
            outward = (p for p in concept.parents if not stays(p) and not _is_owls(p))
            missing |= dict.fromkeys(outward)
        concept.parents = tuple(filter(stays, concept.parents))
        concept.replacements = tuple(filter(stays, concept.replacements))
    if missing:
        logger.warning(
            "%s: lacks %d parent(s) of its concepts, such as %r; those links are left out",
            *(name, len(missing), next(iter(missing))),
        )
