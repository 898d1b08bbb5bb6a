"""Whether a newly trained model may replace the one in service.

The two models are compared on documents that neither was trained on, and on documents that both
runs scored. Scores do not reveal every damaged export, so `data_checks` looks at the data too.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from mlf.arrays import Ints
from mlf.data import Corpus
from mlf.errors import MlfError, RunError
from mlf.metrics import LabelMetrics, nine_metrics, paired_test, per_label
from mlf.training.config.config import Config
from mlf.training.evaluation.evaluation import Evaluation
from mlf.training.run import Run, read_held_out, read_run_folder
from mlf.workflows.retraining.data_checks import Findings, check_data, check_size, predict_corpus

log = logging.getLogger(__name__)

_MIN_DOCUMENTS, _MAX_DOCUMENTS = 20, 5_000
# Two unrelated scores are compared only if each rests on this many documents.
_MIN_UNPAIRED_DOCUMENTS = 100
_SHUFFLES = 999
# The share of its F1 that a model loses out of fold, where it sees four fifths of the documents.
_OUT_OF_FOLD_LOSS = 0.05
# The share by which two runs' scores differ because their folds do.
_FOLD_NOISE = 0.03
# The share that new data may cost, such as a window that has moved to harder months.
_NEW_DATA_LOSS = 0.05
_LABELS_SHOWN = 5

Basis = Literal["unseen", "common"]
DOCUMENTS_OF = {"unseen": "new documents", "common": "documents that both were trained on"}


class LabelLoss(NamedTuple):
    label: str
    documents: int
    old_f1: float
    new_f1: float


class Trial(NamedTuple):
    """Both models' F1 on documents that neither trained on (`unseen`) or both scored (`common`)."""

    basis: Basis
    documents: int
    metric: str
    old: float
    new: float
    p_value: float
    is_worse: bool
    lost_most: list[LabelLoss]

    def __str__(self) -> str:
        return (
            f"{self.metric} is {self.new:.4f} for the new model and {self.old:.4f} for the current "
            f"one, on {self.documents} {DOCUMENTS_OF[self.basis]}"
        )


@dataclass(frozen=True)
class Verdict:
    trials: list[Trial] = field(default_factory=list)
    # Why the model in service stays. With none, the new one may replace it.
    objections: list[str] = field(default_factory=list)
    # Why there was no trial on unseen documents.
    caveat: str | None = None


