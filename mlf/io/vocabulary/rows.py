"""The rows of a vocabulary's table to concepts, once its columns have names."""

import logging
import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from mlf.data.codes import is_path, path_steps
from mlf.data.label_space import URI, loosely, unbracketed
from mlf.errors import DataError
from mlf.io.columns import Columns, folded
from mlf.io.flags import MISSING, as_flag
from mlf.io.labels.notation import cell_value
from mlf.io.labels.separators import PATH_SEPARATOR
from mlf.io.settings import Settings
from mlf.io.values import cell_text
from mlf.io.vocabulary.concept import Concept, in_first_language, preferred_first, tidy
from mlf.io.vocabulary.headings import roles_of

logger = logging.getLogger(__name__)

# A data frame turns the parent 07 into 7.0 where some rows have none.
_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:[.,]0+)?")
# A column may give the date on which a concept was deprecated.
_YEAR = re.compile(r"\b(?:19|20)\d\d\b|^\d\d?[./-]\d\d?[./-]\d\d$")
# What databases and programs write for a top concept's parent.
_NO_PARENT = MISSING | {"0", "-1", "-1.0", "-", "none", "root", "\\n", "owl:thing"}


def concepts_in(
    columns: Columns,
    rows: Iterable[tuple[int, list[Any]]],
    settings: Settings,
    language: str,
    *,
    is_annif: bool = False,
) -> list[Concept]:
    reader = _Reader(columns, language, is_annif)
    filled = [row for row in rows if any(cell != "" for cell in row[1])]
    concepts = [reader.concept(f"{columns.origin}:{line}", cells) for line, cells in filled]
    if not reader.roles["parents"] and not any(concept.path for concept in concepts):
        _take_names_as_paths(concepts)
    for concept in concepts:
        if concept.path and not concept.names:
            concept.names = (("", concept.path[-1]),)
        concept.id = concept.id or PATH_SEPARATOR.join(concept.path) or _bare(concept.name)
    _report_unused(columns, reader, concepts, [cells for _, cells in filled], settings)
    if any(concept.parents for concept in concepts):
        _resolve_parents(concepts)
    return [*concepts, *_linked_by_paths(concepts)]


class _Reader:
    def __init__(self, columns: Columns, language: str, is_annif: bool) -> None:
        self.language, self.roles = language, roles_of(columns.names)
        roles, self.above = self.roles, list[str]()
        self.paths: dict[tuple[tuple[str, ...], str], tuple[str, ...]] = {}
        if not any(roles[role] for role in ("id", "name", "path", "level")):
            raise DataError(
                f"{columns.origin}: has no id or name among the columns {columns.listed()}; give "
                "the columns the headings id, name, synonyms and parent, as far as they apply"
            )
        # Annif deprecates a concept by taking its names away.
        self.needs_names = is_annif or (
            folded(columns.names[0]) == "uri" and any(name.language for name in roles["name"])
        )
        self.columns = [
            (role, *heading) for role, headings in roles.items() for heading in headings
        ]

    def concept(self, origin: str, values: list[Any]) -> Concept:
        cells = list(map(cell_text, values))
        # Each role's filled cells, with their languages.
        by_role: dict[str, list[tuple[str, str]]] = {}
        for role, at, language in self.columns:
            if cell := cells[at].strip():
                by_role.setdefault(role, []).append((language, cell))
        concept, roles = Concept("", origin), self.roles
        for role, with_languages in by_role.items():
            texts = [text for _, text in with_languages]
            match role:
                case "id" if cells[roles["id"][0].column].strip():
                    concept.id, concept.notations = _bare(texts[0]), tuple(map(_bare, texts[1:]))
                case "name":
                    concept.names = preferred_first(with_languages, self.language)
                case "description":
                    concept.description = in_first_language(
                        preferred_first(with_languages, self.language)
                    )
                case "synonyms" | "parents" | "replacements":
                    setattr(concept, role, _several([values[at] for at, _ in roles[role]]))
                case "path":
                    concept.path = path_steps(texts[0])
                case "level":
                    concept.path = self._levels([cells[at].strip() for at, _ in roles[role]])
                case "deprecated":
                    concept.is_deprecated = any(as_flag(x) or _YEAR.search(x) for x in texts)
        if not (concept.id if roles["id"] else concept.names or concept.path):
            raise DataError(
                f"{origin}: the row has no {'id' if roles['id'] else 'name'}; fill it in, or "
                "remove the row"
            )
        if concept.replacements or (self.needs_names and not (concept.names or concept.notations)):
            concept.is_deprecated = True
        return concept

    def _levels(self, cells: list[str]) -> tuple[str, ...]:
        """Return a row's path. Blank or merged cells at its start repeat the row above."""
        first = next(at for at, cell in enumerate(cells) if cell)
        self.above = self.above[:first] + cells[first:] if self.above else cells
        path = tuple[str, ...]()
        for step in filter(None, self.above):  # Each is spelt as it first was.
            path = self.paths.setdefault((path, loosely(step)), (*path, " ".join(step.split())))
        return path


