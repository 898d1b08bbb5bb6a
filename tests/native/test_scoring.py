import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import random

from mlf.features.tokens import Tokens, words
from mlf.native.scoring import affine_product, best_columns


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
