"""The concepts of a SKOS thesaurus, or the classes of an OWL ontology."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from sys import intern
from typing import Any, NamedTuple

from mlf.errors import DataError
from mlf.io.settings import Settings
from mlf.io.streams import File
from mlf.io.vocabulary.concept import Concept, in_first_language, local_name, preferred_first, tidy
from mlf.io.vocabulary.options import AS_IT_IS
from mlf.io.vocabulary.triples import BASE, parse

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_OWL = "http://www.w3.org/2002/07/owl#"
_TERMS = "http://purl.org/dc/terms/"
_OBO = "http://purl.obolibrary.org/obo/"
_IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
# The properties that are read, by their role.
_PROPERTIES = {
    "type": ["http://www.w3.org/1999/02/22-rdf-syntax-ns#type"],
    "name": [_SKOS + "prefLabel", _SKOS_XL + "prefLabel"],
    "label": [_RDFS + "label", _TERMS + "title"],
    "synonym": [
        *(space + name for space in (_SKOS, _SKOS_XL) for name in ("altLabel", "hiddenLabel")),
        *(f"{_IN_OWL}has{scope}Synonym" for scope in ("Exact", "Narrow", "Related")),
    ],
    "form": [_SKOS_XL + "literalForm"],
    "definition": [_SKOS + "definition", _OBO + "IAO_0000115", _IN_OWL + "hasDefinition"],
    "note": [_SKOS + "scopeNote"],
    "comment": [_RDFS + "comment", _TERMS + "description"],
    "notation": [_SKOS + "notation", _IN_OWL + "id"],
    "former id": [_IN_OWL + "hasAlternativeId"],
    "scheme": [_SKOS + "inScheme", _SKOS + "topConceptOf"],
    "broader": [_SKOS + "broader"],
    "narrower": [_SKOS + "narrower"],
    "superclass": [_RDFS + "subClassOf"],
    "deprecated": [_OWL + "deprecated"],
    "replacement": [_TERMS + "isReplacedBy", _OBO + "IAO_0100001", _IN_OWL + "replacedBy"],
    "replaces": [_TERMS + "replaces"],
}
_ROLE_OF = {uri: role for role, uris in _PROPERTIES.items() for uri in uris}
_INVERSES = {"narrower": "broader", "replaces": "replacement"}
_NOT_CONCEPTS = {_SKOS + kind for kind in ("ConceptScheme", "Collection", "OrderedCollection")}
_NOT_CONCEPTS |= {_OWL + x for x in ("Ontology", "ObjectProperty", "AnnotationProperty")}
_CLASSES = {_OWL + "Class", _RDFS + "Class", _OWL + "DeprecatedClass"}
# The classes in which ontologies are written, and those that have no URI.
_BUILTIN_PREFIXES = "http://www.w3.org/", _IN_OWL, "_:"
_SUBJECT = re.compile(r"""^<?([^\s<>]+)>?(?:\s|$)|(?:about|:ID|"@id")[=:] ?["']([^"']*)""")
_BETWEEN_WORDS = re.compile("_|(?<=[a-z])(?=[A-Z])")


class _Value(NamedTuple):
    text: str
    # None for a link.
    language: str | None


def read_rdf(file: File, syntax: str, settings: Settings, language: str) -> list[Concept]:
    graph = _Graph(language)
    lines = _subject_lines(parse(file, syntax, settings, graph.add))
    if not (concepts := graph.concepts()):
        raise DataError(f"{file.name}: holds no SKOS concept and no OWL class")
    for concept in concepts:
        line = lines.get(concept.id) or lines.get(local_name(concept.id))
        concept.origin = f"{file.name}:{line}" if line else file.name
    if not any(concept.names for concept in concepts):
        problem = "no concept has a skos:prefLabel or an rdfs:label"
        settings.doubt(
            concepts[0].origin, problem, {"each concept": "one of the two as its name", **AS_IT_IS}
        )
    return concepts


class _Graph:
    """The values of each subject's properties."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.values: dict[str, dict[str, list[_Value]]] = defaultdict(dict)
        self.uris: set[str] = set()

    def add(self, subject: Any, predicate: Any, value: Any) -> None:
        if role := _ROLE_OF.get(str(predicate)):
            is_text = hasattr(value, "language")
            stored = (
                _Value(_text(value), value.language or "") if is_text else _Value(_uri(value), None)
            )
            self.values[_uri(subject)].setdefault(role, []).append(stored)

    def concepts(self) -> list[Concept]:
        """Return the SKOS concepts or the OWL classes, whichever are more."""
        concepts, classes = (
            set(filter(x, self.values)) for x in (self._is_concept, self._is_class)
        )
        classes -= {kind for uri in concepts for kind in self._links(uri, "type")}
        self.uris = concepts if len(concepts - classes) >= len(classes - concepts) else classes
        for subject, properties in self.values.items():
            for role, inverse in _INVERSES.items():
                for value in properties.get(role, ()):
                    if value.text in self.uris:
                        self.values[value.text].setdefault(inverse, []).append(
                            _Value(subject, None)
                        )
        return [self._concept(uri, is_class=uri in classes) for uri in sorted(self.uris)]

    def _concept(self, uri: str, is_class: bool) -> Concept:
        notations = tidy(self._links(uri, "notation"))

        def labels(role: str) -> tuple[tuple[str, str], ...]:
            return tuple((tag, _without(notations, text)) for tag, text in self._texts(uri, role))

        names = labels("name") or labels("label")
        if is_class and not names and not re.search(r"\d{3}", local_name(uri)):
            names = (("", _BETWEEN_WORDS.sub(" ", local_name(uri))),)
        descriptions = self._texts(uri, "definition", "note") or self._texts(uri, "comment")
        parents = self._links(uri, "broader")
        parents += [parent for parent in self._links(uri, "superclass") if parent != uri]
        replacements = self._links(uri, "replacement")
        flags = [flag.lower() for flag in self._links(uri, "deprecated")]
        flags += ["true"] if _OWL + "DeprecatedClass" in self._links(uri, "type") else []
        return Concept(
            uri,
            names=names,
            synonyms=tidy(text for _, text in labels("synonym")),
            description=in_first_language(descriptions),
            notations=notations,
            former_ids=tuple(self._links(uri, "former id")),
            parents=tuple(parent for parent in parents if self._is_parent(parent, uri)),
            replacements=tuple(replacements),
            is_deprecated=bool({"true", "1"}.intersection(flags) or (replacements and not flags)),
        )

    def _is_concept(self, uri: str) -> bool:
        """Return whether a subject is a concept, by its type or else by its properties."""
        properties, types = self.values[uri], set(self._links(uri, "type"))
        if _SKOS + "Concept" in types:
            return True
        is_linked = any(sign in properties for sign in ("broader", "narrower", "scheme"))
        is_alone = "name" in properties and (not types or "deprecated" in properties)
        is_named = "name" in properties or "label" in properties
        is_implied = (is_named and is_linked) or is_alone or "replacement" in properties
        return is_implied and not types & _NOT_CONCEPTS

    def _is_class(self, uri: str) -> bool:
        above = self._links(uri, "superclass")
        is_class = above or _CLASSES.intersection(self._links(uri, "type"))
        return (
            bool(is_class)
            and not uri.startswith(_BUILTIN_PREFIXES)
            and _SKOS + "Concept" not in above
        )

    def _is_parent(self, parent: str, child: str) -> bool:
        """Return whether a link leads to a parent, and not to a scheme or another vocabulary."""
        if parent in self.uris:
            return True
        namespaces = {uri.removesuffix(local_name(uri)) for uri in (parent, child)}
        return len(namespaces) == 1 and "type" not in self.values.get(parent, ())

    def _links(self, uri: str, role: str) -> list[str]:
        return sorted({value.text for value in self.values[uri].get(role, ())})

    def _texts(self, uri: str, *role: str) -> tuple[tuple[str, str], ...]:
        texts = []
        for stored in (self.values[uri].get(each, ()) for each in role):
            # A link leads to a label of SKOS-XL, or else to nothing that is read.
            links = (value.text for value in stored if value.language is None)
            forms = (self.values.get(link, {}).get("form", ()) for link in links)
            texts += sorted(
                (x.text, x.language) for x in chain(stored, *forms) if x.language is not None
            )
        return preferred_first([(tag, text) for text, tag in texts], self.language)


def _subject_lines(text: str) -> dict[str, int]:
    """Find where subjects are described, by URI and by local name: rdflib keeps no lines."""
    lines: dict[str, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if found := _SUBJECT.search(line):
            subject = found[1] or found[2]
            lines.setdefault(subject, number)
            lines.setdefault(local_name(subject), number)
    return lines


def _without(notations: Sequence[str], label: str) -> str:
    """Remove a notation from the end of a label, as in "Alphabets (00.1)"."""
    for notation in notations:
        label = label.removesuffix(f" ({notation})")
    return label


def _uri(node: Any) -> str:
    return intern(f"_:{node}" if type(node).__name__ == "BNode" else _text(node).removeprefix(BASE))


def _text(node: Any) -> str:
    """Return a node's text, joining the surrogate pairs that rdflib leaves apart."""
    return str(node).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