def _report_unused(
    columns: Columns,
    reader: _Reader,
    concepts: Sequence[Concept],
    rows: Sequence[list[Any]],
    settings: Settings,
) -> None:
    """Name the columns that are left out. It is a doubt if one seems to hold what is missing."""
    used = {at for _, at, _ in reader.columns}
    # Those without a name are called by their number.
    named = (at for at, name in enumerate(columns.names) if any(map(str.isalpha, name)))
    if unused := [at for at in named if at not in used]:
        logger.info(
            "%s: leaving out the column(s) %s", columns.origin, columns.listed(unused, limit=5)
        )
    for at in unused:
        cells = [cell_text(row[at]).strip() for row in rows]
        if not reader.roles["id"] and _holds_the_parents(cells, concepts):
            raise DataError(
                f"{columns.origin}: the parents are ids from the column {columns.names[at]!r}; "
                "rename that column to 'id'"
            )
        if any(cells) and (heading := _likely_heading(columns.names[at], cells, reader, concepts)):
            origins = [x.origin for x, cell in zip(concepts, cells, strict=True) if cell]
            problem = (
                f"the column {columns.names[at]!r} is not read; if it holds each label's "
                f"{heading}, rename it to {heading!r}"
            )
            settings.doubt(origins, problem, {"--partial-vocabulary": "if it does not"})


def _holds_the_parents(cells: Sequence[str], concepts: Sequence[Concept]) -> bool:
    """Return whether most parents are among the cells, and are not the names of concepts."""
    parents = {loosely(parent) for concept in concepts for parent in concept.parents}
    names = {loosely(name) for concept in concepts for _, name in concept.names}
    return 2 * len((parents - names).intersection(map(loosely, cells))) > len(parents)


def _likely_heading(
    name: str, cells: Sequence[str], reader: _Reader, concepts: Sequence[Concept]
) -> str | None:
    """Return the missing heading that a column's name resembles, or that its cells fit."""
    ids = [concept.id for concept in concepts]
    missing = [x for x in ("name", "synonyms", "description") if not reader.roles[x]]
    if not (reader.roles["parents"] or any(concept.path for concept in concepts)):
        missing.append("parent")
        # A parent is another row's id, and a top concept has none.
        if set(cells).difference(ids) == {""} and not any(map(operator.eq, cells, ids)):
            return "parent"
    are_codes = all(re.search(r"\d|://", id) for id in ids) and not concepts[0].names
    if are_codes and "name" in missing and all(re.search(r"[^\W\d]{2}", x) for x in cells):
        return "name"
    return next(iter(get_close_matches(folded(name), missing, cutoff=0.75)), None)


def _take_names_as_paths(concepts: Sequence[Concept]) -> None:
    """Read names as paths if most are. Where they are also the ids, one path is enough."""
    paths = sum(is_path(concept.name) for concept in concepts)
    if paths and (not concepts[0].id or 2 * paths >= len(concepts)):
        for concept in filter(lambda concept: concept.name, concepts):
            concept.path = path_steps(concept.name)
            concept.names = tuple((tag, path_steps(name)[-1]) for tag, name in concept.names)


def _resolve_parents(concepts: Sequence[Concept]) -> None:
    spellings = {text for c in concepts for text in (c.id, c.name, *c.notations)}
    by_number: dict[str, set[str]] = {}
    for concept in concepts:
        if number := _WHOLE_NUMBER.fullmatch(concept.id):
            by_number.setdefault(number[1], set()).add(concept.id)

    def resolved(parent: str) -> str:
        if parent in spellings:
            return parent
        plain = number[1] if (number := _WHOLE_NUMBER.fullmatch(parent)) else parent.casefold()
        if len(ids := by_number.get(plain, set())) == 1:
            return min(ids)
        return "" if plain in _NO_PARENT and plain not in names else parent

    names = {concept.name.casefold() for concept in concepts}
    for concept in concepts:
        is_top = len(concept.path) == 1  # Some then give a concept itself as its parent.
        parents = filter(None, map(resolved, concept.parents))
        concept.parents = tuple(p for p in parents if not (is_top and p == concept.id))


def _linked_by_paths(concepts: Sequence[Concept]) -> Iterator[Concept]:
    """Give concepts the parents that their paths tell, and yield those that have no row."""
    ids = {concept.path: concept.id for concept in reversed(concepts)}
    for concept in concepts:
        while len(concept.path) > 1 and not concept.parents:
            path, is_new = concept.path[:-1], concept.path[:-1] not in ids
            concept.parents = (ids.setdefault(path, PATH_SEPARATOR.join(path)),)
            if is_new:
                names = (("", path[-1]),)
                concept = Concept(ids[path], concept.origin, names, path=path, is_implied=True)
                yield concept


def _several(cells: Sequence[Any]) -> tuple[str, ...]:
    return tidy(_bare(part) for cell in cells for part in _parts(cell))


def _parts(value: Any) -> list[str]:
    """Return the items of a list, of a list as Python prints it, or of a cell with | in it."""
    if isinstance(value, list):
        return [str(item) for item in value if item is not None]
    cell = cell_text(value).strip()
    split = re.compile(r"[|\n]").split
    with suppress(ValueError, TypeError, SyntaxError, RecursionError):
        if cell.startswith("[") and cell.endswith("]"):
            return [str(item) for item in cell_value(cell, split) if item is not None]
    return split(cell)


def _bare(id: str) -> str:
    return unbracketed(id) if URI.fullmatch(id) else id
