"""Whether a new model may take the place of the one in service: `train --unless-worse`.

Documents that neither model was trained on decide. But if the training file itself has gone bad,
they do not show it: a cut file has none, and on shuffled tags both models score alike. So without
test files, the two runs' own figures are compared as well, and so are their labels.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from mlf.arrays import Ints
from mlf.data import Corpus
from mlf.errors import MlfError, RunError
from mlf.evaluation.evaluation import Evaluation
from mlf.evaluation.run import Run, read_run_folder
from mlf.metrics import LabelFigures, nine_metrics, paired_test, per_label
from mlf.runs import read_run
from mlf.runs.layout import POINTER

log = logging.getLogger(__name__)

_LEAST_DOCUMENTS, _MOST_DOCUMENTS = 20, 20_000
_LEVEL, _SHUFFLES = 0.05, 999
# Shares of the old figure that may be lost. An out-of-fold score comes from four fifths of the
# documents, against the old model's whole; and two runs' folds are dealt differently.
_FOLD_HANDICAP, _DEALING = 0.05, 0.03
# A training set under this share of the old one may have been cut.
_SHRUNK = 0.9
_LABELS_SHOWN = 5

Basis = Literal["unseen", "common"]


class LabelLoss(NamedTuple):
    label: str
    documents: int
    old_f1: float
    new_f1: float


class Trial(NamedTuple):
    """Both models on documents that are `unseen` by either, or `common` to their own figures."""

    basis: Basis
    documents: int
    metric: str
    old: float
    new: float
    p_value: float
    is_worse: bool
    lost_most: list[LabelLoss]

    def __str__(self) -> str:
        which = "that neither trained on" if self.basis == "unseen" else "that both runs scored"
        return (
            f"{self.metric} is {self.new:.4f} against {self.old:.4f} in service, on "
            f"{self.documents} documents {which} (p = {self.p_value:.3f})"
        )


@dataclass(frozen=True)
class Verdict:
    trials: list[Trial] = field(default_factory=list)
    # Why the model in service stays. With none, the new one may replace it.
    objections: list[str] = field(default_factory=list)
    # Why there was no trial on unseen documents.
    caveat: str | None = None


class Incumbent:
    """The run in service. Training shows it the documents, and then `judge` gets the new run."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._rows, self._unseen, self._answers = np.zeros(0, int), Corpus([]), Corpus([])
        self._failure: str | None = None

    @classmethod
    def of(cls, path: Path) -> "Incumbent | None":
        if not (path / POINTER).exists():
            log.info("%s holds no model yet, so there is none to compare with", path)
            return None
        try:
            return cls(read_run(path, partial(read_run_folder, with_held_out=True)))
        except RunError as error:
            log.warning("%s; so the new model is compared with none", error)
            return None

    def answer(self, scored: Corpus, seen: Corpus) -> None:
        """Label those of `scored` that neither it nor the new model, which has `seen`, has met."""
        model, tagged = self._run.model, scored.tagged()
        is_seen = np.isin(tagged.fingerprints(), np.append(model.fingerprints, seen.fingerprints()))
        rows = np.flatnonzero(~is_seen)[-_MOST_DOCUMENTS:]
        unseen = tagged.subset(rows)
        try:
            found = model.predict(unseen.documents)
        except MlfError as error:
            self._failure = f"the model in service cannot label these documents ({error})"
            return
        self._rows, self._unseen = rows, unseen
        self._answers = Corpus(
            replace(document, labels=tuple(own.labels), unknown=(), rejected=None)
            for document, own in zip(unseen.documents, found, strict=True)
        )

    def judge(self, new: Run) -> Verdict:
        trials, caveat = [], self._failure
        if new.evaluation.by_machine:
            caveat = "no person has tagged a document"
        elif len(self._rows) >= _LEAST_DOCUMENTS:
            trials.append(self._on_unseen(new))
        elif not caveat:
            caveat = f"only {len(self._rows)} scored document(s) are new to both models"
        is_tested = bool(trials and new.config.run.test)
        if not is_tested and (common := _on_common(self._run, new)):
            trials.append(common)
        objections = [str(trial) for trial in trials if trial.is_worse]
        if not is_tested:
            objections += filter(None, [_lost_labels(self._run, new)])
        if caveat:
            objections += filter(None, [_shrunk(self._run, new, trials)])
        return Verdict(trials, objections, caveat)

    def _on_unseen(self, new: Run) -> Trial:
        space = new.model.label_space
        answers = space.respell(self._answers)
        labels = tuple(dict.fromkeys(new.evaluation.labels + answers.label_names))
        truth = space.respell(self._unseen).truth(labels)
        after = _taken(new.evaluation, labels, self._rows)
        before = replace(after, predicted=truth.known_of(answers.label_matrix(labels)))
        allowed = _FOLD_HANDICAP * (new.evaluation.split == "out-of-fold")
        return _trial("unseen", before, after, new, allowed)


