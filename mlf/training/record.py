"""What made a run, as the JSON values of its `record.json`."""

import logging
import platform
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import mlf
from mlf.data import Corpus
from mlf.learners.base import Learner
from mlf.model.pipeline import Pipeline
from mlf.signals.learned import Base
from mlf.signals.tuned.signal import TunedEncoder
from mlf.training.evaluation.scoring import Frequencies

log = logging.getLogger(__name__)

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "nltk")
_LABELS_NAMED = 5


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        started, self._last = self._last, time.perf_counter()
        self.seconds[stage] = round(self._last - started, 3)


def describe_run(
    pipeline: Pipeline, train: Corpus, test: Corpus | None, *, seed: int, jobs: int
) -> dict[str, Any]:
    vectorizers: Mapping[str, Any] = pipeline.space.views
    encoder = vectorizers["encoder"].described() if "encoder" in vectorizers else None
    for signal in pipeline.classifier.columns:
        if encoder and isinstance(signal, TunedEncoder):
            encoder["tuning"] = dict(signal.details)
    overlap = {"also_in_train": test.count_among(pipeline.fingerprints)} if test else {}
    return {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"mlf": mlf.__version__, "python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
        "encoder": encoder,
        "seed": seed,
        "jobs": jobs,
        "train": _describe_corpus(train) | {"label_counts": Frequencies.of(train).labels},
        "test": _describe_corpus(test) | overlap if test else None,
    }


def describe_learner(learner: Learner, base: Base) -> dict[str, Any]:
    details = getattr(base.scorer, "details", {})
    by_label = {"by_label": {name: values.tolist() for name, values in details.items()}}
    return {"method": learner.name, **asdict(learner), **(by_label if details else {})}


def report_convergence(learner: Mapping[str, Any], labels: Sequence[str]) -> None:
    """Log how an iterative learner ended, given what `describe_learner` returned."""
    details, name = learner.get("by_label", {}), learner["method"]
    if not {"rounds", "settled"} <= details.keys():
        return
    rounds = details["rounds"]
    if learner.get("alpha") == 1:
        log.info(
            "%s: alpha is 1, which is plain logistic regression, so no reweighting was done", name
        )
    elif "alpha" in learner:
        log.info(
            "%s: %.1f rounds per label on average, %d at most",
            name,
            sum(rounds) / len(rounds),
            max(rounds),
        )
    failed = [x for x, converged in zip(labels, details["settled"], strict=True) if not converged]
    if failed:
        named = ", ".join(map(repr, failed[:_LABELS_NAMED]))
        more = f" and {len(failed) - _LABELS_NAMED} more" if len(failed) > _LABELS_NAMED else ""
        log.warning(
            "%s: %d of %d labels did not converge within %d rounds, so their last fit is used: %s",
            name,
            len(failed),
            len(labels),
            max(rounds),
            named + more,
        )


def _describe_corpus(corpus: Corpus) -> dict[str, Any]:
    return {"documents": len(corpus), "labels": len(corpus.label_names), "sha256": corpus.digest}
