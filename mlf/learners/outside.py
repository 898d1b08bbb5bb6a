"""The base model that passes an outside model's scores on."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from mlf.arrays import Ints
from mlf.learners.base import Learner
from mlf.learners.data import Sample
from mlf.model.scorers import Linear, Scorer


@dataclass(frozen=True, kw_only=True)
class Outside(Learner):
    """A label's score is its own column of the view plus the last. Nothing is learnt."""

    name = "outside"
    block_size = 1000
    runs_in_threads = True

    def fit(self, sample: Sample, labels: Ints, seed: int) -> Scorer:
        n_columns, places = sample.features.shape[1], np.arange(len(labels))
        rows = np.concatenate([labels, np.full(len(labels), n_columns - 1)])
        entries = np.ones(len(rows), np.float32), (rows, np.tile(places, 2))
        weights = csr_matrix(entries, shape=(n_columns, len(labels)))
        return Linear(weights, np.zeros(len(labels), np.float32))
