"""Ontologies in OBO's flat format. No import in one is followed."""

import re
from collections.abc import Iterator
from typing import Any

from mlf.errors import DataError, MissingExtraError
from mlf.io.streams import File
from mlf.io.vocabulary.concept import Concept, tidy

_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"?\s*(\w*)')
_PREFIXED = re.compile(r"([A-Za-z_]+):(\w+)")
_SYNONYM_TAGS = "synonym", "exact_synonym", "narrow_synonym", "related_synonym"


def read_obo(file: File) -> list[Concept]:
    try:
        from obonet.read import get_sections
    except ImportError:
        raise MissingExtraError("A vocabulary in OBO", "obo") from None
    starts: list[int] = []

    def lines() -> Iterator[str]:
        """Yield the lines with a blank one only before a stanza, as obonet needs them."""
        yield "remark: a header, which it would miss\n"
        for number, line in enumerate(map(str.strip, file.lines()), 1):
            if line.startswith("[Term]"):
                starts.append(number)
            if line.startswith(("[Term]", "[Typedef]", "[Instance]")):
                yield from ("\n", line)
            elif ":" in line[1:] or line.startswith("!"):
                yield line
            elif line:
                raise DataError(
                    f"{file.name}:{number}: is not valid OBO; each line must be a heading such as "
                    "[Term], or 'tag: value'"
                )

    terms = get_sections(lines())[1]
    return [_concept(term, f"{file.name}:{n}") for term, n in zip(terms, starts, strict=True)]


def _concept(term: dict[str, Any], origin: str) -> Concept:
    if not (id := term.get("id")):
        raise DataError(f"{origin}: this term has no id; add an 'id:' line")
    synonyms = (_QUOTED.match(text) for tag in _SYNONYM_TAGS for text in term.get(tag, ()))
    definition = _QUOTED.match(term.get("def", ""))
    prefixed = _PREFIXED.fullmatch(id)
    return Concept(
        id,
        origin,
        names=tuple(("", name) for name in tidy([_unescaped(term.get("name", ""))])),
        synonyms=tidy(_unescaped(found[1]) for found in synonyms if found and found[2] != "BROAD"),
        description=_unescaped(definition[1]) if definition else "",
        notations=(prefixed.expand(r"http://purl.obolibrary.org/obo/\1_\2"),) if prefixed else (),
        former_ids=tuple(term.get("alt_id", ())),
        parents=tuple(parent.split()[0] for parent in term.get("is_a", ()) if parent),
        replacements=tuple(term.get("replaced_by", ())),
        is_deprecated=term.get("is_obsolete") == "true",
    )


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: " " if found[1] in "ntW" else found[1], text)
