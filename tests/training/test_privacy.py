"""A saved run holds no running text, and no word that only one document has."""

import json
import string
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mlf
from mlf.features.rare_words import RareWords
from mlf.features.string_table import hashes_of
from mlf.workflows.explain.contributions import explain_document
from mlf.workflows.explain.label_terms import TermFinder
from tests.features.tiny_encoders import save_tiny
from tests.support import FILLER, TOPICS, call, news, write_jsonl
from tests.trained import SAVED_METHODS

ALPHABETS = (
    string.ascii_lowercase,
    "абвгдежзиклмнопрстуфхцчшщыэюя",
    "".join(map(chr, range(0x4E00, 0x9000))),  # Han
    "".join(map(chr, range(0xAC00, 0xD700))),  # Hangul
    "".join(map(chr, range(0x0E01, 0x0E2F))),  # Thai
    "ابتثجحخدذرزسشصضطظعغفقكلمنهوي",
)
# The shortest piece of a planted word that no other one shares by chance.
PIECE_LENGTHS = (5, 5, 2, 2, 4, 4)


class Planter:
    """Makes documents, each with a word and a card number of its own."""

    def __init__(self):
        self.rng, self.secrets = np.random.default_rng(0), set()

    def word(self, script=0):
        word = "".join(
            ALPHABETS[script][n] for n in self.rng.integers(len(ALPHABETS[script]), size=8)
        )
        size = PIECE_LENGTHS[script]
        self.secrets |= {word, *(word[n : n + size] for n in range(len(word) - size + 1))}
        return word

    def card(self):
        card = str(self.rng.integers(10**14, 10**15))
        self.secrets |= {card, card[:10]}
        return card

    def documents(self, size, padding=0):
        documents = []
        for n, (text, labels) in enumerate(news(size, seed=len(self.secrets))):
            word, card = self.word(n % len(ALPHABETS)), self.card()
            text = " ".join([word, text, card, *self.rng.choice(FILLER, padding)])
            fields = {"name": self.word(), "card": self.card()}
            id = (card, text, f"{card[:4]}-{n}")[n % 3]
            documents.append(mlf.Document(id, tuple(labels), text, fields=fields))
        # Repeats, also in capitals, are still one document. These alone have their label.
        documents[0] = replace(documents[0], labels=("money", "seldom"))
        repeats = [replace(x, id=f"again{n}") for n, x in enumerate(documents[:6] * 3)]
        return [*documents, *repeats, replace(repeats[0], id="loud", text=repeats[0].text.upper())]


def unpacked(folder):
    """Every file's bytes, and those of every array in it."""
    for path in filter(Path.is_file, folder.rglob("*")):
        yield path.read_bytes()
        if path.suffix == ".npz":
            with np.load(path) as arrays:
                yield from (arrays[name].tobytes() for name in arrays)


def readable(secrets, folder):
    """Return those that are there as text in any encoding, as a number, or as a whole hash."""
    content, found = b"".join(unpacked(folder)), set()
    # Almost every search fails on its first four bytes, so those are looked up first.
    starts = set(np.ndarray(len(content) - 3, "<u4", content, strides=1).tolist())
    for secret, hashed in zip(secrets, hashes_of(list(secrets))[0], strict=True):
        forms = [secret.encode(name) for name in ("utf-8", "utf-16-le", "utf-32-le")]
        forms += [json.dumps(secret)[1:-1].encode(), hashed.tobytes()]
        if secret.isdigit():
            forms += [np.int64(secret).tobytes(), np.float64(secret).tobytes()]
        # Four bytes of Han in UTF-16 may be in any array by chance.
        likely = (x for x in forms if len(x) > 4 and int.from_bytes(x[:4], "little") in starts)
        if any(form in content for form in likely):
            found.add(secret)
    return found


def leaked(folder, size=60, padding=0, sides=(), **settings):
    planter = Planter()
    train = planter.documents(size, padding)
    settings |= {side: planter.documents(60) for side in sides}
    if "unlabelled" in sides:
        settings["unlabelled"] = [replace(x, labels=None) for x in settings["unlabelled"]]
    mlf.save(mlf.train(train, jobs=1, **settings), folder / "run")
    assert readable({"barley"}, folder / "run")
    return readable(planter.secrets, folder / "run")


@pytest.mark.parametrize("method", sorted(SAVED_METHODS))
def test_no_method_saves_a_word_of_one_document(method, tmp_path):
    assert not leaked(tmp_path, method=method)


@pytest.mark.parametrize(
    "settings",
    [
        {"sides": ("test", "dev", "unlabelled", "machine_tags")},
        {"sides": ("test", "dev"), "refit": True},
        {"padding": 250},
        {"options": {"retriever": "index"}},
        {"vocabulary": [{"id": x, "name": x} for x in (*TOPICS, "seldom")]},
        {"method": "svm", "min_df": 1, "ngrams": 3, "stemmer": "porter"},
        {"language": "ja"},
    ],
    ids=lambda settings: ",".join(settings),
)
def test_no_option_saves_one(settings, tmp_path):
    if "language" in settings:
        pytest.importorskip("fugashi")
    assert not leaked(tmp_path, **settings)


