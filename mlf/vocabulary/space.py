"""The label space of a training corpus, with or without a vocabulary."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from types import MappingProxyType

from mlf.arrays import Bools
from mlf.data.codes import Scheme, decimal_scheme, is_path, lineage
from mlf.data.corpus import Corpus
from mlf.data.label_space import Closure, LabelSpace, Meaning, boolean_rows, column
from mlf.errors import ConfigError, DataError
from mlf.readers.loader import collector_paused
from mlf.readers.options import ReadOptions
from mlf.vocabulary.closure import observed_closure, unused_ancestors
from mlf.vocabulary.concept import Concept
from mlf.vocabulary.files import read_vocabulary
from mlf.vocabulary.options import LabelOptions
from mlf.vocabulary.pruning import (
    sorted_by_id,
    with_names_passed_up,
    without,
    without_deprecated,
)
from mlf.vocabulary.thesaurus import MANNERS, Manner, linked, unlinked, with_names

logger = logging.getLogger(__name__)

_LABELS_JUDGED = 1000
_FORCED: dict[str, Closure] = {"include": "ancestors", "exclude": "specific"}


@collector_paused()
def label_space(
    options: LabelOptions,
    language: str,
    train: Corpus,
    names: Mapping[str, str] = MappingProxyType({}),
    read_options: ReadOptions | None = None,
) -> LabelSpace:
    """Return the vocabulary's concepts, the training labels and their ancestors, sorted by id.

    `names` maps codes to names, as `--label-names` does. `read_options` give the vocabulary's
    encoding and the limits on its size.
    """
    concepts, read_options = [], read_options or ReadOptions()
    if options.vocabulary:
        language = options.name_language or language
        concepts = read_vocabulary(options.vocabulary, language, read_options)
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
        _warn(options.vocabulary, lacking, [x for x in labels if not space.find(x).labels])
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
    space = replace(space, closure=observed_closure(truth, space.hierarchy))
    if space.closure == "ancestors":
        return without(space, unused_ancestors(truth, space.hierarchy), lead_upward=False)
    return space


def _left_out(space: LabelSpace, options: LabelOptions, read_options: ReadOptions) -> Bools:
    def branches(tops: Sequence[str]) -> Bools:
        own = boolean_rows([list(map(space.one, tops))], len(space))
        return (own + space.hierarchy.below(own)).toarray()[0]

    gone = branches(options.exclude_branch)
    if options.only_branch:
        gone |= ~branches(options.only_branch)
    if options.exclude_labels:
        for entry in read_vocabulary(options.exclude_labels, "", read_options):
            is_gone_already = space.find(entry.id) == Meaning(is_exact=False)
            if not (entry.is_implied or is_gone_already):
                gone[space.one(entry.id, entry.origin)] = True
    if gone.all():
        raise ConfigError("--only-branch, --exclude-branch and --exclude-labels leave no label")
    return gone


def _scheme(options: LabelOptions, concepts: Sequence[Concept], labels: Sequence[str]) -> Scheme:
    if options.hierarchy == "none":
        return "none"
    codes = [*labels, *chain.from_iterable((c.id, *c.notations) for c in concepts)]
    if options.hierarchy == "auto":
        return "path" if any(map(is_path, codes)) or any(c.path[1:] for c in concepts) else "none"
    scheme = decimal_scheme(codes) if options.hierarchy == "decimal" else options.hierarchy
    if codes and not any(lineage(code, scheme) for code in codes):
        raise DataError(f"--hierarchy {options.hierarchy} fits no label, such as {codes[0]!r}")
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


def _warn(file: str, lacking: Sequence[str], gone: Sequence[str]) -> None:
    if lacking:
        logger.warning(
            "%s: has no single concept for %s of the training files; they are kept as they are",
            *(file, _counted(lacking)),
        )
    if gone:
        logger.warning(
            "%s: deprecates %s of the training files and names no replacement; they are left out",
            *(file, _counted(gone)),
        )


def _counted(labels: Sequence[str]) -> str:
    if len(labels) == 1:
        return f"1 label ({labels[0]!r})"
    return f"{len(labels):,} labels ({labels[0]!r}, {labels[1]!r}{', ...' * (len(labels) > 2)})"


def _spelt_as_in(train: Corpus, space: LabelSpace, concepts: Sequence[Concept]) -> LabelSpace:
    """Spell each concept as most documents do, or else in the manner of most other concepts."""
    uses = Counter(chain.from_iterable(document.labels or () for document in train.documents))
    typed: dict[int, str] = {}
    for label in sorted(uses, key=lambda label: (-uses[label], label)):
        typed.setdefault(space.one(label), label)
    sample = [(concepts[n], x) for n, x in typed.items() if n < len(concepts)][:_LABELS_JUDGED]
    manners: list[Manner] = [*MANNERS, lambda concept: (f"<{concept.id}>",)]
    fits = {spell: sum(x in spell(c) for c, x in sample) for spell in manners}
    usual = sorted(filter(fits.__getitem__, manners), key=lambda spell: -fits[spell])

    def alike(n: int) -> str:
        texts = (text for spell in usual if n < len(concepts) for text in spell(concepts[n]))
        own = space.ids[n]
        return next((x for x in texts if x == own or space.find(x).labels == (n,)), own)

    respelt = replace(space, ids=tuple(typed.get(n) or alike(n) for n in range(len(space))))
    changed = (n for n, id in enumerate(space.ids) if id != respelt.ids[n])
    return respelt.also_spelt((space.ids[n], Meaning((n,))) for n in changed)
