import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn import metrics as sk

from mlf.errors import ConfigError
from mlf.metrics import Ranking, further_metrics, parse_metrics


def figures(names, truth, scores, width=None, **options):
    order = np.argsort(-scores, axis=1)[:, :width]
    ranking = Ranking.of(csr_matrix(truth), order, np.take_along_axis(scores, order, 1))
    matrices = csr_matrix(truth), csr_matrix(scores > 0)
    return further_metrics(parse_metrics([names]), *matrices, ranking=ranking, **options)


@pytest.mark.parametrize("zero_division", [0, 1])
def test_metrics_of_sets_are_scikit_learns(problem, zero_division):
    truth, scores = problem
    pair, convention = (truth, scores > 0), {"zero_division": zero_division}
    names = "hamming-loss,subset-accuracy,jaccard,f@0.8,f@0,f@1"
    assert figures(names, truth, scores, **convention) == pytest.approx(
        {
            "hamming_loss": sk.hamming_loss(*pair),
            "subset_accuracy": sk.accuracy_score(*pair),
            "jaccard": sk.jaccard_score(*pair, average="samples", **convention),
            # α = β² / (1 + β²)
            "f@0.8": sk.fbeta_score(*pair, beta=2, average="macro", **convention),
            "f@0": sk.precision_score(*pair, average="macro", **convention),
            "f@1": sk.recall_score(*pair, average="macro", **convention),
        }
    )


@pytest.mark.parametrize("k", [1, 3, 7])
def test_ranking_metrics_are_scikit_learns(problem, k):
    truth, scores = problem
    best = scores >= np.sort(scores, axis=1)[:, [-k]]
    assert figures(f"P@{k},R@{k},nDCG@{k}", truth, scores, width=k) == pytest.approx(
        {
            f"precision@{k}": sk.precision_score(truth, best, average="samples"),
            f"recall@{k}": sk.recall_score(truth, best, average="samples", zero_division=0),
            f"ndcg@{k}": sk.ndcg_score(truth, scores, k=k),
        }
    )


def test_missing_candidates_are_misses():
    truth, scores = np.array([[True, True]]), np.array([[1, -np.inf]])
    assert figures("p@4,r@4,ndcg@4", truth, scores) == pytest.approx(
        {"precision@4": 1 / 4, "recall@4": 1 / 2, "ndcg@4": 1 / (1 + 1 / np.log2(3))}
    )


def test_bands_average_the_labels_inside_them(problem):
    truth, scores = problem
    f1s = sk.f1_score(truth, scores > 0, average=None, zero_division=0)
    counts = np.array([1000, 99, 10, 9, 1, 0, 0])
    assert figures("bands", truth, scores, counts=counts) == pytest.approx(
        {
            "macro_f1_band_0": f1s[5:].mean(),
            "macro_f1_band_1-9": f1s[3:5].mean(),
            "macro_f1_band_10-99": f1s[1:3].mean(),
            "macro_f1_band_1000+": f1s[0],
        }
    )


def test_names_are_read_as_typed():
    metrics = parse_metrics(["P@5, Hamming Loss,", "precision@5", "F@.5", "micro_f1"])
    assert [metric.key for metric in metrics] == ["precision@5", "hamming_loss", "f@0.5"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("p@0", "a rank from 1"),
        ("ndcg", "a rank from 1"),
        ("f@2", "alpha from 0 to 1"),
        ("f@nan", "alpha from 0 to 1"),
        ("jacard", "did you mean 'jaccard'"),
        ("bleu", "the further metrics are"),
    ],
)
def test_a_wrong_name_is_explained(name, message):
    with pytest.raises(ConfigError, match=message):
        parse_metrics([name])
