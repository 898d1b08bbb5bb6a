"""The density-ratio method against other remedies for rare labels, on seven public corpora.

    python scripts/density_ratio_study.py DATA

DATA is laid out as corpora.py says. Each part writes its results to a JSON file, and the tables
and plots are drawn from those files. Everything runs on one core, and seconds are CPU seconds.
"""

import argparse
import json
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import corpora
from density_ratio_report import STEPS, draw

from mlf.metrics import parse_metrics
from mlf.parallel import Executor
from mlf.training.evaluation.scoring import Scoring
from mlf.workflows.compare.comparison import Experiment, Outcome, run_comparison
from mlf.workflows.compare.grid import make_experiments
from mlf.workflows.compare.methods import parse_methods
from mlf.workflows.compare.significance import summarize

CORPORA = ("emotions", "scene", "yeast", "medical", "bibtex", "reuters", "goemotions")
OTHER_METHODS = ("lrm-l:class_weight=balanced,name=class-weighted", "thresholded", "lrm-f", "mc")
ALPHAS = (0.02, 0.1, 0.25, 0.5, 0.75, 1)
CONVERGENCE_ALPHA = 0.1
OUTER_FOLDS = 3
SCORING = Scoring(parse_metrics(["bands"]))

Corpora = Mapping[str, Mapping[str, Any]]
Records = list[dict[str, Any]]


def cross_validation(data: Corpora) -> Records:
    """Compare the defaults with lrm-l by nested cross-validation, without test documents."""
    training = {name: {**settings, "test": []} for name, settings in data.items()}
    return _summarized(_run(_experiments(training, ["lrm-l", "density-ratio"]), OUTER_FOLDS))


def test(data: Corpora) -> Records:
    return _summarized(_run(_experiments(data, ["lrm-l", "density-ratio", *OTHER_METHODS])))


def alphas(data: Corpora) -> Records:
    """Measure the effect of α and of the step, at the C that is best for lrm-l."""
    records = []
    for name, settings in data.items():
        (plain,) = _run(_experiments({name: settings}, ["lrm-l"]))
        fixed = f"density-ratio:C={plain.diagnostics[0]['learners'][0]['C']}"
        methods = [f"{fixed},alpha={alpha}" for alpha in ALPHAS]
        methods += [f"{fixed},alpha={CONVERGENCE_ALPHA},step={step}" for step in STEPS if step]
        for outcome in _run(_experiments({name: settings}, methods)):
            (learner,) = outcome.diagnostics[0]["learners"]
            rounds, converged = (learner["by_label"][key] for key in ("rounds", "settled"))
            converged_after = [n for n, done in zip(rounds, converged, strict=True) if done]
            records.append(
                {"corpus": name, **outcome.metrics[0], "labels": len(rounds)}
                | {key: learner[key] for key in ("alpha", "C", "step", "max_rounds")}
                | {"converged_in_round": [converged_after.count(n) for n in range(max(rounds) + 1)]}
            )
    return records


PARTS: Mapping[str, Callable[[Corpora], Records]] = {
    "cross-validation": cross_validation,
    "test": test,
    "alphas": alphas,
}


def _experiments(data: Corpora, methods: Sequence[str]) -> list[Experiment]:
    return [
        experiment._replace(corpus=name)
        for name, settings in data.items()
        for experiment in make_experiments(
            [], parse_methods(methods), {**settings, "target": "macro"}
        )
    ]


def _run(experiments: Sequence[Experiment], folds: int | None = None) -> list[Outcome]:
    with Executor(jobs=1) as executor:
        return run_comparison(
            experiments, executor, SCORING, cross_validate=folds, clock=time.process_time
        )


def _summarized(outcomes: Sequence[Outcome]) -> Records:
    """Return the records of `mlf compare`, with what each fit chose."""
    records = summarize(outcomes, SCORING, "lrm-l")
    for record, outcome in zip(records, outcomes, strict=True):
        learners = [found["learners"][0] for found in outcome.diagnostics]
        record["chosen"] = [{key: x[key] for key in ("alpha", "C") if key in x} for x in learners]
    return records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="the folder that holds the corpora")
    parser.add_argument("--out", type=Path, default=Path("results/density-ratio"))
    parser.add_argument("--corpus", nargs="+", choices=corpora.NAMES, default=CORPORA)
    parser.add_argument(
        "--part", nargs="*", choices=PARTS, default=PARTS, help="with none, only draw again"
    )
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    data = {name: corpora.settings(name, arguments.data) for name in arguments.corpus}
    arguments.out.mkdir(parents=True, exist_ok=True)
    for part in arguments.part:
        lines = ",\n".join(map(json.dumps, PARTS[part](data)))
        (arguments.out / f"{part}.json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")
    draw(arguments.out, CONVERGENCE_ALPHA)


if __name__ == "__main__":
    main()