class RetrainingCheck:
    """Training calls `inspect` with the documents that it has read. Then `judge` gets its run."""

    def __init__(self, old: Run, *, has_same_options: bool) -> None:
        self._old, self.has_same_options = old.with_all_scored(), has_same_options
        self._rows, self._unseen, self._predicted = np.zeros(0, int), Corpus([]), Corpus([])
        self._findings = Findings([], 0)
        self._failure: str | None = None

    @classmethod
    def against(cls, version: Path, config: Config, *, always: bool) -> "RetrainingCheck | None":
        """Return None if the options have changed, unless `always`."""
        try:
            old = read_run_folder(version)
        except RunError as error:
            log.warning("%s; the new model cannot be checked against the current one", error)
            return None
        with suppress(RunError):  # Without the held-out table, predictions are the evidence.
            old = replace(old, held_out=read_held_out(version, old.pipeline))
        has_same_options = old.config.has_options_of(config) and _has_columns_of(old, config)
        if not (has_same_options or always):
            log.info(
                "The options have changed, so the new model is not checked against the current "
                "one; give --unless-worse to check it"
            )
            return None
        return cls(old, has_same_options=has_same_options)

    def inspect(self, scored: Corpus, seen: Corpus) -> None:
        """`scored` will give the new run's metrics, from a model that is trained on `seen`."""
        model, scored = self._old.pipeline, scored.tagged()
        is_seen = np.isin(scored.fingerprints(), np.append(model.fingerprints, seen.fingerprints()))
        is_seen = np.isin(scored.groups(), scored.groups()[is_seen])
        rows = np.flatnonzero(~is_seen)[-_MAX_DOCUMENTS:]
        unseen = scored.subset(rows)
        try:
            self._predicted = predict_corpus(self._old, unseen)
            self._rows, self._unseen = rows, unseen
        except MlfError as error:
            self._failure = f"the current model cannot label these documents ({error})"
        corpus = seen or scored
        if any(document.by_machine for document in corpus.documents):
            corpus = Corpus(document for document in corpus.documents if not document.by_machine)
        if corpus and not self._old.evaluation.by_machine:
            self._findings = check_data(self._old, corpus, self._unseen, self._predicted)

    def judge(self, new: Run) -> Verdict:
        old, new = self._old, new.with_all_scored()
        trials, caveat = [], self._failure
        # A new or renamed label has no score to be compared with.
        labels = set(old.pipeline.trained_labels) & set(new.pipeline.trained_labels)
        if new.evaluation.by_machine:
            caveat = "no person has labelled a document"
        elif len(self._rows) >= _MIN_DOCUMENTS:
            trials.append(self._on_unseen(new, labels))
        elif not caveat:
            caveat = f"only {len(self._rows)} scored document(s) are new to both models"
        is_tested = bool(trials and new.config.run.test)
        if not is_tested and (common := self._on_common(new, labels)):
            trials.append(common)
        is_better = any(trial.new > trial.old and trial.p_value < 0.05 for trial in trials)
        objections = [
            *self._findings.problems,
            None if is_better else check_size(old, new),
            *(str(trial) for trial in trials if trial.is_worse),
            self._implausible_score(new),
        ]
        return Verdict(trials, list(filter(None, objections)), caveat)

    def _on_unseen(self, new: Run, compared: set[str]) -> Trial:
        space = new.pipeline.label_space
        predicted = space.respell(self._predicted)
        labels = tuple(dict.fromkeys(new.evaluation.labels + predicted.label_names))
        truth = space.respell(self._unseen).truth(labels)
        after = _subset(new.evaluation, labels, self._rows)
        before = replace(after, predicted=truth.known_of(predicted.label_matrix(labels)))
        tolerance = _OUT_OF_FOLD_LOSS if new.evaluation.split == "out-of-fold" else 0
        return self._trial("unseen", before, after, new, compared, tolerance)

    def _on_common(self, new: Run, compared: set[str]) -> Trial | None:
        """Score each model against the labels it was trained with, so corrections cost nothing."""
        old = self._old
        if old.evaluation.by_machine or new.evaluation.by_machine:
            return None
        keys = [[np.array(run.evaluation.ids, str) for run in (old, new)]]
        if old.evaluation.split == new.evaluation.split == "out-of-fold":
            keys.insert(0, [_fingerprints(old), _fingerprints(new)])
        for old_keys, new_keys in keys:
            _, old_rows, new_rows = np.intersect1d(old_keys, new_keys, return_indices=True)
            if old.evaluation.groups is None and (groups := new.evaluation.groups) is not None:
                # Earlier releases let near-duplicates inflate the scores.
                is_single = np.bincount(groups)[groups[new_rows]] == 1
                old_rows, new_rows = old_rows[is_single], new_rows[is_single]
            if len(old_rows) < _MIN_DOCUMENTS:
                continue
            labels = tuple(dict.fromkeys(new.evaluation.labels + old.evaluation.labels))
            step = 1 + len(old_rows) // _MAX_DOCUMENTS
            before = _subset(old.evaluation, labels, old_rows[::step])
            after = _subset(new.evaluation, labels, new_rows[::step])
            tolerance = _FOLD_NOISE
            if old.evaluation.split != new.evaluation.split == "out-of-fold":
                tolerance += _OUT_OF_FOLD_LOSS
            return self._trial("common", before, after, new, compared, tolerance)
        return None

    def _trial(
        self,
        basis: Basis,
        before: Evaluation,
        after: Evaluation,
        new: Run,
        compared: set[str],
        tolerance: float,
    ) -> Trial:
        """`tolerance` is the share of the old F1 that may be lost."""
        level = 0.05
        if self.has_same_options:  # This check runs every night, so false alarms must be rare.
            level, tolerance = 0.01, tolerance + _NEW_DATA_LOSS
            before, after = _only_labels(before, compared), _only_labels(after, compared)
        metric, averaged = _metric(new), (before.truth + after.truth).getnnz(axis=0) > 0
        old_f1, new_f1 = (
            nine_metrics(each.truth, each.predicted, 0, averaged)[metric]
            for each in (before, after)
        )
        p_value = paired_test(
            before.truth,
            [before.predicted],
            [after.predicted],
            second_truth=after.truth,
            shuffles=_SHUFFLES,
            averaged=averaged,
        )[metric]
        is_worse = p_value < level and new_f1 < (1 - tolerance) * old_f1
        lost = _lost_most(*(per_label(x.truth, x.predicted, x.labels) for x in (before, after)))
        return Trial(basis, len(after.ids), metric, old_f1, new_f1, p_value, is_worse, lost)

    def _implausible_score(self, new: Run) -> str | None:
        """Compare the metrics that the two runs saved. They need not share any document."""
        evaluations = self._old.evaluation, new.evaluation
        if any(len(x.ids) < _MIN_UNPAIRED_DOCUMENTS or x.by_machine for x in evaluations):
            return None
        metric = _metric(new)
        before, after = (each.metrics[metric] for each in evaluations)
        change = f"{metric} has gone from {before:.4f} to {after:.4f}"
        if after < before / 2:
            return f"{change}, so the labels do not seem to belong to the texts"
        if self._findings.share_naming_labels > 0.9 and 1 - after < (1 - before) / 2 - 0.01:
            return (
                f"{change} and the texts now contain their labels' names, "
                "so the labels seem to have leaked into the text"
            )
        return None


