"""The standard multi-label baselines: classifier chains, label powerset, RAkEL and ML-kNN.

The first three are built on logistic regression. They differ from `lrm-l`, which is binary
relevance, only in how they use the dependence between labels.
"""

from dataclasses import dataclass, replace
from math import comb
from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Ge, Gt, Le
from scipy.sparse import csr_matrix

from mlf.arrays import Floats, Ints, Matrix
from mlf.learners.base import Search
from mlf.learners.data import Sample
from mlf.learners.estimator import ModelLearner
from mlf.learners.linear import linear_scorer
from mlf.learners.logistic import LrmL
from mlf.learners.scorers import Linear
from mlf.options import option

_MAX_WEIGHTS = 500_000_000  # 2 GB


@dataclass(frozen=True, kw_only=True)
class _OnLogistic(ModelLearner):
    block_size = None

    C: Annotated[float, Gt(0)] | None = option(
        None, "C of the logistic regressions. By default, the value that tuning chooses for lrm-l."
    )

    def tune(self, search: Search) -> Self:
        super().tune(search)
        return replace(self, C=self.C or search.tuned(LrmL(view=self.view, solver="native")).C)


@dataclass(frozen=True, kw_only=True)
class Chain(_OnLogistic):
    """Classifier chains (Read et al. 2011): each label's model also reads the labels before it."""

    name = "chain"

    chains: Annotated[int, Ge(1)] = option(
        1,
        "The number of chains, each with a random label order. Their probabilities are averaged, "
        "and 10 is usual for an ensemble.",
    )

    def new_model(self, seed: int) -> Any:
        return _Chains(self.C, self.chains, seed)


@dataclass(frozen=True, kw_only=True)
class Powerset(_OnLogistic):
    """Label powerset: each label set of the training documents is one class."""

    name = "powerset"

    def new_model(self, seed: int) -> Any:
        return _PowersetVotes(LrmL(C=self.C), size=None, n_models=1, seed=seed)


@dataclass(frozen=True, kw_only=True)
class Rakel(_OnLogistic):
    """RAkEL (Tsoumakas et al. 2011): a vote of powerset models on random subsets of the labels."""

    name = "rakel"

    k: Annotated[int, Ge(1), Le(20)] = option(
        3, "The number of labels in each subset, capped at the number of labels."
    )
    models: Annotated[int, Ge(1)] | None = option(
        None, "The number of subsets. By default, twice the number of labels."
    )

    def new_model(self, seed: int) -> Any:
        return _PowersetVotes(LrmL(C=self.C), self.k, self.models, seed)


@dataclass(frozen=True, kw_only=True)
class MlKnn(ModelLearner):
    """ML-kNN (Zhang and Zhou 2007): Bayes' rule on how many neighbours have each label."""

    name = "ml-knn"
    block_size = None

    k: Annotated[int, Ge(1)] = option(
        10,
        "The number of nearest neighbours by Euclidean distance, capped at the number of "
        "documents.",
    )
    smoothing: Annotated[float, Gt(0)] = option(1.0, "The pseudo-count. 1 is Laplace smoothing.")

    def new_model(self, seed: int) -> Any:
        return _NeighbourCounts(self.k, self.smoothing)


@dataclass
class _Chains:
    C: float | None
    n_chains: int
    seed: int

    def fit(self, X: Matrix, Y: Ints) -> None:
        from sklearn.linear_model import LogisticRegression
        from sklearn.multioutput import ClassifierChain

        # This solver is the fastest on sparse rows. It penalises the bias, which a constant feature
        # of ten times the mean row length makes negligible.
        constant = 10 * Sample(X, csr_matrix(Y.T)).mean_row_length
        base = LogisticRegression(C=self.C, solver="liblinear", intercept_scaling=constant)
        seeds = np.random.SeedSequence(self.seed).generate_state(self.n_chains).tolist()
        self.models = [
            ClassifierChain(base, order="random", random_state=n).fit(X, Y) for n in seeds
        ]

    def predict_proba(self, X: Matrix) -> Floats:
        return np.mean([model.predict_proba(X) for model in self.models], axis=0)


