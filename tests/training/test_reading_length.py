import logging

import numpy as np
import pytest

import mlf
from mlf.features.encoder.defaults import MINI_LM
from mlf.training import reading_length
from tests.features.test_encoder import downloaded
from tests.support import FILLER

# Each is in one document, so only an encoder can tell the label.
WORDS = {
    "animal": "dog cat horse wolf tiger lion goat sheep rabbit deer fox bear zebra monkey camel",
    "fruit": "apple pear plum mango lemon peach banana cherry melon grape lime fig apricot berry",
    "tool": "hammer wrench chisel drill pliers shovel axe knife rake spade saw scissors mallet",
}


def tokens_read(monkeypatch, *, comes_late, **settings):
    downloaded(MINI_LM)
    monkeypatch.setattr(reading_length, "_MIN_DOCUMENTS", 0)
    filler, pairs = " ".join(np.resize(FILLER, 64)), []
    for label, words in WORDS.items():
        for telling in (f"{word} " * 64 for word in words.split()):
            pairs.append((f"{filler} {telling}" if comes_late else telling + filler, [label]))
    run = mlf.train(
        pairs,
        test=pairs[:3],
        method="kernel-ridge",
        options={"view": "encoder"},
        encoder=MINI_LM,
        jobs=1,
        **settings,
    )
    return run.record["encoder"]["max_tokens"]


@pytest.mark.parametrize(("comes_late", "expected"), [(False, 64), (True, 2048)])
def test_it_reads_on_only_where_that_tells_more(monkeypatch, caplog, comes_late, expected):
    with caplog.at_level(logging.INFO, "mlf"):
        assert tokens_read(monkeypatch, comes_late=comes_late) == expected
    assert f"reads the first {expected} tokens" in caplog.text


def test_a_given_length_is_kept(monkeypatch):
    assert tokens_read(monkeypatch, comes_late=True, encoder_tokens=20) == 20