@pytest.mark.parametrize("effort", ["high", "max"])
def test_no_effort_saves_one(effort, tmp_path):
    pytest.importorskip("onnx")
    pytest.importorskip("torch")
    save_tiny(tmp_path / "encoder")
    assert not leaked(tmp_path, effort=effort, encoder=str(tmp_path / "encoder"))


def test_keep_texts_saves_them(tmp_path):
    assert leaked(tmp_path, keep_texts=True)


@pytest.mark.parametrize("method", ["stack", "svm"])
def test_the_order_of_terms_does_not_follow_the_texts(method):
    def terms(documents):
        model = mlf.train(documents, method=method, jobs=1).pipeline
        return [list(view.column_names()) for view in model.space.views.values()]

    documents = [
        mlf.Document(n, tuple(labels), text + "?!"[n % 2], fields={"first": text.split()[0]})
        for n, (text, labels) in enumerate(news(60))
    ]
    assert terms(documents) == terms(documents[::-1])


def test_the_words_of_phrases_are_sorted():
    columns = mlf.train(Planter().documents(60, padding=250), jobs=1).pipeline.classifier.columns
    (words,) = (column.words.strings for column in columns if column.name == "phrase")
    assert list(words) == sorted(words)


def test_trying_card_numbers_finds_far_more_than_the_real_ones():
    cards = hashes_of([str(4_000_000_000_000_000 + n) for n in range(100_000)])[0]
    accepted = RareWords.of(cards[::125]).columns(cards, 0) >= 0
    assert accepted[::125].all()
    assert accepted.mean() > 0.1


@pytest.mark.parametrize("view", ["subwords", "tfidf", "terms"])
def test_a_word_of_one_document_is_still_learnt_and_explained(view):
    texts = ["splendid", "dreadful", "猫好", "กาแฟ"]
    pairs = [(text, [str(n)]) for n, text in enumerate(texts)] * 10
    run = mlf.train(pairs, method="svm", options={"view": view, "C": 10}, jobs=1)
    assert [each.labels for each in run.model.predict(texts)] == [["0"], ["1"], ["2"], ["3"]]
    assert list(explain_document(run.pipeline, mlf.Document(1, text="splendid"))[0].terms) == [
        "splendid"
    ]
    assert not TermFinder(run.pipeline).of(0, 5).supporting


def test_report_and_audit_quote_from_the_files_while_they_hold_the_documents(news_files):
    def quotes(run):
        call("report", run, "--out", page := Path(f"page{len(list(Path().iterdir()))}.html"))
        audited = call("audit", run, "--count", 5).stdout.splitlines()
        found = [x.partition("<")[0] for x in page.read_text().split('<blockquote dir="auto">')[1:]]
        return (
            found,
            [json.loads(line)["text"] for line in audited],
            "Not quoted" in page.read_text(),
        )

    call("train", "train.jsonl", "--out", "run")
    call("train", "train.jsonl", "--out", "kept", "--keep-texts")
    before = quotes("run")
    assert len(before[0]) > 20
    assert all(before[1])
    write_jsonl("train.jsonl", news(250)[::-1])
    assert quotes("run") == before
    write_jsonl("train.jsonl", news(200, seed=5))
    assert quotes("run") == ([], [None] * 5, True)
    Path("train.jsonl").unlink()
    assert quotes("run") == ([], [None] * 5, True)
    assert "no longer exists" in call("report", "run", "--out", "gone.html").stderr
    assert quotes("kept") == before


def test_a_report_inside_the_run_quotes_nothing(news_files):
    planter = Planter()
    write_jsonl("train.jsonl", [(x.text, x.labels) for x in planter.documents(60)])
    call("train", "train.jsonl", "--out", "run")
    call("report", "run")
    call("report", "run", "--out", "run/other.html")
    assert not readable(planter.secrets, Path("run"))
    assert "so it quotes no text" in Path("run/report.html").read_text()
    Path("pages").mkdir()
    call("report", "run", "--out", "pages/report.html")
    assert readable(planter.secrets, Path("pages"))


def test_the_table_of_familiar_text_does_not_tell_a_word_of_one_document():
    planter = Planter()
    words, others = ([planter.word() for _ in range(200)] for _ in range(2))
    pairs = [(f"{text} {word}", own) for word, (text, own) in zip(words, news(200), strict=True)]
    # A text that is repeated this often is a template, but is still one document.
    familiarity = mlf.train(pairs + pairs[:5] * 30, jobs=1).pipeline.familiarity
    seen, unseen = (familiarity.of([mlf.Document(1, text=x) for x in y]) for y in (words, others))
    assert seen.mean() == pytest.approx(unseen.mean(), abs=0.03)
    assert seen[:5].mean() == pytest.approx(unseen.mean(), abs=0.08)
