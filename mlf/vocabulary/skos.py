"""SKOS in Turtle or RDF/XML. Only the file is read: no link or import in it is followed."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any, Literal

from mlf.errors import DataError, MissingExtraError
from mlf.readers.files.streams import File
from mlf.vocabulary.concept import Concept, in_first_language, preferred_first, tidy

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_DEPRECATED = "http://www.w3.org/2002/07/owl#deprecated"
_TERMS = "http://purl.org/dc/terms/"
_INVERSES = {_SKOS + "narrower": _SKOS + "broader", _TERMS + "replaces": _TERMS + "isReplacedBy"}
_NOT_CONCEPTS = {_SKOS + kind for kind in ("ConceptScheme", "Collection", "OrderedCollection")}
# Relative URIs would otherwise depend on the folder in which mlf runs.
_BASE = "file:///"
_SUBJECT = re.compile(r"""^<?([^\s<>]+)>?(?:\s|$)|(?:about|:ID)=["']([^"']*)""")


def read_skos(file: File, syntax: Literal["turtle", "xml"], language: str) -> list[Concept]:
    content = file.in_memory().getvalue()
    graph = _Graph(_triples(file.name, content, syntax), language)
    lines = _subject_lines(content)
    concepts = [graph.concept(uri) for uri in graph.concepts]
    for concept in concepts:
        line = lines.get(concept.id) or lines.get(local_name(concept.id))
        concept.origin = f"{file.name}:{line}" if line else file.name
    return concepts


def local_name(uri: str) -> str:
    """Return what follows a URI's namespace."""
    return uri[max(map(uri.rfind, "/#:")) + 1 :]


class _Graph:
    """The values of each subject's properties."""

    def __init__(self, triples: Any, language: str) -> None:
        self.language = language
        self.values: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for subject, predicate, value in triples:
            self.values[_uri(subject)][str(predicate)].append(value)
        self.concepts = dict.fromkeys(sorted(filter(self._is_concept, self.values)))
        for subject, properties in list(self.values.items()):
            for predicate, inverse in _INVERSES.items():
                for value in properties.get(predicate, ()):
                    if _uri(value) in self.concepts:
                        self.values[_uri(value)][inverse].append(subject)

    def concept(self, uri: str) -> Concept:
        notations = tidy(sorted(map(str, self.values[uri][_SKOS + "notation"])))

        def labels(*properties: str) -> tuple[tuple[str, str], ...]:
            texts = self._texts(uri, *properties)
            return tuple((tag, _without_notation(text, notations)) for tag, text in texts)

        replacements = self._links(uri, _TERMS + "isReplacedBy")
        flags = [str(flag).lower() for flag in self.values[uri][_DEPRECATED]]
        return Concept(
            uri,
            names=labels("prefLabel"),
            synonyms=tidy(text for _, text in labels("altLabel", "hiddenLabel")),
            description=in_first_language(self._texts(uri, "definition", "scopeNote")),
            notations=notations,
            parents=tuple(p for p in self._links(uri, _SKOS + "broader") if self._is_own(p, uri)),
            replacements=tuple(other for other in replacements if other in self.concepts),
            is_deprecated=bool({"true", "1"}.intersection(flags) or (replacements and not flags)),
        )

    def _is_concept(self, uri: str) -> bool:
        """A concept may have a type of the vocabulary's own, or none; then its links tell."""
        properties = self.values[uri]
        types = set(map(str, properties.get(_TYPE, ())))
        if _SKOS + "Concept" in types:
            return True
        signs = (_SKOS + "broader", _SKOS + "narrower", _SKOS + "inScheme", _DEPRECATED)
        is_named = _SKOS + "prefLabel" in properties and not types & _NOT_CONCEPTS
        is_linked = not types or any(sign in properties for sign in signs)
        return (is_named and is_linked) or _TERMS + "isReplacedBy" in properties

    def _is_own(self, parent: str, child: str) -> bool:
        """Tell a parent, be it missing, from a link to a scheme or to another vocabulary."""
        if parent in self.concepts:
            return True
        namespaces = {uri.removesuffix(local_name(uri)) for uri in (parent, child)}
        return len(namespaces) == 1 and _TYPE not in self.values.get(parent, ())

    def _links(self, uri: str, predicate: str) -> list[str]:
        return sorted(set(map(_uri, self.values[uri][predicate])))

    def _texts(self, uri: str, *properties: str) -> tuple[tuple[str, str], ...]:
        texts = []
        for name in properties:
            labels = self._links(uri, _SKOS_XL + name)
            forms = (self.values[label][_SKOS_XL + "literalForm"] for label in labels)
            for text in sorted(chain(self.values[uri][_SKOS + name], *forms), key=str):
                if hasattr(text, "language"):  # A note may also be a link.
                    texts.append((text.language or "", str(text)))
        return preferred_first(texts, self.language)


def _triples(name: str, content: bytes, syntax: str) -> Any:
    try:
        import rdflib
    except ImportError:
        raise MissingExtraError("A vocabulary in SKOS", "skos") from None
    # It logs a traceback for each malformed date, and no date is used here.
    logging.getLogger("rdflib.term").setLevel(logging.ERROR)
    try:
        return rdflib.Graph("SimpleMemory").parse(data=content, format=syntax, publicID=_BASE)
    except Exception as error:  # rdflib has no family of errors.
        cause = " ".join(str(error).split())
        line = re.search(r"at line (\d+)|:(\d+):\d+:", cause)
        why = re.search(r"Bad syntax \((.*?)\) at \^|:\d+:\d+: (.*)", cause)
        origin = f"{name}:{line[1] or line[2]}" if line else name
        language = "Turtle" if syntax == "turtle" else "RDF/XML"
        cause = why[1] or why[2] if why else cause[:100]
        raise DataError(f"{origin}: is not valid {language} ({cause})") from None


def _subject_lines(content: bytes) -> dict[str, int]:
    """Find where subjects are described, by URI and by local name: rdflib keeps no lines."""
    lines: dict[str, int] = {}
    for number, line in enumerate(content.decode(errors="replace").split("\n"), 1):
        if found := _SUBJECT.search(line):
            subject = found[1] or found[2]
            lines.setdefault(subject, number)
            lines.setdefault(local_name(subject), number)
    return lines


def _without_notation(label: str, notations: Sequence[str]) -> str:
    """Classifications often repeat the notation in a label: "Alphabets (00.1)"."""
    for notation in notations:
        label = label.removesuffix(f" ({notation})")
    return label


def _uri(node: Any) -> str:
    return str(node).removeprefix(_BASE)
