"""The tables of the F-score paper: our results beside the published ones, as JSON records."""

import csv
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from mlf.data import Corpus, corpus_statistics
from mlf.data.label_space import LabelSpace
from mlf.ensemble.mc import Mc
from mlf.errors import DataError
from mlf.learners.base import Search
from mlf.learners.liblinear import Solver
from mlf.learners.logistic import LrmF, LrmL
from mlf.learners.mml import Mml
from mlf.learners.svm import Svm, SvmF, SvmJ, SvmJLiteral
from mlf.metrics import NINE
from mlf.parallel import Executor
from mlf.shipped import shipped_folder
from mlf.training.config.files import load_config
from mlf.training.cross_validation import CrossValidation
from mlf.training.evaluation.scoring import evaluate, log_overlap
from mlf.training.fitting import fit
from mlf.training.partition import Partition
from mlf.training.recipe import Recipe
from mlf.training.training_set import prepare

log = logging.getLogger(__name__)

Record = dict[str, Any]


class ErrorRateSvm(Svm):
    """SVMperf with the error rate as its loss, which is the hinge loss at C = 100·c/M."""

    def tune(self, search: Search) -> Self:
        # The paper's values of c are 10 to 10⁵.
        costs = [100 * 10**power / len(search.data.folds) for power in range(1, 6)]
        return search.best(self.grid(C=costs), search.data.n_tuning_folds)


class PaperMml(Mml):
    """MML with the paper's values of C."""

    def tune(self, search: Search) -> Self:
        self.require_known_labels(search.data)
        return search.best(self.grid(C=(0.1, 1.0, 10.0, 100.0)), search.data.n_tuning_folds)


# The paper tunes SVM-F and MML for micro F1. LRM-F maximises each label's F1, which is macro F1.
RECIPES: Mapping[int, Mapping[str, Recipe]] = {
    2: {
        "mc-micro": Recipe(Mc(), "micro"),
        "mc-macro": Recipe(Mc(), "macro"),
        "mc-labeling": Recipe(Mc(), "labeling"),
        "lrm-l": Recipe(LrmL(), "micro"),
        "lrm-f": Recipe(LrmF(), "macro"),
        "svm": Recipe(Svm(), "micro"),
        "svm-j": Recipe(SvmJ(), "micro"),
        "svm-j-literal": Recipe(SvmJLiteral(), "micro"),
        "svm-f": Recipe(SvmF(), "micro"),
        "svm-f-error": Recipe(ErrorRateSvm(), "micro"),
        "mml": Recipe(PaperMml(bias=False), "micro"),
    },
    3: {
        "mc-micro": Recipe(Mc(), "micro"),
        "lrm-micro": Recipe(Mc(), "micro", (LrmL(),)),
        "svm-micro": Recipe(Mc(), "micro", (Svm(),)),
    },
}
_DEPARTURES = {
    "svm-j-literal": "lowers the cost of negatives instead of raising that of positives; "
    "it is our guess at what the paper ran as svm-j, chosen to match that row",
    "svm-f-error": "has the error rate as its loss instead of F1; "
    "it is our guess at what the paper ran as svm-f, chosen to match that row",
    "mml": "scales feature vectors to length 1, whereas the paper scales them to sum to 1",
}


@dataclass(frozen=True)
class _Prepared:
    cv: CrossValidation
    train: Corpus
    test: Corpus
    solver: Solver


def reproduce(
    table: int, sources: Mapping[str, str | None], executor: Executor, seed: int = 0
) -> list[Record]:
    """Return a table's rows. `sources` gives each corpus's path, or None if it was not given.

    Every row has `corpus`, its values, `published`, `difference` and `note`. The values of a
    corpus that was not run are None.
    """
    # Prepare every corpus first, so that a wrong path or a missing extra is found at once.
    ready = {
        corpus: _prepare(corpus, source, executor, seed)
        for corpus, source in sources.items()
        if source is not None
    }
    if table == 1:
        return [_describe(corpus, ready.pop(corpus, None)) for corpus in sources]
    return [row for corpus in sources for row in _scores(table, corpus, ready.pop(corpus, None))]


def _prepare(corpus: str, source: str, executor: Executor, seed: int) -> _Prepared:
    path = shipped_folder("configs") / f"{corpus}.yaml"
    config = load_config(path, {"train": [source], "seed": seed})
    train, test, *_ = config.read_splits()
    if test is None:
        raise DataError(
            f"{source} holds no test documents; give a folder with both splits of {corpus}"
        )
    log_overlap(train, test)
    # No model is saved, so the terms can be exactly the paper's.
    data = prepare(
        Partition(LabelSpace(train.label_names), train),
        list(RECIPES[2].values()),
        config.features,
        executor,
        n_folds=config.run.folds,
        seed=seed,
        spell_rare=True,
    )
    return _Prepared(CrossValidation(data, executor, seed), train, test, config.run.solver)


def _describe(corpus: str, prepared: _Prepared | None) -> Record:
    (row,) = _published("corpora", corpus=corpus)
    published = {key: float(cell) if "." in cell else int(cell) for key, cell in row.items()}
    if prepared is None:
        return {"corpus": corpus, **_not_run(corpus, list(published), published)}
    statistics = asdict(corpus_statistics(prepared.train, prepared.test))
    statistics["terms"] = prepared.cv.data.matrices["terms"].value.shape[1]
    return {
        "corpus": corpus,
        **_beside({key: statistics[key] for key in published}, published, None),
    }


def _scores(table: int, corpus: str, prepared: _Prepared | None) -> Iterator[Record]:
    for method, recipe in RECIPES[table].items():
        names = {"corpus": corpus, "method": method}
        published = None
        in_paper = method.removesuffix("-literal").removesuffix("-error")
        for row in _published("scores", table=str(table), corpus=corpus, method=in_paper):
            published = {key: round(float(cell) / 100, 3) for key, cell in row.items()}
        if prepared is None:
            yield names | _not_run(corpus, NINE, published) | {"findings": None}
            continue
        log.info("Running %s on %s", method, corpus)
        fitted = fit(replace(recipe, solver=prepared.solver), prepared.cv)
        values = evaluate(fitted.pipeline, prepared.test).metrics
        chosen = [
            {key: value for key, value in learner.items() if key != "by_label"}
            for learner in fitted.diagnostics["learners"]
        ]
        compared = _beside(values, published, _DEPARTURES.get(method))
        yield names | compared | {"findings": {**fitted.diagnostics, "learners": chosen}}


def _beside(
    values: Mapping[str, float], published: Mapping[str, float] | None, note: str | None
) -> Record:
    difference = published and {key: values[key] - value for key, value in published.items()}
    return {**values, "published": published, "difference": difference, "note": note}


def _not_run(corpus: str, keys: Sequence[str], published: Mapping[str, float] | None) -> Record:
    note = f"not run: the collection is licensed; give your copy with --{corpus} PATH"
    return {**dict.fromkeys(keys), "published": published, "difference": None, "note": note}


def _published(name: str, **wanted: str) -> list[dict[str, str]]:
    """Return the published rows that match `wanted`, without those cells and the empty ones."""
    with (shipped_folder("data") / f"published-{name}.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if wanted.items() <= row.items()]
    return [{key: cell for key, cell in row.items() if cell and key not in wanted} for row in rows]