@dataclass
class _PowersetVotes:
    """Powerset models on distinct random subsets of `size` labels, or on all labels.

    Each class is fitted against the rest, and a model predicts its best class. A label is
    predicted if more than half of the models that cover it predict it.
    """

    base: LrmL
    size: int | None
    n_models: int | None
    seed: int

    def fit(self, X: Matrix, Y: Ints) -> None:
        n_documents, n_labels = Y.shape
        size = min(self.size or n_labels, n_labels)
        rng = np.random.default_rng(self.seed)
        subsets: set[tuple[int, ...]] = set()
        while len(subsets) < min(self.n_models or 2 * n_labels, comb(n_labels, size)):
            subsets.add(tuple(sorted(rng.choice(n_labels, size, replace=False).tolist())))

        sample = Sample(X, csr_matrix((0, n_documents)))
        # For each model: its labels, its S classes as label sets (S, size), and their scorer.
        self.models = []
        for subset in map(list, sorted(subsets)):
            label_sets, classes = np.unique(Y[:, subset] > 0, axis=0, return_inverse=True)
            if len(label_sets) * X.shape[1] * len(subsets) > _MAX_WEIGHTS:
                raise ValueError(
                    "its weights would take over 2 GB; raise --min-df to have fewer features"
                )
            blocks = np.split(np.arange(len(label_sets)), range(16, len(label_sets), 16))
            truths = (block[:, None] == classes.ravel() for block in blocks)
            scorers = [linear_scorer(self.base.solve(sample, y, None), y) for y in truths]
            scorer = Linear.joined(scorers, np.arange(len(label_sets)))
            self.models.append((subset, csr_matrix(label_sets, dtype=np.float32), scorer))
        self.coverage = np.bincount(np.ravel(list(subsets)), minlength=n_labels)

    def decision_function(self, X: Matrix) -> Floats:
        from scipy.special import softmax

        votes = np.zeros((X.shape[0], len(self.coverage)))
        for subset, label_sets, scorer in self.models:
            scores = scorer.score(X)
            # A small part of each vote is the label's probability, which ranks equal votes.
            # That part is negative, so that a tie does not predict the label.
            probabilities = softmax(scores, axis=1) @ label_sets
            best = label_sets[scores.argmax(axis=1)].toarray()
            votes[:, subset] += best + 0.001 * (probabilities - 2)
        return votes / np.maximum(self.coverage, 1) - 0.5


@dataclass
class _NeighbourCounts:
    k: int
    smoothing: float

    def fit(self, X: Matrix, Y: Ints) -> None:
        from sklearn.neighbors import NearestNeighbors

        k = min(self.k, len(Y) - 1)
        self.index = NearestNeighbors(n_neighbors=k).fit(X)
        self.truth = csr_matrix(Y)
        counts = self._counts(None)  # A training document is not its own neighbour.
        # (2, k + 1, K): documents without and with each label, by how many neighbours have it.
        table = np.full((2, k + 1, Y.shape[1]), self.smoothing)
        np.add.at(table, (Y, counts, np.arange(Y.shape[1])), 1)
        priors = np.array([len(Y) - Y.sum(axis=0), Y.sum(axis=0)]) + self.smoothing
        joint = priors[:, None] * table / table.sum(axis=1, keepdims=True)
        self.log_odds = np.log(joint[1] / joint[0])

    def decision_function(self, X: Matrix) -> Floats:
        return np.take_along_axis(self.log_odds, self._counts(X), axis=0)

    def _counts(self, X: Matrix) -> Ints:
        """Return how many of each document's neighbours have each label, (M, K)."""
        return (self.index.kneighbors_graph(X) @ self.truth).toarray().astype(np.intp)
