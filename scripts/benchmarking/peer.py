"""Runs one peer, from files to predictions. It needs the peers' environment, and not mlf.

    peer.py train TOOL TRAIN TEST PREDICTIONS [--language ja] [--save MODEL]
    peer.py predict MODEL FILE

Every peer gets scikit-learn's TF-IDF with sublinear counts, and Japanese is first split by MeCab.
"""

import argparse
import json
import pickle
import sys
from pathlib import Path
from typing import Any

_NAPKINXC_THRESHOLD = 0.25


def read(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def read_splits(train: Path, test: Path, language: str) -> tuple[Any, Any, Any, Any]:
    """Return the fitted vectoriser, the two matrices, and the training labels."""
    from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

    if train.suffix == ".svm":
        from sklearn.datasets import load_svmlight_files

        x, labels, x_test, _ = load_svmlight_files([train, test], multilabel=True)
        vectoriser = TfidfTransformer(sublinear_tf=True)
        labels = [[str(int(label)) for label in own] for own in labels]
    else:
        documents = read(train)
        x, x_test = ([row["text"] for row in rows] for rows in (documents, read(test)))
        labels = [row["labels"] for row in documents]
        vectoriser = TfidfVectorizer(sublinear_tf=True)
    if language == "ja":
        import fugashi
        import ipadic

        split = fugashi.GenericTagger(f"{ipadic.MECAB_ARGS} -Owakati").parse
        x, x_test = list(map(split, x)), list(map(split, x_test))
    return vectoriser, vectoriser.fit_transform(x), vectoriser.transform(x_test), labels


def scikit_learn(x: Any, y: Any, x_test: Any, scratch: Path) -> tuple[Any, Any]:
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.svm import LinearSVC

    model = OneVsRestClassifier(LinearSVC()).fit(x, y.toarray())
    return model, [row.nonzero()[0] for row in model.predict(x_test)]


def napkinxc(x: Any, y: Any, x_test: Any, scratch: Path) -> tuple[Any, Any]:
    from napkinxc.models import PLT

    model = PLT(str(scratch / "napkinxc"))
    model.fit(x, [row.indices.tolist() for row in y])
    return model, model.predict(x_test, threshold=_NAPKINXC_THRESHOLD)


def libmultilabel(trainer: str) -> Any:
    def run(x: Any, y: Any, x_test: Any, scratch: Path) -> tuple[Any, Any]:
        from libmultilabel import linear
        from scipy.sparse import csc_matrix

        class Labels(csc_matrix):
            """LibMultiLabel 0.10 sums over axis 2 for axis 0, which SciPy 1.17 refuses."""

            def sum(self, axis: Any = None, *rest: Any, **named: Any) -> Any:
                return super().sum(0 if axis == 2 else axis, *rest, **named)

        model = getattr(linear, trainer)(Labels(y), x, options="-B 1", verbose=False)
        return model, [row.nonzero()[0] for row in linear.predict_values(model, x_test) > 0]

    return run


TOOLS = {
    "scikit-learn": scikit_learn,
    "napkinxc": napkinxc,
    "libmultilabel-thresholding": libmultilabel("train_thresholding"),
    "libmultilabel-1vsrest": libmultilabel("train_1vsrest"),
}


def write(file: Any, names: Any, predicted: Any) -> None:
    for position, columns in enumerate(predicted, start=1):
        file.write(json.dumps({"id": position, "labels": [names[k] for k in columns]}) + "\n")


def train(arguments: argparse.Namespace) -> None:
    from sklearn.preprocessing import MultiLabelBinarizer

    vectoriser, x, x_test, labels = read_splits(arguments.train, arguments.test, arguments.language)
    binariser = MultiLabelBinarizer(sparse_output=True)
    y = binariser.fit_transform(labels)
    model, predicted = TOOLS[arguments.tool](x, y, x_test, arguments.predictions.parent)
    with arguments.predictions.open("w", encoding="utf-8") as file:
        write(file, binariser.classes_, predicted)
    if arguments.save:
        from sklearn.pipeline import make_pipeline

        saved = make_pipeline(vectoriser, model), binariser.classes_
        arguments.save.write_bytes(pickle.dumps(saved))


def predict(arguments: argparse.Namespace) -> None:
    pipeline, names = pickle.loads(arguments.model.read_bytes())
    predicted = pipeline.predict([row["text"] for row in read(arguments.file)])
    write(sys.stdout, names, (row.nonzero()[0] for row in predicted))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    training, predicting = commands.add_parser("train"), commands.add_parser("predict")
    training.add_argument("tool", choices=TOOLS)
    for command, names in ((training, "train test predictions --save"), (predicting, "model file")):
        for name in names.split():
            command.add_argument(name, type=Path)
    training.add_argument("--language", default="en")
    training.set_defaults(run=train)
    predicting.set_defaults(run=predict)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
