"""The change in F1 when each part of the default method is removed.

    python scripts/ablation.py DATA_FOLDER

The cases cover large and small samples, long documents and many labels per document. Each is a
random split of a corpus's training data; no test split is read.
"""

import argparse
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import corpora
import numpy as np

from mlf.data import Corpus, Document
from mlf.data.label_space import LabelSpace
from mlf.io.writers.tables import Cell, Percent, Table, render
from mlf.metrics import AVERAGES
from mlf.parallel import Executor
from mlf.training.config.config import Config
from mlf.training.cross_validation import CrossValidation
from mlf.training.evaluation.scoring import evaluate
from mlf.training.fitting import fit
from mlf.training.partition import Partition
from mlf.training.training_set import prepare

_TRAINING_SHARE = 0.72
_MAX_HELD_OUT = 6000


class Case(NamedTuple):
    corpus: str
    # The most documents to train on, and how many are joined into one.
    size: int = 15_000
    joined: int = 1
    # Use only this many documents, the longest.
    longest: int | None = None

    @property
    def description(self) -> str:
        if self.longest:
            return f"{self.corpus} (longest texts)"
        return f"{self.corpus} ({self.joined} texts joined)" if self.joined > 1 else self.corpus


TEXT = (
    *map(Case, ("reuters", "goemotions", "jser-ja", "cooking", "kote", "duee", "codiesp")),
    *(Case("finna", 8000), Case("reuters", 700), Case("jser-ja", 700), Case("cooking", 1000)),
    *(Case("reuters", longest=1200), Case("finna", longest=6000), Case("reuters", joined=4)),
)
NUMERIC = (*map(Case, ("bibtex", "medical", "emotions", "scene", "yeast")), Case("delicious", 5000))


def _svm(view: str, **options: Any) -> dict[str, Any]:
    return {"method": "selective-svm", "view": view, **options}


_UNIFORM, _SPARSE = _svm("subwords", prior="uniform"), _svm("subwords", prior="correlation")
_OPENING = _svm("opening", prior="correlation", C=0.3)
_EXACT = {"tolerance": 0.002, "least_effect": 0}
_COMBINER_VARIANTS = {
    "logistic combiner, no hidden layer": {"options": {"hidden": 0}},
    "one tuned threshold, not expected F1": {"options": {"rule": "threshold"}},
}
TEXT_VARIANTS: Mapping[str, Mapping[str, Any]] = {
    "default": {},
    "without label names": {"options": {"names": False}},
    "without the best phrase": {},
    "without the uniform SVM on subwords": {"learners": [_SPARSE, _OPENING]},
    "without the correlation SVM on subwords": {"learners": [_UNIFORM, _OPENING]},
    "without the SVM on the opening": {"learners": [_UNIFORM, _SPARSE]},
    "without the approximations for speed": {
        "learners": [svm | _EXACT for svm in (_UNIFORM, _SPARSE, _OPENING)],
        "options": {"candidates": 100},
    },
    **_COMBINER_VARIANTS,
}
NUMERIC_VARIANTS: Mapping[str, Mapping[str, Any]] = {
    "default": {},
    "without kernel ridge": {"learners": [_svm("scaled", prior="correlation")]},
    "without the SVM": {"learners": [{"method": "kernel-ridge", "view": "scaled"}]},
    **_COMBINER_VARIANTS,
}


def split(case: Case, whole: Corpus, seed: int) -> tuple[Corpus, Corpus]:
    """Draw at random, keeping repeated texts in one split."""
    if case.longest:
        lengths = [len(document.text or "") for document in whole.documents]
        whole = whole.subset(np.argsort(lengths, kind="stable")[-case.longest :])
    groups = whole.groups()
    order = np.argsort(np.random.default_rng(seed).permutation(groups.max() + 1)[groups])
    documents = [whole.documents[row] for row in order]
    if case.joined > 1:
        starts = range(0, len(documents), case.joined)
        documents = [_joined(documents[start : start + case.joined]) for start in starts]
    size = min(case.size, int(_TRAINING_SHARE * len(documents)))
    return Corpus(documents[:size]), Corpus(documents[size : size + _MAX_HELD_OUT])


def _joined(documents: Sequence[Document]) -> Document:
    labels = {label for document in documents for label in document.labels or ()}
    text = "\n".join(document.text or "" for document in documents)
    return Document(documents[0].id, tuple(sorted(labels)), text)


