"""The label space of a training corpus, with or without a vocabulary."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from types import MappingProxyType

import numpy as np
from scipy.sparse import csr_matrix

from mlf.arrays import Bools, Sparse
from mlf.data.codes import Scheme, decimal_scheme, is_path, lineage
from mlf.data.corpus import Corpus
from mlf.data.hierarchy import Hierarchy
from mlf.data.label_space import Closure, LabelSpace, Meaning, boolean_rows, column
from mlf.data.truth import Truth
from mlf.errors import ConfigError, DataError
from mlf.io.corpus import collector_paused
from mlf.io.options import ReadOptions
from mlf.io.settings import Settings
from mlf.io.vocabulary.concept import Concept
from mlf.io.vocabulary.files import read_vocabulary
from mlf.io.vocabulary.options import AS_IT_IS, LabelOptions
from mlf.io.vocabulary.pruning import (
    sorted_by_id,
    with_names_passed_up,
    without,
    without_deprecated,
)
from mlf.io.vocabulary.thesaurus import SPELLERS, Speller, linked, unlinked, with_names

logger = logging.getLogger(__name__)

_SAMPLE_LABELS = 1000
# The share of documents that may break the pattern, as labelling errors.
_MAX_EXCEPTIONS = 0.05
_FORCED: dict[str, Closure] = {"include": "ancestors", "exclude": "specific"}


@collector_paused()
def label_space(
    options: LabelOptions,
    language: str,
    train: Corpus,
    names: Mapping[str, str] = MappingProxyType({}),
    read_options: ReadOptions | None = None,
    doubts: dict[str, str] | None = None,
) -> LabelSpace:
    """Return the vocabulary's concepts, the training labels and their ancestors, sorted by id.

    `names` maps codes to names, as `--label-names` does. `read_options` give the vocabulary's
    encoding and the limits on its size. What may have been misread is added to `doubts`, or else
    logged.
    """
    concepts, read_options = [], read_options or ReadOptions()
    doubts = {} if options.partial_vocabulary else doubts
    if options.vocabulary:
        language = options.name_language or language
        concepts = read_vocabulary(options.vocabulary, language, read_options, doubts)
    labels = train.label_names
    scheme = _scheme(options, concepts, labels)
    leaves_out = options.only_branch or options.exclude_branch or options.exclude_labels
    if not concepts and scheme == "none" and not leaves_out:
        _require_no_hierarchy_options(options)
        return LabelSpace(labels, column([names.get(label, "") for label in labels]))

    if options.hierarchy == "none":
        concepts = [replace(concept, parents=()) for concept in concepts]
    space = with_names(unlinked(concepts, scheme), names)
    lacking = [label for label in labels if not space.find(label)]
    space = with_names(linked(space, concepts, lacking), names)
    if not space.hierarchy.parents.nnz:
        _require_no_hierarchy_options(options)
    space = without_deprecated(_spelt_as_in(train, space, concepts), concepts)
    if options.vocabulary:
        removed = [x for x in labels if not space.find(x).labels]
        if 2 * len(lacking + removed) > len(labels):  # Perhaps its ids are in another column.
            settings = Settings(read_options, "learn", doubts=doubts)
            _doubt_fit(options.vocabulary, concepts[0], train, lacking + removed, settings)
        elif not options.partial_vocabulary:
            _warn(options.vocabulary, lacking, removed)
    if leaves_out:
        space = without(space, _left_out(space, options, read_options), lead_upward=False)
    if options.label_depth:
        too_deep = space.hierarchy.depths > options.label_depth
        space = without(with_names_passed_up(space, too_deep), too_deep, lead_upward=True)
    if read_options.min_label_count > 1:
        used = space.hierarchy.closed(space.respell(train).label_matrix(space.ids))
        space = without(space, used.getnnz(axis=0) == 0, lead_upward=False)
    space = sorted_by_id(replace(space, depth=options.label_depth))
    if options.vocabulary and not space.names:
        space = replace(space, names=space.ids)
    if space.parents is None:
        return space
    if options.ancestors != "auto":
        return replace(space, closure=_FORCED[options.ancestors], forces_closure=True)
    truth = space.respell(train).truth(space.ids)
    space = replace(space, closure=_observed_closure(truth, space.hierarchy))
    if space.closure == "ancestors":
        return without(space, _unused_ancestors(truth, space.hierarchy), lead_upward=False)
    return space


def _left_out(space: LabelSpace, options: LabelOptions, read_options: ReadOptions) -> Bools:
    def branches(tops: Sequence[str]) -> Bools:
        chosen = boolean_rows([list(map(space.one, tops))], len(space))
        return (chosen + space.hierarchy.below(chosen)).toarray()[0]

    removed = branches(options.exclude_branch)
    if options.only_branch:
        removed |= ~branches(options.only_branch)
    if options.exclude_labels:
        for entry in read_vocabulary(options.exclude_labels, "", read_options):
            is_gone_already = space.find(entry.id) == Meaning(is_exact=False)
            if not (entry.is_implied or is_gone_already):
                removed[space.one(entry.id, entry.origin)] = True
    if removed.all():
        raise ConfigError(
            "--only-branch, --exclude-branch and --exclude-labels leave no label; exclude fewer "
            "labels"
        )
    return removed


def _scheme(options: LabelOptions, concepts: Sequence[Concept], labels: Sequence[str]) -> Scheme:
    if options.hierarchy == "none":
        return "none"
    codes = [*labels, *chain.from_iterable((c.id, *c.notations) for c in concepts)]
    if options.hierarchy == "auto":
        return "path" if any(map(is_path, codes)) or any(c.path[1:] for c in concepts) else "none"
    scheme = decimal_scheme(codes) if options.hierarchy == "decimal" else options.hierarchy
    if codes and not any(lineage(code, scheme) for code in codes):
        raise DataError(
            f"--hierarchy {options.hierarchy} fits no label (the labels look like {codes[0]!r}); "
            "choose another --hierarchy, or leave it out"
        )
    odd = [] if concepts else [x for x in labels if not lineage(x, scheme)]
    if odd:
        logger.warning(
            "--hierarchy %s does not fit %s; such labels get no parent",
            *(options.hierarchy, _counted(odd)),
        )
    return scheme


def _require_no_hierarchy_options(options: LabelOptions) -> None:
    if options.label_depth or options.ancestors != "auto":
        flag = "--label-depth" if options.label_depth else "--ancestors"
        raise ConfigError(
            f"{flag} needs labels with parents: a --vocabulary with parents, paths like A > B, "
            "or codes that --hierarchy names"
        )


def _doubt_fit(
    file: str, example: Concept, train: Corpus, unfit: Sequence[str], settings: Settings
) -> None:
    wanted = set(unfit)
    origins = [d.origin for d in train.documents if not wanted.isdisjoint(d.labels or ())]
    problem = (
        f"the training files have {_counted(unfit)} that mlf cannot match to a current entry of "
        f"{file}, whose ids look like {example.id!r}"
    )
    settings.doubt(origins, problem, {"--label-names": "to map the labels to its ids", **AS_IT_IS})


def _warn(file: str, lacking: Sequence[str], removed: Sequence[str]) -> None:
    if lacking:
        logger.warning(
            "%s: the training files have %s that mlf cannot match to an entry of this vocabulary; "
            "such labels are still learnt; correct them, add them to the vocabulary, or give "
            "--partial-vocabulary to hide this warning",
            *(file, _counted(lacking)),
        )
    if removed:
        logger.warning(
            "%s: deprecates %s of the training files and names no replacement, so these labels "
            "are left out; to keep their documents' labels, add a replaced_by",
            *(file, _counted(removed)),
        )


def _counted(labels: Sequence[str]) -> str:
    if len(labels) == 1:
        return f"1 label ({labels[0]!r})"
    more = ", ..." if len(labels) > 2 else ""
    return f"{len(labels):,} labels ({labels[0]!r}, {labels[1]!r}{more})"


def _spelt_as_in(train: Corpus, space: LabelSpace, concepts: Sequence[Concept]) -> LabelSpace:
    """Spell each concept as most documents do, or else as most other concepts are spelt."""
    uses = Counter(chain.from_iterable(document.labels or () for document in train.documents))
    typed: dict[int, str] = {}
    for label in sorted(uses, key=lambda label: (-uses[label], label)):
        typed.setdefault(space.one(label), label)
    sample = [(concepts[n], x) for n, x in typed.items() if n < len(concepts)][:_SAMPLE_LABELS]
    spellers: list[Speller] = [*SPELLERS, lambda concept: (f"<{concept.id}>",)]
    fits = {spell: sum(x in spell(c) for c, x in sample) for spell in spellers}
    usual = sorted(filter(fits.__getitem__, spellers), key=lambda spell: -fits[spell])

    def alike(n: int) -> str:
        texts = (text for spell in usual if n < len(concepts) for text in spell(concepts[n]))
        id = space.ids[n]
        return next((x for x in texts if x == id or space.find(x).labels == (n,)), id)

    respelt = replace(space, ids=tuple(typed.get(n) or alike(n) for n in range(len(space))))
    changed = (n for n, id in enumerate(space.ids) if id != respelt.ids[n])
    return respelt.also_spelt((space.ids[n], Meaning((n,))) for n in changed)


def _observed_closure(truth: Truth, hierarchy: Hierarchy) -> Closure:
    """Infer whether training labels come with their ancestors, or never do.

    An ancestor that no document has, such as a root above everything, is not missed.
    """
    above = hierarchy.above(truth.yes)
    with_parent = _filled_rows(above)
    together = _filled_rows(above.multiply(truth.yes))
    if together <= _MAX_EXCEPTIONS * with_parent:
        return "specific"
    missed = truth.known_of(above > truth.yes)[:, truth.counts > 0]
    return (
        "ancestors"
        if together > with_parent / 2 and _filled_rows(missed) <= _MAX_EXCEPTIONS * with_parent
        else "none"
    )


def _unused_ancestors(truth: Truth, hierarchy: Hierarchy) -> Bools:
    """(K,): the labels that lie above training labels and are never given themselves."""
    is_above = hierarchy.above(csr_matrix(truth.counts > 0)).toarray()[0]
    return is_above & (truth.counts == 0)


def _filled_rows(matrix: Sparse) -> int:
    return int(np.count_nonzero(matrix.getnnz(axis=1)))
