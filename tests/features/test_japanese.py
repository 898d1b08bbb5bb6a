import sys

import pytest

import mlf
from mlf.errors import MissingExtraError
from mlf.features import languages
from mlf.features.languages import Tokenizer

PAIRS = [
    ("猫が魚を食べた。", ["動物"]),
    ("犬が走った。", ["動物"]),
    ("株価が下がった。", ["経済"]),
    ("銀行の金利が高い。", ["経済"]),
]
PAIRS = [(f"{text}{n}", labels) for n in range(10) for text, labels in PAIRS]


def test_nouns_verbs_and_adjectives_in_their_dictionary_forms():
    tokens = Tokenizer.for_language("ja").tokenize(["ｶﾒﾗで美しい花を撮った。ＡＰＩ\0の:設計"])
    assert list(tokens.words) == ["カメラ", "美しい", "花", "撮る", "api", "設計"]


def test_a_model_labels_japanese_and_records_its_dictionary(caplog):
    run = mlf.train(PAIRS, test=PAIRS[:2], language="ja", jobs=1)
    assert [found.labels for found in run.model.predict(["猫は走る", "金利と株価"])] == [
        ["動物"],
        ["経済"],
    ]
    assert "ipadic" in run.pipeline.space.tokenizer.engine
    assert "without spaces" not in caplog.text


def test_another_dictionary_draws_a_warning(caplog):
    Tokenizer("mecab", "fugashi 0.1 with ipadic 0.1").tokenize(["猫"])
    assert "ipadic 0.1, but fugashi" in caplog.text


def test_unspaced_text_in_the_papers_terms_draws_a_warning(caplog):
    mlf.train(PAIRS, method="lrm-l", options={"C": 1}, jobs=1)
    assert "for Japanese, give --language ja" in caplog.text


def test_without_the_extra_the_error_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "fugashi", None)
    languages._mecab.cache_clear()
    languages._mecab_engine.cache_clear()
    with pytest.raises(MissingExtraError, match=r"pip install '\.\[ja\]'"):
        Tokenizer.for_language("ja")
