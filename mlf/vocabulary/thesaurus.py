"""Concepts with their links resolved and checked, and the spellings that lead to each."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from mlf.data.codes import Scheme, Step, last_step, lineage
from mlf.data.hierarchy import Hierarchy
from mlf.data.label_space import boolean_rows, look_up_forms, loosely
from mlf.errors import DataError, suggestion
from mlf.vocabulary.concept import Concept
from mlf.vocabulary.skos import local_name

Manner: TypeAlias = Callable[[Concept], Sequence[str]]

# The ways in which a file may spell a concept. Where two concepts share a spelling, the earlier
# way wins, and then the concept that has it in a later way too. Else it leads to neither.
MANNERS: tuple[Manner, ...] = (
    lambda concept: (concept.id,),
    lambda concept: concept.notations,
    lambda concept: (concept.name,) if concept.name else (),
    lambda concept: concept.translations,
    lambda concept: (local_name(concept.id),) if concept.id.startswith(("http", "urn:")) else (),
)
_AMBIGUOUS = -1


class Thesaurus:
    """N concepts, by number. Those of the vocabulary come first."""

    def __init__(self, concepts: Sequence[Concept], scheme: Scheme) -> None:
        _refuse_repeats(concepts)
        self.concepts, self.scheme = list(concepts), scheme
        self.spellings: dict[str, int] = {}
        self._rivals: dict[str, set[int]] = {}
        for manner in MANNERS:
            self._learn(manner)
        if scheme != "none":
            self._learn(lambda concept: [step.standard for step in self._lineage(concept)[-1:]])
        self._learn(lambda c: [loosely(text) for text in (c.name, *c.translations) if text])
        self._learn(lambda c: [loosely(text) for text in (c.id, *c.notations)])

    def find(self, label: str) -> int | None:
        for text in look_up_forms(label, self.scheme):
            if text in self.spellings:
                return None if self.spellings[text] == _AMBIGUOUS else self.spellings[text]
        return None

    def keep(self, label: str) -> None:
        """Make a concept of a label that the vocabulary lacks, unless its code has one already."""
        steps = lineage(label, self.scheme)
        if not steps or self.spellings.get(steps[-1].standard, _AMBIGUOUS) == _AMBIGUOUS:
            self._add(label)

    def give_names(self, names: Mapping[str, str]) -> None:
        """Let each name lead to its code's concept, and name it if it has no name."""
        for code, name in names.items():
            if (number := self.find(code)) is not None:
                self.spellings.setdefault(name, number)
                if not self.concepts[number].name:
                    self.concepts[number] = replace(self.concepts[number], name=name)

    def hierarchy(self) -> Hierarchy:
        """Link each concept to its parents, adding the classes that codes and paths imply."""
        parents: list[list[int]] = []
        for concept in self.concepts:  # which grows meanwhile
            stated = [self._linked(concept, parent) for parent in concept.parents]
            parents.append(stated or [self._class(s) for s in self._lineage(concept)[-2:-1]])
        hierarchy = Hierarchy(boolean_rows(parents, len(parents)))
        if cycle := [self.concepts[number] for number in hierarchy.cycle()]:
            origin = next(concept.origin for concept in cycle if concept.origin)
            shown = [concept.id for concept in cycle[:10]] + ["..."] * (len(cycle) > 10)
            chain = " < ".join([*shown, cycle[0].id])
            raise DataError(f"{origin}: {cycle[0].id!r} is its own ancestor: {chain}")
        return hierarchy

    def successors(self, number: int) -> list[int]:
        """Return the concepts in use that a concept leads to: itself, unless it is deprecated."""
        seen, waiting = {number}, [number]
        for each in waiting:
            concept = self.concepts[each]
            if concept.is_deprecated:
                new = {self.spellings[id] for id in concept.replacements} - seen
                seen |= new
                waiting += sorted(new)
        return [each for each in waiting if not self.concepts[each].is_deprecated]

    def _add(self, label: str) -> int:
        steps = lineage(label, self.scheme)
        name = last_step(label) if self.scheme == "path" and len(steps) > 1 else ""
        self.spellings[label] = number = len(self.concepts)
        self.concepts.append(Concept(label, name=name))
        if steps:
            self.spellings.setdefault(steps[-1].standard, number)
        return number

    def _learn(self, spell: Callable[[Concept], Iterable[str]]) -> None:
        owners: dict[str, set[int]] = defaultdict(set)
        for number, concept in enumerate(self.concepts):
            for text in spell(concept):
                if text not in self.spellings or number in self._rivals.get(text, ()):
                    owners[text].add(number)
        for text, numbers in owners.items():
            if len(numbers) > 1:  # A deprecated concept often leaves its name to its replacement.
                numbers = {n for n in numbers if not self.concepts[n].is_deprecated} or numbers
            self._rivals.pop(text, None)
            if len(numbers) > 1:
                self._rivals[text] = numbers
            self.spellings[text] = _AMBIGUOUS if len(numbers) > 1 else min(numbers)

    def _lineage(self, concept: Concept) -> list[Step]:
        if self.scheme == "none":
            return []
        codes = (concept.id,) if self.scheme == "path" else (*concept.notations, concept.id)
        return next(filter(None, (lineage(code, self.scheme) for code in codes)), [])

    def _class(self, step: Step) -> int:
        if self.spellings.get(step.standard, _AMBIGUOUS) == _AMBIGUOUS:
            self.spellings[step.standard] = self._add(step.typed)
        return self.spellings[step.standard]

    def _linked(self, concept: Concept, parent: str) -> int:
        if (number := self.find(parent)) is not None:
            return number
        if loosely(parent) in self._rivals:
            raise DataError(f"{concept.origin}: several concepts are called {parent!r}; give an id")
        hint = suggestion(parent, (each.id for each in self.concepts if each is not concept))
        if any(mark in parent for mark in ",;"):
            hint = "; put | between several parents"
        raise DataError(
            f"{concept.origin}: the parent {parent!r} of {concept.id!r} is not in the vocabulary"
            + hint
        )


def _refuse_repeats(concepts: Sequence[Concept]) -> None:
    first: dict[str, Concept] = {}
    for concept in concepts:
        if (earlier := first.setdefault(concept.id, concept)) is not concept:
            line = earlier.origin.rpartition(":")[2]
            raise DataError(f"{concept.origin}: the id {concept.id!r} is already on line {line}")
