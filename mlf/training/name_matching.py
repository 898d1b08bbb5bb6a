"""A model for a vocabulary that has no tagged document yet. It matches the labels' names."""

import logging
from dataclasses import asdict
from typing import get_args

import numpy as np

from mlf.arrays import Target
from mlf.config.config import Config
from mlf.data import Corpus
from mlf.data.label_space import LabelSpace
from mlf.errors import DataError
from mlf.features.batch import Batch
from mlf.features.languages import Tokenizer
from mlf.features.matches import NameMatches
from mlf.features.names import LabelDescriptions
from mlf.features.space import FeatureSpace
from mlf.model.classifier import Classifier
from mlf.model.combiners import WeightedSum
from mlf.model.model import Model
from mlf.model.rules import NearBest
from mlf.readers import ReadOptions
from mlf.retrieve.inverted_index import InvertedIndex

log = logging.getLogger(__name__)

_WEIGHTS = {"match_strength": 1.0, "description": 0.05}
_RULE = NearBest(share=0.85, least=0.15)
_CANDIDATES = 30


def name_matching_model(
    untagged: Corpus, labels: LabelSpace, config: Config, read_options: ReadOptions
) -> Model:
    """The documents, which may be none, only tell which words are common."""
    language, n_labels = config.features.language, len(labels)
    batch = Batch(untagged.documents, Tokenizer.for_language(language))
    if batch.content == "numeric features":
        raise DataError("no training document has a label, and names need texts to be matched in")
    log.warning(
        "no document is tagged, so the model only matches the vocabulary's names; "
        "its scores are uncalibrated, and are no probabilities"
    )
    if config.features.has_encoder:
        log.warning("effort and encoder: no effect until some documents are tagged")
    descriptions = LabelDescriptions.fit(batch, labels)[0]
    views = {"descriptions": descriptions, "matches": NameMatches.fit(batch, labels, language)[0]}
    every_label = np.arange(n_labels, dtype=np.int32)
    classifier = Classifier(
        n_labels,
        (),
        WeightedSum(0, tuple(_WEIGHTS.values()), tuple(_WEIGHTS)),
        dict.fromkeys(get_args(Target), _RULE),
        config.run.target,
        InvertedIndex("descriptions", descriptions.shares, every_label, _CANDIDATES),
    )
    space = FeatureSpace(batch.content, batch.tokenizer, views)
    no_documents, none_trained = np.zeros(0, np.uint64), np.zeros(n_labels, bool)
    return Model(
        "name-matching", labels, space, classifier, asdict(read_options), no_documents, none_trained
    )