def measure(
    data: Path,
    cases: Sequence[Case],
    variants: Mapping[str, Any],
    seeds: int,
    max_documents: int | None,
    executor: Executor,
) -> Iterator[dict[str, Any]]:
    for case in cases:
        config = Config.from_settings(corpora.settings(case.corpus, data) | {"test": []})
        whole = config.read_splits().train
        for seed in range(seeds):
            train, held_out = (
                Corpus(part.documents[:max_documents]) for part in split(case, whole, seed)
            )
            recipes = [Config.from_settings(settings).recipe for settings in variants.values()]
            labels = LabelSpace(train.label_names)
            prepared = prepare(
                Partition(labels, train), recipes, config.features, executor, seed=seed
            )
            folds = CrossValidation(prepared, executor, seed)
            for name, recipe in zip(variants, recipes, strict=True):
                cv = _without_phrase(folds) if name == "without the best phrase" else folds
                model = fit(recipe, cv).pipeline
                for target in ("balanced", *AVERAGES) if name == "default" else ("balanced",):
                    metrics = evaluate(model, held_out, target=target).metrics
                    f1s = {average: round(metrics[f"{average}_f1"], 5) for average in AVERAGES}
                    yield {
                        "case": f"{case.description}, {len(train):,}",
                        "variant": name,
                        "target": target,
                        "seed": seed,
                        **f1s,
                    }
        logging.warning("Done: %s", case.description)


def _without_phrase(folds: CrossValidation) -> CrossValidation:
    signals = {name: signal for name, signal in folds.data.signals.items() if name != "phrase"}
    return replace(folds, data=replace(folds.data, signals=signals))


def means(rows: Sequence[dict[str, Any]], *keys: str) -> dict[tuple[str, ...], Any]:
    """Return the three F1s, averaged over the rows that agree on `keys`."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append([row[average] for average in AVERAGES])
    return {key: np.mean(group, axis=0) for key, group in groups.items()}


def parts_table(rows: Sequence[dict[str, Any]], title: str) -> Table:
    balanced = [row for row in rows if row["target"] == "balanced"]
    overall, by_case = means(balanced, "variant"), means(balanced, "variant", "case")
    body: list[list[Cell]] = []
    for (variant,), f1s in overall.items():
        changes = [
            case_f1s.mean() - by_case["default", case].mean()
            for (name, case), case_f1s in by_case.items()
            if name == variant
        ]
        verdict = [
            Percent(np.mean(changes), digits=2, signed=True),
            f"{np.less(changes, 0).sum()} of {len(changes)}",
        ]
        body.append(
            [variant, *map(Percent, f1s), *([None, None] if variant == "default" else verdict)]
        )
    header = ["Variant", "Micro", "Macro", "Labeling", "Mean change", "Cases that score lower"]
    return Table(header, body, title=title)


def plain_table(rows: Sequence[dict[str, Any]], key: str, title: str) -> Table:
    body = [[name, *map(Percent, f1s)] for (name,), f1s in means(rows, key).items()]
    return Table([key.capitalize(), "Micro", "Macro", "Labeling"], body, title=title)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with a subfolder for each corpus")
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--max-documents", type=int, help="train and score on at most this many")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    with Executor(jobs=arguments.jobs) as executor:
        common = arguments.seeds, arguments.max_documents, executor
        text = list(measure(arguments.data, TEXT, TEXT_VARIANTS, *common))
        numeric = list(measure(arguments.data, NUMERIC, NUMERIC_VARIANTS, *common))
    default = [row for row in text + numeric if row["variant"] == "default"]
    tables = (
        parts_table(text, "Text: F1 in percent, mean over the cases and seeds"),
        parts_table(numeric, "Numeric features"),
        plain_table(default, "target", "The default method for each target, over all cases"),
        plain_table(
            [r for r in default if r["target"] == "balanced"],
            "case",
            "The default method in each case",
        ),
    )
    report = (
        f"# Ablation\n\nBy `scripts/ablation.py`, with {arguments.seeds} seed(s). A case is a "
        "random split of one corpus's training data; its name ends in the number of documents "
        'trained on. "Mean change" is the change in the mean of the three F1 scores.\n\n'
    )
    report += "\n".join(render(table, "markdown") for table in tables)
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "ablation.md").write_text(report, encoding="utf-8")
    print(report)


if __name__ == "__main__":
    main()
