"""cleanlab's ranking of (document, label) pairs: cleanlab_peer.py FILE COUNT

It needs the peers' environment. Its model is a logistic regression on sublinear TF-IDF, out of five
folds, whose C has the best log loss on the first fold.
"""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from cleanlab.multilabel_classification.rank import get_label_quality_scores_per_class
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer


def main(file: str, count: str) -> None:
    warnings.simplefilter("ignore")  # A fold may lack a rare label.
    records = [json.loads(line) for line in Path(file).read_text().splitlines()]
    x = TfidfVectorizer(sublinear_tf=True).fit_transform(r["text"] for r in records)
    y = (binariser := MultiLabelBinarizer()).fit_transform(r["labels"] for r in records)
    folds = list(KFold(5, shuffle=True, random_state=0).split(x))

    def probabilities(c: float, kept: Any, held_out: Any) -> Any:
        model = OneVsRestClassifier(LogisticRegression(C=c, solver="liblinear", dual=True))
        return model.fit(x[kept], y[kept]).predict_proba(x[held_out]).clip(1e-6, 1 - 1e-6)

    def loss(c: float) -> float:
        return -np.log(np.abs(1 - y[folds[0][1]] - probabilities(c, *folds[0]))).mean()

    c, found = min((3, 10, 30, 100), key=loss), np.empty(y.shape)
    for kept, held_out in folds:
        found[held_out] = probabilities(c, kept, held_out)
    quality = get_label_quality_scores_per_class([row.nonzero()[0].tolist() for row in y], found)
    rows, labels = np.unravel_index(np.argsort(quality, axis=None)[: int(count)], y.shape)
    print(json.dumps(list(zip(rows.tolist(), binariser.classes_[labels].tolist(), strict=True))))


if __name__ == "__main__":
    main(*sys.argv[1:])
