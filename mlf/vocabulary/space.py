"""The label space of a training corpus, with or without a vocabulary."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from types import MappingProxyType

import numpy as np

from mlf.data.codes import Scheme, decimal_scheme, is_path, lineage
from mlf.data.corpus import Corpus
from mlf.data.hierarchy import Hierarchy
from mlf.data.label_space import Closure, LabelSpace, Spellings, boolean_rows
from mlf.errors import ConfigError, DataError
from mlf.readers.options import ReadOptions
from mlf.vocabulary.closure import observed_closure, unused_ancestors
from mlf.vocabulary.concept import Concept, tidy
from mlf.vocabulary.files import read_vocabulary
from mlf.vocabulary.options import LabelOptions
from mlf.vocabulary.pruning import (
    column,
    sorted_by_id,
    with_names_passed_up,
    without,
    without_deprecated,
)
from mlf.vocabulary.thesaurus import MANNERS, Manner, Thesaurus

logger = logging.getLogger(__name__)

_LABELS_JUDGED = 1000
_FORCED: dict[str, Closure] = {"include": "ancestors", "exclude": "specific"}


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
    concepts = []
    if options.vocabulary:
        concepts = read_vocabulary(options.vocabulary, language, read_options or ReadOptions())
    labels = train.label_names
    scheme = _scheme(options, concepts, labels)
    if not concepts and scheme == "none":
        _require_no_hierarchy_options(options)
        return LabelSpace(labels, column([names.get(label, "") for label in labels]))

    thesaurus = Thesaurus(concepts, scheme)
    thesaurus.give_names(names)
    lacking = [label for label in labels if thesaurus.find(label) is None]
    for label in lacking:
        thesaurus.keep(label)
    is_flat = options.hierarchy == "none"
    hierarchy = Hierarchy.flat(len(thesaurus.concepts)) if is_flat else thesaurus.hierarchy()
    if not hierarchy.parents.nnz:
        _require_no_hierarchy_options(options)
    thesaurus.give_names(names)
    if options.vocabulary:
        _warn(options.vocabulary, thesaurus, labels, lacking)

    space = without_deprecated(_whole_space(thesaurus, hierarchy, train), thesaurus)
    if options.label_depth:
        too_deep = space.hierarchy.depths > options.label_depth
        space = without(with_names_passed_up(space, too_deep), too_deep, lead_upward=True)
    if read_options and read_options.min_label_count > 1:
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


def _scheme(options: LabelOptions, concepts: Sequence[Concept], labels: Sequence[str]) -> Scheme:
    if options.hierarchy == "none":
        return "none"
    codes = [*labels, *chain.from_iterable((c.id, *c.notations) for c in concepts)]
    if options.hierarchy == "auto":
        return "path" if any(map(is_path, codes)) else "none"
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


def _warn(file: str, thesaurus: Thesaurus, labels: Sequence[str], lacking: Sequence[str]) -> None:
    if lacking:
        logger.warning(
            "%s: has no single concept for %s of the training files; they are kept as they are",
            *(file, _counted(lacking)),
        )
    numbers = {label: thesaurus.find(label) for label in labels}
    if gone := [x for x, n in numbers.items() if n is not None and not thesaurus.successors(n)]:
        logger.warning(
            "%s: deprecates %s of the training files and names no replacement; they are left out",
            *(file, _counted(gone)),
        )


def _counted(labels: Sequence[str]) -> str:
    if len(labels) == 1:
        return f"1 label ({labels[0]!r})"
    return f"{len(labels):,} labels ({labels[0]!r}, {labels[1]!r}{', ...' * (len(labels) > 2)})"


def _whole_space(thesaurus: Thesaurus, hierarchy: Hierarchy, train: Corpus) -> LabelSpace:
    """Return a label for each concept, in the thesaurus's order."""
    concepts, ids = thesaurus.concepts, _ids(thesaurus, train)
    spelt = {text: n for text, n in thesaurus.spellings.items() if n >= 0 and text != ids[n]}
    labels = boolean_rows([(number,) for number in spelt.values()], len(ids))
    synonyms = (tidy((c.name, *c.synonyms, *c.translations))[bool(c.name) :] for c in concepts)
    return LabelSpace(
        tuple(ids),
        column([concept.name for concept in concepts]),
        column(list(map("\n".join, synonyms))),
        column([concept.description for concept in concepts]),
        hierarchy.parents,
        spellings=Spellings(tuple(spelt), labels, np.ones(len(spelt), bool)),
        scheme=thesaurus.scheme,
    )


def _ids(thesaurus: Thesaurus, train: Corpus) -> list[str]:
    """Spell each concept as most documents do, or else in the manner of most other concepts."""
    uses = Counter(chain.from_iterable(document.labels or () for document in train.documents))
    typed: dict[int | None, str] = {}
    for label in sorted(uses, key=lambda label: (-uses[label], label)):
        typed.setdefault(thesaurus.find(label), label)
    concepts = thesaurus.concepts
    sample = [(concepts[n], x) for n, x in typed.items() if n is not None and concepts[n].origin]
    manners: list[Manner] = [*MANNERS, lambda concept: (f"<{concept.id}>",)]
    fits = {spell: sum(x in spell(c) for c, x in sample[:_LABELS_JUDGED]) for spell in manners}
    usual = sorted(filter(fits.__getitem__, manners), key=lambda spell: -fits[spell])

    def alike(number: int) -> str:
        texts = (text for spell in usual for text in spell(concepts[number]))
        return next((x for x in texts if thesaurus.find(x) == number), concepts[number].id)

    return [typed.get(number) or alike(number) for number in range(len(concepts))]
