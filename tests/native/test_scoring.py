import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix, random

from mlf.features.tokens import Tokens, words
from mlf.native.scoring import affine_product, best_columns, pair_scores


def test_the_product_is_scipys():
    features, weights = random(30, 50, 0.2, "csr", rng=0), random(50, 7, 0.3, "csr", rng=1)
    biases = np.arange(7.0)
    expected = (features @ weights).toarray() + biases
    np.testing.assert_allclose(affine_product(features, weights, biases), expected, rtol=1e-5)
    with pytest.raises(ValueError, match="do not match"):
        affine_product(features, weights[1:], biases)


@pytest.mark.parametrize("width", [1, 5, 12])
def test_best_columns_are_a_stable_sorts(width):
    scores = np.random.default_rng(0).integers(6, size=(40, 12)).astype(np.float32)
    expected = np.argsort(-scores, axis=1, kind="stable")[:, :width]
    np.testing.assert_array_equal(best_columns(scores, width), expected)


@given(st.lists(st.text() | st.text("aZ09 _-@[`{\n\0")))
def test_the_compiled_tokenizer_gives_pythons_words(texts):
    tokens = Tokens.of_texts(texts)
    assert [[tokens.words[n] for n in ids] for ids in tokens.lists()] == list(map(words, texts))
    assert len(set(tokens.words)) == len(tokens.words)


def test_many_distinct_words_keep_their_numbers():
    tokens = Tokens.of_texts([" ".join(f"w{n}" for n in range(50_000))] * 2)
    np.testing.assert_array_equal(tokens.ids, np.tile(np.arange(50_000), 2))


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_pair_scores_are_the_products_whatever_the_batch(dtype, tmp_path):
    features, weights = random(200, 900, 0.01, "csr", rng=0), random(9, 900, 0.5, "csr", rng=1)
    weights = weights.multiply(np.arange(9)[:, None] - 4).tocsr().sorted_indices()
    weights.eliminate_zeros()
    np.save(tmp_path / "values.npy", (weights.data**5).astype(dtype))
    weights.data = np.load(tmp_path / "values.npy", mmap_mode="r")
    exact = csr_matrix((weights.data.astype(float), weights.indices, weights.indptr), weights.shape)
    biases, labels = np.arange(9.0), np.random.default_rng(0).integers(9, size=(200, 4))

    scores = pair_scores(features, weights, biases, labels)
    expected = np.take_along_axis((features @ exact.T).toarray() + biases, labels, 1)
    np.testing.assert_allclose(scores, expected, rtol=1e-5)
    alone = [pair_scores(features[i], weights, biases, labels[[i]]) for i in range(200)]
    np.testing.assert_array_equal(np.vstack(alone), scores)
    with pytest.raises(ValueError, match="from 0 to 8"):
        pair_scores(features, weights, biases, labels + 1)
