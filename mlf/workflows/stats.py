"""Describing a corpus: how it is read, and what may hurt training."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from itertools import islice
from typing import Any

from mlf.data import Corpus, Document, corpus_statistics
from mlf.errors import DataError
from mlf.features.batch import Batch
from mlf.features.languages import Tokenizer, warn_of_unspaced_text
from mlf.features.options import FeatureOptions
from mlf.features.terms import Terms
from mlf.io.vocabulary.options import LabelOptions
from mlf.io.vocabulary.space import label_space
from mlf.io.writers.tables import Cell, Table
from mlf.training.config.config import Config

log = logging.getLogger(__name__)

_LISTED = 5
_SAMPLE_CHARACTERS = 200
# The JSON keys that the table shows, and their rows' names.
_ROW_NAMES = {
    "documents": "Documents",
    "train_documents": "Training documents",
    "test_documents": "Test documents",
    "labels": "Labels",
    "mean_labels": "Mean labels per document",
    "max_labels": "Most labels on one document",
    "label_sets": "Distinct label sets",
    "documents_per_label_set": "Documents per label set",
    "terms": "Terms in training",
    "features": "Features used in training",
    "documents_without_labels": "Documents without labels",
    "unknown_documents": "Documents with all labels unknown",
    "partly_known_documents": "Documents with some labels unknown",
    "unknown_pairs": "Label cells that are unknown",
    "empty_documents": "Empty documents",
    "repeated_documents": "Documents that repeat a text or id",
    "documents_in_both_splits": "Test documents also in training",
    "labels_only_in_test": "Labels only in test",
}


def describe(config: Config) -> dict[str, Any]:
    """Read the config's training and test files, and return their statistics as JSON values."""
    splits = config.read_splits(only_describes=True)
    train, test, names = splits.train, splits.test, splits.label_names
    doubts: dict[str, str] = {}
    if config.labels != LabelOptions(name_language=config.labels.name_language):
        labels = label_space(
            config.labels, config.features.language, train, names, config.read_options, doubts
        )
        train, test = labels.respell(train), test and labels.respell(test)
    layouts = dict.fromkeys((*train.layouts, *(test.layouts if test else ())))
    features = config.read_options.feature_column
    return {
        **asdict(corpus_statistics(train, test)),
        **_count_features(train, config.features),
        "read_as": [
            {
                "format": layout.format,
                "id_columns": layout.id,
                "text_columns": layout.text,
                "label_columns": layout.labels,
                **({"feature_columns": features} if features else {}),
                "unused_columns": layout.ignored,
            }
            for layout in layouts
        ],
        "label_names": names,
        "doubts": (*splits.train.doubts, *doubts.values()),
        "sample": _sample(train.documents[0]),
    }


def stats_tables(stats: dict[str, Any]) -> list[Table]:
    return [_reading_table(stats), _labels_table(stats["label_counts"]), _counts_table(stats)]


def _count_features(train: Corpus, options: FeatureOptions) -> dict[str, int]:
    """Count what the paper's methods would learn from."""
    if train.documents[0].features is not None:
        rows = (document.features.columns for document in train.documents if document.features)
        return {"features": len(set().union(*rows))}
    batch = Batch(train.documents, Tokenizer.for_language(options.language), spell_rare=True)
    warn_of_unspaced_text(batch.texts, options.language)
    try:
        return {"terms": len(Terms.fit(batch, options)[0].vocabulary)}
    except DataError as error:
        log.warning("%s", error)
        return {"terms": 0}


def _sample(document: Document) -> dict[str, Any]:
    if document.features is not None:
        columns, values, names = document.features
        pairs = zip((names[n] if names else n for n in columns), values, strict=True)
        content = " ".join(f"{name}:{value:g}" for name, value in pairs)
    elif document.counts is not None:
        content = " ".join(f"{word}:{count}" for word, count in document.counts.items())
    else:
        content = " ".join((document.text or "").split())
    if len(content) > _SAMPLE_CHARACTERS:
        content = content[:_SAMPLE_CHARACTERS] + "..."
    return {"id": document.id, "labels": document.labels, "content": content}


def _reading_table(stats: dict[str, Any]) -> Table:
    rows: list[list[Cell]] = [
        [key.replace("_", " ").capitalize(), value if key == "format" else _listed(value)]
        for layout in stats["read_as"]
        for key, value in layout.items()
        if value
    ]
    sample = stats["sample"]
    notes = [f"First document, {sample['id']}: {sample['content']}"]
    labels = "unknown" if sample["labels"] is None else _listed(sample["labels"]) or "none"
    notes += [f"Its labels: {labels}"]
    return Table(["Read as", ""], rows, notes=notes)


def _labels_table(counts: dict[str, int]) -> Table:
    commonest, rarest = islice(counts.items(), _LISTED), reversed(counts.items())
    rows = [(*common, *rare) for common, rare in zip(commonest, rarest, strict=False)]
    return Table(["Most common labels", "Documents", "Rarest labels", "Documents"], rows)


def _counts_table(stats: dict[str, Any]) -> Table:
    unseen = stats["labels_only_in_test"]
    values = stats | {"labels_only_in_test": len(unseen)}
    rows = [[name, values[key]] for key, name in _ROW_NAMES.items() if key in values]
    notes = [f"Labels only in test: {_listed(unseen)}"] if unseen else []
    if unknown := list(islice(stats["unknown_counts"].items(), _LISTED)):
        notes += [
            "Documents that nobody has checked for a label, by label: "
            + ", ".join(f"{name!r} ({n:,})" for name, n in unknown)
        ]
    notes += [f"mlf train would stop with this error: {doubt}" for doubt in stats["doubts"]]
    return Table(["Statistic", "Value"], rows, notes=notes)


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(map(repr, names[:_LISTED])) + more
