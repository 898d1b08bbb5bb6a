"""Save the tiny runs that are missing here: python -m tests.saved_runs.make

A run that a release has shipped is never made again. It stands for the files that users have.
"""

import csv
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import mlf
from mlf.features.encoder import sources
from mlf.io.vocabulary.options import LabelOptions
from mlf.model.runs.layout import LOCK
from tests.features.tiny_encoders import save_tiny
from tests.support import call, linear_problem, news

HERE = Path(__file__).resolve().parent
RUNS = {
    "stack": {},
    "stack-threshold": {"options": {"rule": "threshold", "hidden": 0}},
    "stack-numbers": {"options": {"hidden": 2}},
    "stack-2": {},
    "stack-index": {
        "vocabulary": "vocabulary.csv",
        "options": {"retriever": "index", "hidden": 2},
    },
    "name-matching": {"vocabulary": "vocabulary.csv"},
    "stack-pool": {"options": {"hidden": 2}},
    "stack-max": {"effort": "max", "tuning_tokens": 1000, "options": {"hidden": 2}},
    "mc-outside": {"method": "mc", "scores": ["other=scores.txt"]},
    "stack-high": {"effort": "high", "encoder_in_run": True, "options": {"hidden": 2}},
    "stack-outside": {"options": {"hidden": 2, "retriever": "index"}},
    "stack-promise": {"options": {"hidden": 2}},
    "stack-3": {"options": {"hidden": 2}},
    "stack-tokens": {"effort": "max", "tuning_tokens": 1000, "options": {"hidden": 2}},
    "stack-low-rank": {"effort": "max", "tuning_tokens": 1000, "options": {"hidden": 2}},
    "rolled-back": {"options": {"hidden": 2}},  # With a second version, which is withdrawn.
    "stack-rare": {"options": {"hidden": 2}},
    "stack-familiar": {"options": {"hidden": 2}},
    "mc-schema": {"method": "mc"},
    "mc": {"method": "mc"},
    "mml": {"method": "mml"},
    "density-ratio": {"method": "density-ratio", "options": {"alpha": 0.5, "C": 1}},
}


def documents_of(name):
    return HERE / ("numbers.csv" if name.endswith("numbers") else "texts.csv")


def flags_of(name):
    return ["--scores", f"other={HERE / 'scores.txt'}"] * name.endswith("outside")


def _write_documents():
    features, truth = linear_problem(n_documents=24, n_features=4, n_labels=2)
    numbers = [
        [*(f"{value:.3f}" for value in row), "hot;" * int(hot) + "wet" * int(wet)]
        for row, (hot, wet) in zip(features.toarray(), truth, strict=True)
    ]
    texts = [[text, ";".join(labels)] for text, labels in news(24)]
    for path, rows in (
        (documents_of("numbers"), [[*"abcd", "labels"], *numbers]),
        (documents_of("texts"), [["text", "labels"], *texts]),
    ):
        if not path.exists():
            with path.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file, lineterminator="\n").writerows(rows)


def _train(name, settings):
    """A corpus in memory leaves no path in the config, and any other is taken out."""
    documents = list(mlf.read(documents_of(name)).documents)
    if name == "mc-schema":  # From a table, whose schema the run saves.
        table = {"text": [d.text for d in documents], "tags": [list(d.labels) for d in documents]}
        return mlf.train(table, folds=2, jobs=1, **settings)
    if name == "stack-pool":  # With one label on each document.
        documents = [replace(d, labels=d.labels[:1]) for d in documents]
        documents += [mlf.Document(n, None, text) for n, (text, _) in enumerate(news(50, seed=1))]
    if name == "stack-3":  # Long enough for phrases, and with a machine's tags.
        documents = [replace(d, text=f"{d.text} 음료 " * 20) for d in documents]
        documents += [
            mlf.Document(n, tuple(own), text * 22, by_machine=True)
            for n, (text, own) in enumerate(news(20, seed=1), start=100)
        ]
    if name == "stack-rare":  # So few that some words are in one document only.
        documents = documents[:8]
    if name == "stack-familiar":  # Enough for the table of familiar text.
        return mlf.train(news(120, seed=2), test=documents, folds=2, jobs=1, **settings)
    if name == "stack-promise":  # Enough for a promise, and a combiner that has seen every fold.
        return mlf.train(news(300, seed=2), test=documents, jobs=1, **settings)
    if name == "stack-outside":
        with chdir(HERE):
            run = mlf.train(documents, folds=2, jobs=1, scores=["other=scores.txt"], **settings)
        return replace(run, config=replace(run.config, run=replace(run.config.run, scores=())))
    if "effort" in settings:
        return _with_a_random_encoder(documents, settings)
    if "vocabulary" not in settings:
        with chdir(HERE):
            run = mlf.train(documents, folds=2, jobs=1, **settings)
        if name == "mc-outside":
            classifier = run.pipeline.classifier
            rules = {target: rule.moved(1, 0.01) for target, rule in classifier.rules.items()}
            run = replace(run, config=replace(run.config, run=replace(run.config.run, scores=())))
            run = replace(
                run, pipeline=replace(run.pipeline, classifier=replace(classifier, rules=rules))
            )
        return run
    for n, document in enumerate(documents):
        document.fields = {"desk": "ab"[n % 2], "year": 2000 + n}
    with chdir(HERE):
        train = None if name == "name-matching" else documents
        run = mlf.train(train, test=documents, folds=2, jobs=1, **settings)
    return replace(run, config=replace(run.config, labels=LabelOptions()))


def _with_a_random_encoder(documents, settings):
    """The run holds the encoder, so its folder's path is never needed."""
    with TemporaryDirectory() as folder, patch.object(sources, "_local_folder", lambda _: tiny):
        tiny, locate = save_tiny(Path(folder, "tiny")), sources.locate
        with patch.object(sources, "locate", lambda name: locate(str(tiny))._replace(name=name)):
            return mlf.train(documents, folds=2, jobs=1, encoder="tiny", **settings)


def main():
    _write_documents()
    for name, settings in RUNS.items():
        if not (run := HERE / name).exists():
            mlf.save(_train(name, settings), run)
            (run / LOCK).unlink()
            call(
                "predict", run, documents_of(name), *flags_of(name), "--out", run / "expected.jsonl"
            )
            if name == "stack-promise":
                promised = "--precision", 0.9, "--out", run / "promised.jsonl"
                call("predict", run, documents_of(name), *promised)
                call("audit", run, "--count", 5, "--out", run / "audited.jsonl")


if __name__ == "__main__":
    main()
