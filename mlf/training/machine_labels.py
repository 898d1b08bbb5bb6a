"""Machine labels beside human ones: which are trained on, and how good they are."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlf.data import Corpus
from mlf.data.held_out import HeldOut
from mlf.data.label_space import LabelSpace, written_labels
from mlf.errors import DataError
from mlf.metrics import nine_metrics


def marked_as_machine(corpus: Corpus) -> Corpus:
    return Corpus((replace(d, by_machine=True) for d in corpus.documents), layouts=corpus.layouts)


def spelt_as(people: Sequence[Corpus], machine: Corpus) -> Corpus:
    """Spell model-given labels as in the human-labelled data. Other labels stay as they are."""
    labels = LabelSpace(tuple(sorted({label for split in people for label in split.label_names})))
    spelt = [(text, meaning) for text in written_labels(machine) if (meaning := labels.find(text))]
    if len(labels) and machine.label_names and not spelt:
        raise DataError(
            f"none of the labels in --machine-tags, such as {machine.label_names[0]!r}, occurs in "
            "the human-labelled documents; use --vocabulary or --label-names to say which labels "
            "are the same"
        )
    return labels.also_spelt(spelt).respell(machine)


def apart_from(machine: Corpus, people: Sequence[Corpus]) -> Corpus:
    """Drop the documents that people labelled too, including the dev and test documents."""
    hashes = [split.fingerprints() for split in people]
    return machine.subset(np.flatnonzero(~np.isin(machine.fingerprints(), np.concatenate(hashes))))


def score_machine(machine: Corpus, people: Sequence[Corpus], labels: LabelSpace) -> dict[str, Any]:
    """Score the model-given labels on the documents that are also human-labelled."""
    person = labels.respell(Corpus(d for split in people for d in split.tagged().documents))
    _, machine_rows, human_rows = np.intersect1d(
        machine.fingerprints(), person.fingerprints(), return_indices=True
    )
    if not len(human_rows):
        return {}
    said = machine.subset(machine_rows).truth(labels.ids)
    truth = person.subset(human_rows).truth(labels.ids)
    metrics = nine_metrics(said.known_of(truth.yes), truth.known_of(said.yes))
    micro = {key: metrics[f"micro_{key}"] for key in ("precision", "recall", "f1")}
    return {"against_people": {"documents": len(human_rows), **micro}}


def describe_machine(
    train: Corpus, metrics: Mapping[str, Any], people: HeldOut | None, machine: HeldOut | None
) -> dict[str, Any]:
    """Describe --machine-tags for the record. Good labels are as predictable as human ones."""
    described = {"documents": sum(document.by_machine for document in train.documents), **metrics}
    described["with_peoples"] = len(train)
    if people and machine:
        described["foreseen"] = {"machine": _held_out_f1(machine), "people": _held_out_f1(people)}
    return described


def _held_out_f1(held_out: HeldOut) -> float:
    """Return the micro F1 of the held-out scores against these labels, at its best threshold."""
    truth, labels, scores = held_out.truth, held_out.table.labels, held_out.table.columns["score"]
    known = truth.are_known(labels)
    hits = np.cumsum(truth.are_true(labels)[known][np.argsort(-scores[known], kind="stable")])
    return float((2 * hits / (np.arange(1, len(hits) + 1) + truth.yes.nnz)).max(initial=0))
