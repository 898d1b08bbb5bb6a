"""A corpus's matrices, labels and folds as files, for another tool to run on."""

from typing import Any, NamedTuple

from scipy.sparse import csr_matrix

from mlf.arrays import Sparse
from mlf.errors import DataError
from mlf.features.batch import Batch
from mlf.learners.logistic import LrmL
from mlf.parallel import Executor
from mlf.training.config.config import Config
from mlf.training.partition import gather
from mlf.training.recipe import Recipe
from mlf.training.training_set import prepare

SPLITS = ("train", "dev", "test")


class Split(NamedTuple):
    features: Sparse
    labels: Sparse


def export_features(
    config: Config, feature_set: str, executor: Executor
) -> tuple[dict[str, Split], dict[str, Any]]:
    """Return each split in the given feature set, and an index of the rows and columns."""
    splits = gather(config.read_splits(), config)
    run = config.run
    data = prepare(
        splits,
        [Recipe(LrmL(view=feature_set))],
        config.features,
        executor,
        n_folds=run.folds,
        seed=run.seed,
    )
    pooled = splits.pooled().labels  # With the labels that only dev or test documents have, last.
    matrices, ids = {}, {}
    for name in SPLITS:
        if not (corpus := getattr(splits, name)):
            continue
        corpus = splits.labels.respell(corpus.tagged())
        if (truth := corpus.truth(pooled.ids)).n_unknown:
            raise DataError(
                f"some labels of the {name} split are unknown, which a 0/1 matrix cannot hold; "
                "fill them in, or remove those documents"
            )
        if name == "train":
            features = data.matrices[feature_set].value
        else:
            batch = Batch(corpus.documents, data.space.tokenizer, executor)
            features = data.space.transform(batch)[feature_set]
        matrices[name] = Split(csr_matrix(features), truth.yes.astype("int8"))
        ids[name] = [document.id for document in corpus.documents]
    index = {
        "labels": pooled.ids,
        "features": list(data.space.views[feature_set].column_names()),
        "ids": ids,
        "folds": data.folds.tolist(),
    }
    return matrices, index
