from collections import Counter

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import mlf
from mlf.arrays import dense
from mlf.data import Document, FeatureRow
from mlf.data.candidates import Candidates
from mlf.data.label_space import LabelSpace
from mlf.errors import ConfigError, DataError
from mlf.features.batch import Batch
from mlf.features.languages import Tokenizer
from mlf.features.options import FeatureOptions
from mlf.features.registry import VECTORIZERS
from mlf.features.subwords import Subwords
from mlf.features.tokens import Tokens, words
from mlf.model.migrations import migrate
from mlf.signals.names import LabelNames
from tests.support import news, without_truth

TEXTS = [text for text, _ in news(60)] + [
    "",
    "Wheat? 1987 wheat2 Café 日本語の本!",
    "café? 本 crude grains",
]


def batch(texts):
    return Batch([Document(n, text=text) for n, text in enumerate(texts)], Tokenizer("words"))


def twice(text):
    """Two distinct documents with the text, so that its terms are kept."""
    return batch([f"{text} 1", f"{text} 2"])


def numbers(rows, names=None):
    rows = [FeatureRow(np.flatnonzero(row), row[row != 0], names) for row in np.array(rows, float)]
    return Batch([Document(n, features=row) for n, row in enumerate(rows)], Tokenizer("words"))


def fitted(name, documents, **options):
    return VECTORIZERS[name].fit(documents, FeatureOptions(**options))


def row_of(vectorizer, text):
    values = dense(vectorizer.transform(batch([text])))[0]
    return {vectorizer.column_names()[n]: values[n] for n in np.flatnonzero(values)}


def test_words_keep_accents_and_marks_and_lose_case_and_width():
    assert words("Café_ÖL ＡＢＣ１ हिन्दी, it's") == ["café", "öl", "abc1", "हिन्दी", "it", "s"]


def test_tokenizing_in_pieces_changes_nothing():
    whole = Tokens.of_texts(TEXTS)
    joined = Tokens.joined([Tokens.of_texts(TEXTS[:7]), Tokens.of_texts(TEXTS[7:])])
    assert joined.words == whole.words
    assert list(joined.lists()) == list(whole.lists())


@pytest.mark.parametrize("name", ["terms", "subwords", "opening"])
def test_a_row_is_the_same_in_training_in_a_batch_and_alone(name):
    vectorizer, matrix = fitted(name, batch(TEXTS))
    assert matrix.nnz
    assert matrix.shape[1] == len(vectorizer.column_names())
    np.testing.assert_array_equal(
        dense(vectorizer.transform(batch(TEXTS[::-1])))[::-1], dense(matrix)
    )
    alone = [dense(vectorizer.transform(batch([text])))[0] for text in TEXTS]
    np.testing.assert_array_equal(alone, dense(matrix))


def test_terms_are_the_papers():
    vectorizer, _ = fitted("terms", batch(["The oil, oil and gas 1987", "the OIL2 gas 1987 rare"]))
    assert row_of(vectorizer, "the oil oil gas rare") == pytest.approx({"oil": 2 / 3, "gas": 1 / 3})


def test_tfidf_and_ngrams_are_scikit_learns():
    options = {"weighting": "tfidf", "normalize": "unit", "ngrams": 2, "stop_words": "none"}
    vectorizer, matrix = fitted("terms", batch(TEXTS[:60]), **options)
    peer = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2)
    expected = peer.fit_transform(TEXTS[:60]).toarray()
    assert list(vectorizer.vocabulary) == list(peer.get_feature_names_out())
    np.testing.assert_allclose(matrix.toarray(), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["terms", "subwords"])
def test_a_vectorizer_fitted_on_counts_reads_text(name):
    counted = [Document(n, counts=Counter(sorted(words(text)))) for n, text in enumerate(TEXTS)]
    vectorizer, matrix = fitted(name, Batch(counted, Tokenizer("words")))
    np.testing.assert_array_equal(dense(vectorizer.transform(batch(TEXTS))), dense(matrix))


@pytest.mark.parametrize(
    ("name", "options"), [("terms", {"ngrams": 2}), ("encoder", {"encoder": "x"})]
)
def test_options_that_need_running_text_ask_for_the_archive(name, options):
    counted = [Document(n, ("a",), counts={"oil": n}) for n in (1, 2)]
    with pytest.raises(ConfigError, match=r"full text.*reuters\.zip"):
        mlf.train(counted, learners=[{"method": "svm", "view": name}], **options)


@pytest.mark.parametrize(
    ("options", "text", "stem"),
    [
        ({"stemmer": "porter"}, "harvests harvesting", "harvest"),
        ({"stemmer": "snowball", "language": "French"}, "élèves élève", "élev"),
    ],
)
def test_stemmers(options, text, stem):
    assert fitted("terms", twice(text), **options)[0].vocabulary == (stem,)


def test_a_language_without_a_stemmer_is_told_so():
    with pytest.raises(ConfigError, match="no snowball stemmer for language pl"):
        FeatureOptions(language="pl", stemmer="snowball")


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["", "?!"], "every text is empty"),
        (["the of", "12"], "stop word"),
        (["oil", "gas"], "min-df"),
    ],
)
def test_having_no_terms_names_the_cause(texts, cause):
    with pytest.raises(DataError, match=cause):
        fitted("terms", batch(texts))


def test_subwords_share_prefixes_and_split_unspaced_scripts():
    vectorizer, _ = fitted("subwords", twice("harvest 日本語abc"))
    assert set(row_of(vectorizer, "harvesting")) == {"har…", "harv…", "harve…"}
    assert set(row_of(vectorizer, "私は日本へ")) == {"日", "本", "日本"}


