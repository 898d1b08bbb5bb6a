"""Files that give a document one row for each of its labels."""

import logging
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain, compress, count, pairwise
from typing import TypeAlias

from mlf.data.document import Document
from mlf.io.continuations import JOIN_READINGS
from mlf.io.settings import Settings

logger = logging.getLogger(__name__)

# Up to this share of the texts may occur twice by chance, far apart and labelled differently.
_MAX_CHANCE_SHARE = 0.05
# Many people give the same short answer, so short texts count only above a higher share.
_MAX_SHORT_SHARE, _MAX_SHORT_BYTES = 0.2, 20

# Positions of rows, ascending.
Group: TypeAlias = list[int]


def join_rows(rows: list[Document], contexts: Sequence[int], settings: Settings) -> list[Document]:
    """Join the rows of one document. `contexts` are hashes of each row's unused cells, if any."""
    choice = settings.options.repeated_rows
    if choice == "keep" or (not choice and any(len(x.labels or ()) > 1 or x.unknown for x in rows)):
        return rows
    # Rows in different splits are two documents.
    texts = [plain_spaces(x.text) or str(x.id or x.origin) for x in rows]
    if rows and rows[0].kept:
        texts = [f"{text}\n{row.kept}" for text, row in zip(texts, rows, strict=True)]
    firsts: dict[str, int] = {}
    repeats: dict[int, Group] = {}
    for at, first in enumerate(map(firsts.setdefault, texts, count())):
        if first != at:
            repeats.setdefault(first, [first]).append(at)
    groups = sorted(repeats.values())
    if not choice:
        groups = _documents_among(groups, len(firsts), rows, contexts, settings)
    if not (further := {at for group in groups for at in group[1:]}):
        return rows
    for group in groups:
        if known := [labels for at in group if (labels := rows[at].labels) is not None]:
            rows[group[0]].labels = tuple(dict.fromkeys(chain.from_iterable(known))) or known[0]
    joined = [row for at, row in enumerate(rows) if at not in further]
    name = rows[0].origin.rpartition(":")[0]
    logger.info(
        "%s: joined %d rows, with one label each, into %d documents", name, len(rows), len(joined)
    )
    return joined


def plain_spaces(text: str | None) -> str:
    """Normalise white space, in which two copies of one text may differ."""
    return " ".join((text or "").split())


def _documents_among(
    groups: Sequence[Group],
    n_texts: int,
    rows: Sequence[Document],
    contexts: Sequence[int],
    settings: Settings,
) -> list[Group]:
    """Divide groups of rows with one text into those that are one document."""

    def n_labels(group: Group) -> int:
        return len({rows[at].labels for at in group if rows[at].labels})

    def other_cells(at: int) -> Hashable:
        return rows[at].id, contexts[at] if contexts else None

    with_ids = ([at for at in group if rows[at].id != ""] for group in groups)
    by_id = [x for group in with_ids for x in _grouped(group, lambda at: rows[at].id)]
    if any(len(group) > 1 and n_labels(group) > 1 for group in by_id):
        return by_id

    repeats = [group for group in groups if n_labels(group) > 1]
    # Two respondents may have the same text and label, but a document lists a label only once.
    are_blocks = all(x[-1] - x[0] + 1 == len(x) == n_labels(x) for x in repeats)
    if not (are_blocks and len(repeats) > _MAX_SHORT_SHARE * n_texts):
        sizes = (len((rows[x[0]].text or "").encode(errors="replace")) for x in repeats)
        repeats = list(compress(repeats, (size > _MAX_SHORT_BYTES for size in sizes)))
    are_adjacent = all(any(b - a == 1 for a, b in pairwise(group)) for group in repeats)
    is_frequent = len(repeats) > _MAX_CHANCE_SHARE * n_texts
    if not repeats or not (are_adjacent or is_frequent):
        return []
    differing = [group for group in repeats if len(set(map(other_cells, group))) == len(group)]
    if len(differing) > len(repeats) / 2:
        if is_frequent and len(repeats) > 1:
            origins = [rows[at].origin for at in chain.from_iterable(differing)]
            problem = "these rows repeat a text with another label, but differ in other columns"
            settings.doubt(origins, problem, JOIN_READINGS)
        return []
    alike = [x for group in groups for x in _grouped(group, other_cells)]
    # If a document's rows are adjacent, the same text further down is somebody else's.
    return [run for group in alike for run in _runs(group)] if are_adjacent else alike


def _grouped(positions: Iterable[int], key: Callable[[int], Hashable]) -> list[Group]:
    groups: dict[Hashable, Group] = {}
    for at in positions:
        groups.setdefault(key(at), []).append(at)
    return list(groups.values())


def _runs(group: Group) -> list[Group]:
    """Divide ascending positions where they are not consecutive."""
    offsets = {at: at - n for n, at in enumerate(group)}
    return _grouped(group, offsets.__getitem__)
