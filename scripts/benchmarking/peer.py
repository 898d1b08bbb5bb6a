"""Runs one peer, from files to predictions. It needs the peers' environment, and not mlf.

    peer.py train TOOL TRAIN TEST FOLDER [--language ja] [--min-df N] [--top-k K] [--save MODEL]
    peer.py predict MODEL FILE

Every peer gets all cores and scikit-learn's TF-IDF with sublinear counts, and Japanese is first
split by MeCab; but the tool `characters` takes character n-grams. FOLDER gets
predictions.jsonl. --top-k is napkinXC's, and --save scikit-learn's.
"""

import argparse
import json
import os
import pickle
import sys
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

CORES = len(os.sched_getaffinity(0))
_FOLDS = 3
_NAPKINXC_THRESHOLD = 0.25


def read(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def texts(documents: list[dict[str, Any]]) -> list[str]:
    return [f"{row.get('title', '')}\n{row['text']}".lstrip() for row in documents]


def read_splits(
    train: Path, test: Path, language: str, min_df: int | None
) -> tuple[Any, Any, Any, Any]:
    """Return the fitted vectoriser, the two matrices, and the training labels.

    Without `min_df`, the texts are left as they are.
    """
    from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

    if train.suffix == ".svm":
        from sklearn.datasets import load_svmlight_files

        x, labels, x_test, _ = load_svmlight_files([train, test], multilabel=True)
        vectoriser = TfidfTransformer(sublinear_tf=True)
        labels = [[str(int(label)) for label in own] for own in labels]
    else:
        documents = read(train)
        x, x_test = texts(documents), texts(read(test))
        labels = [row["labels"] for row in documents]
        if min_df is None:
            return None, x, x_test, labels
        vectoriser = TfidfVectorizer(sublinear_tf=True, min_df=min_df)
    if language == "ja":
        import fugashi
        import ipadic

        split = fugashi.GenericTagger(f"{ipadic.MECAB_ARGS} -Owakati").parse
        x, x_test = list(map(split, x)), list(map(split, x_test))
    return vectoriser, vectoriser.fit_transform(x), vectoriser.transform(x_test), labels


class TunedSvm:
    """One-vs-rest LinearSVC, with one threshold for the best micro F1 out of fold."""

    def fit(self, x: Any, y: Any) -> "TunedSvm":
        from sklearn.model_selection import KFold

        y = y.toarray().astype(bool)
        scores = np.empty(y.shape, np.float32)
        for kept, held_out in KFold(_FOLDS, shuffle=True, random_state=0).split(x):
            scores[held_out] = self.fitted(x[kept], y[kept]).decision_function(x[held_out])
            # A label with no document would score 0, which is above most thresholds.
            scores[np.ix_(held_out, ~y[kept].any(axis=0))] = -np.inf
        self.at_least_one = y.any(axis=1).all()

        def micro_f1(threshold: float) -> float:
            chosen = self.choose(scores, threshold)
            return 2 * (chosen & y).sum() / (chosen.sum() + y.sum())

        self.threshold = max(np.linspace(-1, 0.2, 61), key=micro_f1)
        self.svm = self.fitted(x, y)
        return self

    def predict(self, x: Any) -> Any:
        chosen = self.choose(self.svm.decision_function(x), self.threshold)
        return [row.nonzero()[0] for row in chosen]

    def fitted(self, x: Any, y: Any, **options: Any) -> Any:
        from sklearn.multiclass import OneVsRestClassifier
        from sklearn.svm import LinearSVC

        return OneVsRestClassifier(LinearSVC(**options), n_jobs=CORES).fit(x, y)

    def choose(self, scores: Any, threshold: float) -> Any:
        chosen = scores > threshold
        if self.at_least_one:
            chosen[np.arange(len(scores)), scores.argmax(axis=1)] = True
        return chosen


def scikit_learn(x: Any, y: Any, x_test: Any, arguments: argparse.Namespace) -> tuple[Any, Any]:
    model = TunedSvm().fit(x, y)
    return model, model.predict(x_test)


def characters(x: Any, y: Any, x_test: Any, arguments: argparse.Namespace) -> tuple[Any, Any]:
    """A balanced LinearSVC. The longest n and one threshold are chosen on a fifth of training."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.model_selection import train_test_split

    def scores(longest: int, texts: Any, truth: Any, others: Any) -> Any:
        grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, longest), sublinear_tf=True)
        found = tuned.fitted(grams.fit_transform(texts), truth, class_weight="balanced")
        return np.where(truth.any(axis=0), found.decision_function(grams.transform(others)), -9)

    def micro_f1(choice: tuple[int, float]) -> float:
        chosen = tuned.choose(by_length[choice[0]], choice[1])
        return 2 * (chosen & y_held).sum() / (chosen.sum() + y_held.sum())

    tuned, y = TunedSvm(), y.toarray().astype(bool)
    tuned.at_least_one = y.any(axis=1).all()
    x_kept, x_held, y_kept, y_held = train_test_split(x, y, test_size=0.2, random_state=0)
    by_length = {longest: scores(longest, x_kept, y_kept, x_held) for longest in (3, 5)}
    longest, threshold = max(product(by_length, np.linspace(-1, 1, 101)), key=micro_f1)
    chosen = tuned.choose(scores(longest, x, y, x_test), threshold)
    return None, [row.nonzero()[0] for row in chosen]


def napkinxc(x: Any, y: Any, x_test: Any, arguments: argparse.Namespace) -> tuple[Any, Any]:
    from napkinxc.models import PLT

    for matrix in (x, y, x_test):
        matrix.sort_indices()  # napkinXC can crash on a row whose last index is not its largest.
    model = PLT(str(arguments.folder / "model"), threads=CORES)
    model.fit(x, [row.indices.tolist() for row in y])
    if arguments.top_k:
        return model, model.predict(x_test, top_k=arguments.top_k)
    return model, model.predict(x_test, threshold=_NAPKINXC_THRESHOLD)


def libmultilabel(trainer: str) -> Any:
    def run(x: Any, y: Any, x_test: Any, arguments: argparse.Namespace) -> tuple[Any, Any]:
        from libmultilabel import linear
        from scipy.sparse import csc_matrix

        class Labels(csc_matrix):
            """LibMultiLabel 0.10 sums over axis 2 for axis 0, which SciPy 1.17 refuses."""

            def sum(self, axis: Any = None, *rest: Any, **named: Any) -> Any:
                return super().sum(0 if axis == 2 else axis, *rest, **named)

        model = getattr(linear, trainer)(Labels(y), x, options=f"-B 1 -m {CORES}", verbose=False)
        return model, [row.nonzero()[0] for row in linear.predict_values(model, x_test) > 0]

    return run


TOOLS = {
    "scikit-learn": scikit_learn,
    "characters": characters,
    "napkinxc": napkinxc,
    "libmultilabel-thresholding": libmultilabel("train_thresholding"),
    "libmultilabel-1vsrest": libmultilabel("train_1vsrest"),
}


def write(file: Any, names: Any, predicted: Any) -> None:
    for position, columns in enumerate(predicted, start=1):
        file.write(json.dumps({"id": position, "labels": [names[k] for k in columns]}) + "\n")


def train(arguments: argparse.Namespace) -> None:
    from sklearn.preprocessing import MultiLabelBinarizer

    min_df = None if arguments.tool == "characters" else arguments.min_df
    vectoriser, x, x_test, labels = read_splits(
        arguments.train, arguments.test, arguments.language, min_df
    )
    binariser = MultiLabelBinarizer(sparse_output=True)
    y = binariser.fit_transform(labels)
    model, predicted = TOOLS[arguments.tool](x, y, x_test, arguments)
    with (arguments.folder / "predictions.jsonl").open("w", encoding="utf-8") as file:
        write(file, binariser.classes_, predicted)
    if arguments.save:
        arguments.save.write_bytes(pickle.dumps((vectoriser, model, binariser.classes_)))


def predict(arguments: argparse.Namespace) -> None:
    vectoriser, model, names = pickle.loads(arguments.model.read_bytes())
    write(sys.stdout, names, model.predict(vectoriser.transform(texts(read(arguments.file)))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    training, predicting = commands.add_parser("train"), commands.add_parser("predict")
    training.add_argument("tool", choices=TOOLS)
    for command, names in ((training, "train test folder --save"), (predicting, "model file")):
        for name in names.split():
            command.add_argument(name, type=Path)
    training.add_argument("--language", default="en")
    training.add_argument("--min-df", type=int, default=1)
    training.add_argument("--top-k", type=int)
    training.set_defaults(run=train)
    predicting.set_defaults(run=predict)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