def _on_common(old: Run, new: Run) -> Trial | None:
    """Each against its own tags, so that to correct, rename or merge labels costs nothing."""
    if old.evaluation.by_machine or new.evaluation.by_machine:
        return None
    pairs = [[[*run.evaluation.ids] for run in (old, new)]]
    if old.evaluation.split == new.evaluation.split == "out-of-fold":
        pairs.insert(0, [_contents(old), _contents(new)])
    for first, second in pairs:
        rows = np.intersect1d(np.array(first, str), np.array(second, str), return_indices=True)[1:]
        if len(rows[0]) >= _LEAST_DOCUMENTS:
            labels = tuple(dict.fromkeys(new.evaluation.labels + old.evaluation.labels))
            step = 1 + len(rows[0]) // _MOST_DOCUMENTS
            before, after = (
                _taken(run.evaluation, labels, own[::step])
                for run, own in zip((old, new), rows, strict=True)
            )
            is_handicapped = old.evaluation.split != new.evaluation.split == "out-of-fold"
            return _trial("common", before, after, new, _DEALING + _FOLD_HANDICAP * is_handicapped)
    return None


def _contents(run: Run) -> list[str | int]:
    hashes = run.held_out.fingerprints if run.held_out else None
    return [] if hashes is None else hashes.tolist()


def _taken(evaluation: Evaluation, labels: tuple[str, ...], rows: Ints) -> Evaluation:
    whole, ids = evaluation.over(labels), tuple(evaluation.ids[row] for row in rows)
    return Evaluation(whole.split, ids, labels, whole.truth[rows], whole.predicted[rows])


def _trial(basis: Basis, before: Evaluation, after: Evaluation, new: Run, allowed: float) -> Trial:
    # Macro F1 on a week's documents is mostly luck, so a balanced model is judged by micro F1.
    metric = f"{new.model.target.replace('balanced', 'micro')}_f1"
    sides, averaged = (before, after), (before.truth + after.truth).getnnz(axis=0) > 0
    figures = [nine_metrics(side.truth, side.predicted, 0, averaged)[metric] for side in sides]
    p_value = paired_test(
        *(before.truth, [before.predicted], [after.predicted]),
        second_truth=after.truth,
        shuffles=_SHUFFLES,
        averaged=averaged,
    )[metric]
    is_worse = p_value < _LEVEL and figures[1] < (1 - allowed) * figures[0]
    lost = _lost_most(*(per_label(side.truth, side.predicted, side.labels) for side in sides))
    return Trial(basis, len(after.ids), metric, figures[0], figures[1], p_value, is_worse, lost)


def _lost_most(before: Sequence[LabelFigures], after: Sequence[LabelFigures]) -> list[LabelLoss]:
    """By the loss in F1, times the label's documents."""
    losses = [
        LabelLoss(old.label, old.support, old.f1, new.f1)
        for old, new in zip(before, after, strict=True)
        if new.f1 < old.f1
    ]
    return sorted(losses, key=lambda x: (x.new_f1 - x.old_f1) * x.documents)[:_LABELS_SHOWN]


def _lost_labels(old: Run, new: Run) -> str | None:
    """A model of another column can score well, and is no successor."""
    space, trained = new.model.label_space, set(new.model.trained_labels)
    counts = old.record["train"]["label_counts"]
    lost = {
        label: count
        for label, count in counts.items()
        if not any(space.ids[number] in trained for number in space.find(label).labels)
    }
    if 2 * sum(lost.values()) <= sum(counts.values()):
        return None
    commonest = max(lost, key=lost.__getitem__)
    return f"the new model lacks {len(lost)} labels, such as {commonest!r}, that had most tags"


def _shrunk(old: Run, new: Run, trials: Sequence[Trial]) -> str | None:
    before, after = (len(run.model.fingerprints) for run in (old, new))
    is_better = any(trial.new > trial.old and trial.p_value < _LEVEL for trial in trials)
    if after >= _SHRUNK * before or is_better:
        return None
    return (
        f"the new model has {after} distinct documents against {before}, and is not provably better"
    )
