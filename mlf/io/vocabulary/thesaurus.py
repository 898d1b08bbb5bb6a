"""Concepts to a space with a label for each, in their order, and with their links checked."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeAlias

import numpy as np
from scipy.sparse import vstack

from mlf.data.codes import Scheme, Step, lineage
from mlf.data.hierarchy import MAX_LEVELS
from mlf.data.label_space import URI, LabelSpace, Meaning, Spellings, boolean_rows, column
from mlf.errors import DataError, suggestion
from mlf.io.labels.separators import PATH_SEPARATOR
from mlf.io.vocabulary.concept import Concept, local_name

Speller: TypeAlias = Callable[[Concept], Sequence[str]]

# The ways in which a file may spell a concept. Where two concepts share a spelling, the earlier
# way wins, and then the concept that has it in a later way too. Else they are rivals.
SPELLERS: tuple[Speller, ...] = (
    lambda concept: (concept.id,),
    lambda concept: concept.notations,
    lambda concept: (PATH_SEPARATOR.join(concept.path),) if concept.path else (),
    lambda concept: (concept.name,) if concept.name else (),
    lambda concept: concept.translations,
    lambda concept: (local_name(concept.id),) if concept.id.startswith(("http", "urn:")) else (),
    lambda concept: concept.former_ids,
)


def unlinked(concepts: Sequence[Concept], scheme: Scheme) -> LabelSpace:
    ids = tuple(concept.id for concept in concepts)
    owners = _owners(concepts, scheme)
    texts = tuple(text for text, numbers in owners.items() for _ in numbers)
    meant = boolean_rows([(n,) for numbers in owners.values() for n in numbers], len(ids))
    return LabelSpace(
        ids,
        column([concept.name for concept in concepts]),
        column(list(map(_synonyms, concepts))),
        column([concept.description for concept in concepts]),
        spellings=Spellings(texts, meant, np.ones(len(texts), bool)),
        scheme=scheme,
        uris=tuple(map(_uri, concepts)),
        notations=column(list(map(_notation, concepts))),
        translations=column(list(map(_translations, concepts))),
    )


def _owners(concepts: Sequence[Concept], scheme: Scheme) -> dict[str, list[int]]:
    """Return the concepts that have each spelling, but for the ids."""

    def as_code(concept: Concept) -> list[str]:
        return [step.standard for step in _lineage(concept, scheme)[-1:]]

    ids, owners = {concept.id for concept in concepts}, dict[str, list[int]]()
    for spell in (*SPELLERS[1:], as_code):
        claims = defaultdict(set)
        for number, concept in enumerate(concepts):
            for text in spell(concept):
                if text not in ids and (text not in owners or number in owners[text]):
                    claims[text].add(number)
        for text, numbers in claims.items():
            # A deprecated concept often leaves its name to its replacement.
            owners[text] = sorted([n for n in numbers if not concepts[n].is_deprecated] or numbers)
    return owners


def with_names(space: LabelSpace, names: Mapping[str, str]) -> LabelSpace:
    """Let each name lead to its code's concept, and name it if it has no name."""
    if not names:
        return space
    shown, spelt = list(space.names or ("",) * len(space)), dict[str, Meaning]()
    taken = set(space.spellings.texts if space.spellings else ())
    for code, name in names.items():
        if found := space.find(code):
            shown[found.labels[0]] = shown[found.labels[0]] or name
            if name not in taken:
                spelt.setdefault(name, found)
    return replace(space, names=column(shown)).also_spelt(spelt.items())


def linked(space: LabelSpace, concepts: Sequence[Concept], labels: Sequence[str]) -> LabelSpace:
    """Add `labels`, the classes that codes and paths imply, and each concept's parents."""
    implied = [
        [] if concept.parents else [s.typed for s in _lineage(concept, space.scheme)[-2:-1]]
        for concept in concepts
    ]
    space = space.including([*labels, *(parent for codes in implied for parent in codes)])
    parents = [
        [linked_to(space, concept, "parent", parent) for parent in concept.parents or codes]
        for concept, codes in zip(concepts, implied, strict=True)
    ]
    rows = boolean_rows(parents, len(space)), space.hierarchy.parents[len(concepts) :]
    space = replace(space, parents=vstack(rows, "csr"))
    for level in islice(space.hierarchy.levels(), MAX_LEVELS, MAX_LEVELS + 1):
        origin = f"{concepts[level[0]].origin}: " if level[0] < len(concepts) else ""
        raise DataError(
            f"{origin}{space.ids[level[0]]!r} is more than {MAX_LEVELS} levels deep; check its "
            "parents"
        )
    if cycle := space.hierarchy.cycle():
        shown = [space.ids[n] for n in cycle[:10]] + (["..."] if len(cycle) > 10 else [])
        raise DataError(
            f"{concepts[min(cycle)].origin}: {shown[0]!r} is its own ancestor; remove one of these "
            "links to a parent: " + " < ".join([*shown, shown[0]])
        )
    return space


def _synonyms(concept: Concept) -> str:
    if not (others := (*concept.synonyms, *concept.translations)):
        return ""
    return "\n".join(text for text in dict.fromkeys(others) if text != concept.name)


def _uri(concept: Concept) -> str:
    codes = concept.notations and (concept.id, *concept.notations)
    return next(filter(URI.fullmatch, codes), concept.id)


def _notation(concept: Concept) -> str:
    if not concept.notations:
        return ""
    return next((code for code in (*concept.notations, concept.id) if code != _uri(concept)), "")


def _translations(concept: Concept) -> str:
    if not (first := {tag: name for tag, name in reversed(concept.names) if tag}):
        return ""
    return "\n".join(f"{tag}\t{name}" for tag, name in sorted(first.items()))


def _lineage(concept: Concept, scheme: Scheme) -> list[Step]:
    if scheme == "none":
        return []
    codes = (concept.id,) if scheme == "path" else (*concept.notations, concept.id)
    return next(filter(None, (lineage(code, scheme) for code in codes)), [])


def linked_to(space: LabelSpace, concept: Concept, role: str, other: str) -> int:
    """Return the label that a concept gives as its parent or its replacement."""
    if found := space.find(other):
        return found.labels[0]
    if found.rivals:
        raise DataError(
            f"{concept.origin}: several concepts are called {other!r}; write the id of the one "
            "that you mean"
        )
    hint = suggestion(other, (id for id in space.ids if id != concept.id))
    if any(mark in other for mark in ",;"):
        hint = f"; put | between several {role}s"
    raise DataError(
        f"{concept.origin}: the {role} {other!r} of {concept.id!r} is not in the vocabulary{hint}"
    )
