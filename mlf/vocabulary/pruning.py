"""Taking labels out of a space, so that their spellings and their children lead elsewhere."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, diags, vstack

from mlf.arrays import Bools, Ints, Sparse
from mlf.data.hierarchy import Hierarchy, reached
from mlf.data.label_space import TEXTS, LabelSpace, Spellings, boolean_rows, column
from mlf.vocabulary.concept import Concept
from mlf.vocabulary.thesaurus import linked_to


def without_deprecated(space: LabelSpace, concepts: Sequence[Concept]) -> LabelSpace:
    """Take the deprecated concepts out. Their spellings lead to their replacements."""
    replaced = {n: c for n, c in enumerate(concepts) if c.is_deprecated}
    if not replaced:
        return space
    gone = np.isin(np.arange(len(space)), list(replaced))
    rows = [
        [linked_to(space, old, "replacement", new) for new in old.replacements]
        if (old := replaced.get(n))
        else [n]
        for n in range(len(space))
    ]
    successors = reached(_own(np.ones_like(gone)), boolean_rows(rows, len(space))) @ _own(~gone)
    # The children of a concept that has one replacement now belong to that.
    is_exact = successors.getnnz(axis=1) == 1
    moved = space.parents @ _own(gone & is_exact) @ successors
    with_moved = Hierarchy(space.parents + moved)
    if not with_moved.cycle():
        space = replace(space, parents=with_moved.parents)
    return _kept(space, ~gone, successors, is_exact)


def without(space: LabelSpace, gone: Bools, *, lead_upward: bool) -> LabelSpace:
    """Take labels out. Their spellings lead to their nearest ancestors that stay, or nowhere."""
    if not gone.any():
        return space
    leads = _own(~gone)
    if lead_upward:
        leads = leads + _nearest(space.hierarchy, gone, ~gone)
    return _kept(space, ~gone, leads, ~gone)


def with_names_passed_up(space: LabelSpace, gone: Bools) -> LabelSpace:
    """Make the names of the labels that are to go synonyms of those that take their place."""
    blank = ("",) * len(space)
    names, synonyms = space.names or blank, space.synonyms or blank
    texts = [[own] for own in synonyms]
    for old, new in zip(*_nearest(space.hierarchy, gone, ~gone).nonzero(), strict=True):
        texts[new] += names[old], synonyms[old]
    return replace(space, synonyms=column(["\n".join(filter(None, own)) for own in texts]))


def _kept(space: LabelSpace, stays: Bools, leads: Sparse, is_exact: Bools) -> LabelSpace:
    """Keep some labels. Row k of `leads` (K, K) holds those that take the place of label k."""
    assert space.spellings is not None
    gone, old = np.flatnonzero(~stays), space.spellings
    own_ids = boolean_rows([(number,) for number in gone.tolist()], len(space))
    meant = csr_matrix(vstack([old.labels, own_ids]))
    spellings = Spellings(
        (*old.texts, *(space.ids[number] for number in gone)),
        meant @ leads,
        np.concatenate([old.is_exact, np.ones(len(gone), bool)]) & ~(meant @ ~is_exact),
    )
    direct = space.hierarchy.parents
    parents = direct + _nearest(space.hierarchy, stays & (direct @ ~stays), stays)
    return _take(replace(space, parents=parents, spellings=spellings), np.flatnonzero(stays))


def _nearest(hierarchy: Hierarchy, asked: Bools, stays: Bools) -> Sparse:
    """(K, K): for the labels that are asked about, the lowest ancestors among those that stay."""
    through_gone = reached(_own(asked), _own(asked | ~stays) @ hierarchy.parents)
    return hierarchy.most_specific(through_gone @ _own(stays))


def _own(chosen: Bools) -> Sparse:
    """(K, K): row k holds label k, if that is chosen."""
    return diags(chosen, dtype=bool, format="csr")


def sorted_by_id(space: LabelSpace) -> LabelSpace:
    return _take(space, sorted(range(len(space)), key=space.ids.__getitem__))


def _take(space: LabelSpace, numbers: Sequence[int] | Ints) -> LabelSpace:
    assert space.spellings is not None

    def taken(texts: tuple[str, ...]) -> tuple[str, ...]:
        return texts and column([texts[number] for number in numbers])

    parents = space.hierarchy.parents[numbers][:, numbers].sorted_indices()
    texts: dict[str, Any] = {field: taken(getattr(space, field)) for field in TEXTS}
    leads = space.spellings.labels[:, numbers].sorted_indices()
    return replace(
        space,
        ids=taken(space.ids),
        **texts,
        parents=parents if parents.nnz else None,
        spellings=replace(space.spellings, labels=leads),
    )