@pytest.mark.parametrize(
    ("known", "other", "shared"),
    [
        ("음료가", "탄산음료를", {"음", "료", "음료"}),
        ("كتاب", "وبالكِتَاب", {"كت", "تا", "اب", "ب_", "كتا", "تاب", "اب_", "كتاب", "تاب_"}),
        ("กาแฟ", "ชอบกาแฟมาก", {"กา", "าแ", "แฟ", "กาแ", "าแฟ", "กาแฟ"}),
        ("lg폰", "lg 새폰", {"lg", "폰", "폰_"}),
    ],
)
def test_other_scripts_share_runs_of_characters(known, other, shared):
    vectorizer, _ = fitted("subwords", twice(known))
    assert set(row_of(vectorizer, other)) == shared


def test_an_older_runs_subwords_are_cut_as_they_were():
    vectorizer, _ = fitted("subwords", twice("日本語 本"))
    older = Subwords(
        **migrate(
            "subwords", 2, {"vocabulary": vectorizer.vocabulary, "weighting": vectorizer.weighting}
        )
    )
    assert set(row_of(older, "私は日本へ")) == {"日本"}


def test_any_language_and_script_trains_without_a_warning(caplog):
    pairs = [(f"ชอบกาแฟ{n}", ["a"]) for n in range(9)] + [(f"ไม่ดี{n}", ["b"]) for n in range(9)]
    for language in ("th", "Thai", "sw", "en"):
        mlf.train(pairs, language=language, jobs=1)
    assert [record for record in caplog.records if record.levelname == "WARNING"] == []


def test_the_opening_weighs_early_words_more_and_pairs_stay_inside_a_document():
    vectorizer, _ = fitted("opening", batch(["oil gas up?", "oil gas up? 2", "oil", "gas", "up"]))
    row = row_of(vectorizer, "oil gas up?")
    assert (
        set(vectorizer.column_names()) == set(row) == {"oil", "gas", "up", "oil gas", "gas up", "?"}
    )
    assert row["gas"] / row["oil"] == pytest.approx(10 / 11, abs=1e-4)


def test_names_measure_how_much_of_a_label_is_in_the_text():
    labels = LabelSpace(("crude oil", "ReleaseNote", "sauce", "!"))
    column = LabelNames.fit(without_truth(batch(TEXTS), labels)).scorer
    (shares,) = column.values(
        column.read(batch(["Release note: crude sauces"])), labels, Candidates()
    )
    row = dict(zip(labels.ids, shares[0], strict=True))
    assert row["ReleaseNote"] == pytest.approx(1)
    assert 0 < row["crude oil"] < row["sauce"] < 1
    assert row["!"] == 0


def test_measurements_are_standardised_and_a_missing_one_is_the_mean():
    vectorizer, matrix = fitted("terms", numbers([[1.5, 100, 7], [2.5, 300, 7], [np.nan, 200, 7]]))
    np.testing.assert_allclose(matrix, [[-1, -1.2247, 0], [1, 1.2247, 0], [0, 0, 0]], atol=1e-4)
    np.testing.assert_allclose(vectorizer.transform(numbers([[3, 200, 9, 5]])), [[2, 0, 0]])


def test_named_columns_are_matched_by_name():
    vectorizer, matrix = fitted("scaled", numbers([[1.5, 5], [2, 1]], ("a", "b")))
    np.testing.assert_array_equal(
        vectorizer.transform(numbers([[5, 9, 1.5]], ("b", "c", "a"))), matrix[:1]
    )
    with pytest.raises(DataError, match="lack 1 of the features"):
        vectorizer.transform(numbers([[1, 2]], ("a", "c")))


def test_memory_follows_the_non_zeros():
    spelt = str.maketrans("0123456789", "abcdefghij")
    texts = [" ".join(f"z{5 * n + k}".translate(spelt) for k in range(5)) for n in range(50_000)]
    _, matrix = fitted("terms", batch(texts), min_df=1, stop_words="none")
    assert matrix.shape[1] > 200_000  # Some of the words share a bucket.
    assert matrix.nnz == 250_000


@pytest.mark.parametrize("name", ["subwords", "opening"])
def test_a_large_corpus_that_is_worked_in_pieces_gives_the_same_matrix(name, monkeypatch):
    _, whole = fitted(name, batch(TEXTS))
    monkeypatch.setattr("mlf.features.lists._ENTRIES_PER_CHUNK", 40)
    monkeypatch.setattr("mlf.features.batch._CHARACTERS_PER_CHUNK", {"words": 300})
    _, pieces = fitted(name, batch(TEXTS))
    np.testing.assert_array_equal(dense(pieces), dense(whole))


def test_a_vowel_sign_is_no_mark():
    vectorizer, _ = fitted("opening", twice("किताब कहाँ?"))
    assert vectorizer.marks == ("?",)


def test_emoji_are_words_whatever_their_skin_tone():
    tokens = Tokenizer.for_language("en").tokenize(["Great👍🏽👍! ❤️ 🇫🇮 → é"])
    assert [tokens.words[n] for n in tokens.ids] == ["great", "👍", "👍", "❤", "🇫🇮", "é"]


def test_texts_of_emoji_alone_can_be_learnt():
    faces = {"joy": "😀😂🥳🎉", "grief": "😢😭💔🥀"}
    pairs = [(a + b, [label]) for label, own in faces.items() for a in own for b in own]
    model = mlf.train(pairs, jobs=1).model
    assert [each.labels for each in model.predict(["🥳😂🎉", "😭"])] == [["joy"], ["grief"]]