def _has_columns_of(old: Run, config: Config) -> bool:
    """To name the columns that the old run had found by itself changes nothing."""
    given, before, schema = config.read_options, old.config.read_options, old.pipeline.schema
    has_text = given.text_column in ((), before.text_column, schema.text)
    return has_text and given.label_column in ((), before.label_column, schema.labels)


def _metric(run: Run) -> str:
    # Macro F1 on a week's documents is mostly luck, so a balanced model is judged by micro F1.
    return f"{run.pipeline.target.replace('balanced', 'micro')}_f1"


def _fingerprints(run: Run) -> np.ndarray:
    fingerprints = run.held_out.fingerprints if run.held_out else None
    return np.zeros(0, np.uint64) if fingerprints is None else fingerprints


def _subset(evaluation: Evaluation, labels: tuple[str, ...], rows: Ints) -> Evaluation:
    whole, ids = evaluation.over(labels), tuple(evaluation.ids[row] for row in rows)
    return Evaluation(whole.split, ids, labels, whole.truth[rows], whole.predicted[rows])


def _only_labels(evaluation: Evaluation, wanted: set[str]) -> Evaluation:
    is_wanted = np.array([label in wanted for label in evaluation.labels])
    truth, predicted = evaluation.truth[:, is_wanted], evaluation.predicted[:, is_wanted]
    labels = tuple(compress(evaluation.labels, is_wanted))
    return replace(evaluation, labels=labels, truth=truth, predicted=predicted)


def _lost_most(before: Sequence[LabelMetrics], after: Sequence[LabelMetrics]) -> list[LabelLoss]:
    """Rank labels by their loss in F1 times their number of documents."""
    losses = [
        LabelLoss(old.label, old.support, old.f1, new.f1)
        for old, new in zip(before, after, strict=True)
        if new.f1 < old.f1
    ]
    return sorted(losses, key=lambda x: (x.new_f1 - x.old_f1) * x.documents)[:_LABELS_SHOWN]
