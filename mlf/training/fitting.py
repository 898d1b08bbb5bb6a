"""A recipe and a trainer to a classifier: the one road that every method takes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlf.arrays import Ints, Matrix, Sparse, Target
from mlf.combine.base import Combination
from mlf.config.recipe import Recipe, parse_learners
from mlf.learners.base import Learner
from mlf.model.bases import NAMES_VIEW, Base, Scored, chunks, score_rows
from mlf.model.candidates import Candidates
from mlf.model.classifier import Classifier
from mlf.model.combiners import WeightedSum
from mlf.model.rules import Rule, Threshold
from mlf.training.trainer import Trainer


class Fitted(NamedTuple):
    classifier: Classifier
    # The views that the classifier reads.
    views: tuple[str, ...]
    # Decisions on each training document by models that did not see it. It may train more.
    out_of_fold: Callable[[], Candidates]
    # The options as tuned, and what the method has to report: JSON values.
    findings: Mapping[str, Any]


def planned(recipe: Recipe, available: Collection[str]) -> tuple[list[Learner], tuple[str, ...]]:
    """Return the recipe's learners and the views that it needs, for documents with these views."""
    if isinstance(recipe.method, Learner):
        return [recipe.method], (recipe.method.view,)
    learners = list(recipe.learners or parse_learners(recipe.method.default_learners(available)))
    names = [NAMES_VIEW] if recipe.method.reads_names() and NAMES_VIEW in available else []
    return learners, tuple(dict.fromkeys([*(learner.view for learner in learners), *names]))


def fit_classifier(recipe: Recipe, trainer: Trainer, available: Collection[str]) -> Fitted:
    learners, views = planned(recipe, available)
    if isinstance(recipe.method, Combination):
        return _fit_combination(recipe.method, learners, views, recipe.target, trainer)
    learner = trainer.tuned(recipe.method, recipe.target)

    def alone(base: Base) -> Classifier:
        rules: dict[str, Rule] = {recipe.target: Threshold(0.0)}
        return Classifier(
            trainer.truth.shape[1], (base,), WeightedSum(0, (1,)), rules, recipe.target
        )

    def out_of_fold() -> Candidates:
        matrix, pieces = trainer.view(learner.view).value, []
        for fold, scorer in enumerate(trainer.fit_folds(learner)[:-1]):
            held_out = {str(learner.view): matrix[np.flatnonzero(trainer.folds == fold)]}
            pieces.append(alone(Base(learner.name, learner.view, scorer)).decide(held_out))
        return Candidates.joined(pieces).take(_document_order(trainer.folds))

    base = Base(learner.name, learner.view, trainer.fit(learner))
    return Fitted(alone(base), views, out_of_fold, {"learners": [_described(learner, base)]})


def _fit_combination(
    method: Combination,
    learners: Sequence[Learner],
    views: tuple[str, ...],
    target: Target,
    trainer: Trainer,
) -> Fitted:
    learners = [trainer.tuned(learner, method.base_target(target)) for learner in learners]
    by_learner = [
        [Base(learner.name, learner.view, scorer) for scorer in trainer.fit_folds(learner)]
        for learner in learners
    ]
    *by_fold, whole = zip(*by_learner, strict=True)
    matrices = {name: trainer.view(name).value for name in views}
    combined = method.fit(_HeldOut(trainer, by_fold, matrices), target, trainer.seed)
    classifier = Classifier(
        trainer.truth.shape[1], whole, combined.combiner, combined.rules, target
    )
    findings = {"learners": list(map(_described, learners, whole)), **combined.findings}
    return Fitted(classifier, views, combined.out_of_fold, findings)


@dataclass(frozen=True)
class _HeldOut:
    trainer: Trainer
    bases_by_fold: Sequence[Sequence[Base]]
    views: Mapping[str, Matrix]

    @property
    def truth(self) -> Sparse:
        return self.trainer.truth

    @property
    def folds(self) -> Ints:
        return self.trainer.folds

    @property
    def n_folds(self) -> int:
        return self.trainer.n_folds

    @property
    def names(self) -> Sparse | None:
        return self.views.get(NAMES_VIEW)

    def map(self, function: Callable[[int, Scored], Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
        def score(piece: tuple[int, Ints]) -> Sequence[NDArray[Any]]:
            fold, rows = piece
            return function(fold, score_rows(self.bases_by_fold[fold], self.views, rows))

        def store(piece: tuple[int, Ints]) -> None:
            for whole, part in zip(joined, score(piece), strict=True):
                whole[piece[1]] = part

        rows = [np.flatnonzero(self.folds == fold) for fold in range(self.n_folds)]
        pieces = [
            (fold, own[chunk])
            for fold, own in enumerate(rows)
            for chunk in chunks(len(own), self.truth.shape[1])
        ]
        examples = score((0, rows[0][:1]))
        joined = [np.empty((len(self.folds), *one.shape[1:]), one.dtype) for one in examples]
        self.trainer.executor.map(store, pieces, threads=True)
        return joined


def _document_order(folds: Ints) -> Ints:
    """Return where each document is, in a list that goes fold by fold."""
    return np.argsort(np.argsort(folds, kind="stable"))


def _described(learner: Learner, base: Base) -> dict[str, Any]:
    details = getattr(base.scorer, "details", {})
    by_label = {"by_label": {name: values.tolist() for name, values in details.items()}}
    return {"method": learner.name, **asdict(learner), **(by_label if details else {})}
