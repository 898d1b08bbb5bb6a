"""Finding columns and JSON keys by the names that people give them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from mlf.errors import ConfigError, suggestion
from mlf.readers.flags import as_flag

# All in the form that `folded` gives. Names in one set rank alike, and earlier sets first.
TEXT_NAMES = (
    {"text", "texts"},
    {"body", "content", "contents", "fulltext", "commenttext", "abstract", "description"}
    | {"summary", "message", "sentence", "comment", "review", "tweet", "question", "本文"}
    | {"abstractnote"},
    {"document", "article", "doc", "input"},
)
TITLE_NAMES = {"title", "headline", "subject", "articletitle", "documenttitle", "タイトル"}
LABEL_NAMES = (
    {"labels", "label"},
    {"tags", "tag", "topics", "topic", "categories", "category", "classes", "class", "cats"}
    | {"genres", "genre", "subjects", "codes", "targets", "target", "ラベル", "タグ"}
    | {"subjecturis"},
)
ID_NAMES = ({"id"}, {"docid", "documentid", "uid", "uuid", "guid", "identifier"})
# Beside a list of labels, the list of those that are unknown.
UNKNOWN_NAME = "unknown"
USUAL_NAMES = TITLE_NAMES.union(*TEXT_NAMES, *LABEL_NAMES, *ID_NAMES)
# How messages name a column of `ReadContext.keep`.
KEPT = "the column to keep or split by"

_IDLE = re.compile(r"[\s_\-\ufeff\u200b]+")
_ID_LIKE = re.compile(r"(?i:(.*[\s_.-])?(id|no|nr|index|key))|.*[a-z](Id|ID)|#|Unnamed: 0")
# Such a column may well have no value twice, but it is no text's id.
OF_A_PERSON = re.compile(
    r"author|creator|inventor|user|customer|client|account|owner|assignee|re(port|quest|view)er",
    re.IGNORECASE,
)
# As repositories name their columns: dc.description.abstract[en].
_DUBLIN_CORE = re.compile(r"dc(?:terms)?[.:](?:\w+\.)?(\w+)(?:\[.*\])?")


def folded(name: str) -> str:
    """Return a name without its letter case, spaces, underscores and hyphens."""
    return _IDLE.sub("", name).casefold()


def as_usual(name: str) -> str:
    """Return the form in which a name is looked up among the usual ones."""
    if element := _DUBLIN_CORE.fullmatch(name := folded(name)):
        return "subjects" if element[1] == "subject" else element[1]
    return name


def looks_like_id(name: str) -> bool:
    return bool(_ID_LIKE.fullmatch(name.strip())) or any(folded(name) in ids for ids in ID_NAMES)


def is_id_column(name: str, cells: Sequence[str]) -> bool:
    """Whether a name is like "ticket_id", and the filled cells below it hardly repeat."""
    are_flags = len(cells) > 1 and all(as_flag(cell) is not None for cell in cells)
    return looks_like_id(name) and len(set(cells)) > 0.9 * len(cells) and not are_flags


def starts_with_title(text_columns: Sequence[str]) -> bool:
    return len(text_columns) > 1 and as_usual(text_columns[0]).rpartition(".")[2] in TITLE_NAMES


class Columns:
    """The names of a file's columns, in order. A column is its position from 0."""

    def __init__(self, names: Sequence[str], origin: str) -> None:
        self.names = tuple(names)
        self.origin = origin
        self._as_usual = [as_usual(name) for name in names]
        # A name may come twice: Jira writes a column "Labels" for each label.
        self._by_name: dict[str, list[int]] = {}
        self._by_folded: dict[str, list[int]] = {}
        for at, name in enumerate(names):
            self._by_name.setdefault(name, []).append(at)
            self._by_folded.setdefault(folded(name), []).append(at)

    def find(self, given: str) -> list[int]:
        """Return the columns that a name, a number, a range or a list of those stands for."""
        if called := self._called(given):
            return called
        if span := re.fullmatch(r"\s*([0-9]{1,9})(?:-([0-9]{1,9}))?\s*", given):
            first, last = int(span[1]), int(span[2] or span[1])
            return list(range(first - 1, last)) if 1 <= first <= last <= len(self.names) else []
        parts = [self.find(part) for part in given.split(",")] if "," in given else []
        return [column for part in parts for column in part] if all(parts) else []

    def demand(self, given: Iterable[str | None], flag: str) -> list[int]:
        """Find what the user asked for with `flag`, or say that it is not there."""
        columns = []
        for name in filter(None, given):
            if not (found := self.find(name)):
                raise ConfigError(
                    f"{self.origin}: {flag} {name!r} is not among the columns {self.listed()}"
                    + suggestion(name, self.names)
                )
            columns += found
        return list(dict.fromkeys(columns))

    def demand_one(self, given: str | None, flag: str) -> list[int]:
        """Find one column, or none if none is `given`."""
        columns = self.demand([given], flag)
        if len(set(self.named(columns))) > 1:
            raise ConfigError(f"{self.origin}: {flag} must be one column, not {given!r}")
        return columns[:1]

    def keep_apart(self, roles: Mapping[str, Iterable[int]]) -> None:
        """Refuse a column that was given two roles."""
        for (one, these), (other, those) in combinations(roles.items(), 2):
            if both := sorted(set(these) & set(those)):
                raise ConfigError(
                    f"{self.origin}: {self.listed(both)} cannot be both {one} and {other}"
                )

    def recall(self, trained: Sequence[str], *, partly: bool = False) -> list[int]:
        """Find the training files' columns, if all are here or `partly` will do."""
        found = list(map(self._called, dict.fromkeys(trained)))
        return [at for columns in found for at in columns] if partly or all(found) else []

    def usual(self, ranks: Iterable[set[str]], taken: Iterable[int] = ()) -> list[int]:
        """Return the free columns that have a name of the best rank that any has."""
        free = sorted(set(range(len(self.names))).difference(taken))
        for names in ranks:
            if columns := [column for column in free if self._as_usual[column] in names]:
                return columns
        return []

    def usual_text(self, taken: Iterable[int] = ()) -> list[int]:
        """Return the text columns, with a title before them."""
        taken = list(taken)
        return self.usual([TITLE_NAMES], taken) + self.usual(TEXT_NAMES, taken)

    def named(self, columns: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.names[column] for column in columns)

    def listed(self, columns: Sequence[int] | None = None, most: int = 12) -> str:
        names = self.names if columns is None else self.named(columns)
        more = f" and {len(names) - most:,} more" if len(names) > most else ""
        return ", ".join(repr(name[:40]) for name in names[:most]) + more

    def _called(self, name: str) -> list[int]:
        return list(self._by_name.get(name) or self._by_folded.get(folded(name), []))
