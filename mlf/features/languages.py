"""What depends on the language: the tokenizer, the stop list and the stemmer."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from mlf.data.parts import Part, require
from mlf.errors import ConfigError, MissingExtraError, suggestion
from mlf.features.tokens import EMOJI, Tokens, normalized
from mlf.shipped import shipped_folder

log = logging.getLogger(__name__)

Stemmer = Literal["none", "snowball", "porter", "lancaster"]

# The languages of NLTK's Snowball stemmers.
SNOWBALL = {
    "ar": "arabic",
    "da": "danish",
    "de": "german",
    "en": "english",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
}
# The languages of PyStemmer, which stems for name matching since it is compiled and loads fast.
PYSTEMMER = SNOWBALL | {
    "ca": "catalan",
    "cs": "czech",
    "el": "greek",
    "eo": "esperanto",
    "et": "estonian",
    "eu": "basque",
    "fa": "persian",
    "ga": "irish",
    "hi": "hindi",
    "hy": "armenian",
    "id": "indonesian",
    "lt": "lithuanian",
    "ne": "nepali",
    "pl": "polish",
    "sr": "serbian",
    "st": "sesotho",
    "ta": "tamil",
    "tr": "turkish",
    "yi": "yiddish",
}
_UNSTEMMED = {"he": "hebrew", "ja": "japanese", "ko": "korean", "th": "thai", "zh": "chinese"}
_CODES = {name: code for code, name in (PYSTEMMER | _UNSTEMMED).items()} | {"jp": "ja"}

# Thai, Lao, Myanmar, Khmer, kana and Han: scripts that put no spaces between words.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"

_JAPANESE_CONTENT_WORDS = ("名詞", "動詞", "形容詞")  # nouns, verbs, adjectives
_MECAB_CHARACTERS = 10_000  # Its lattice takes memory in proportion to the input.


def language_code(given: str) -> str:
    """Return "none" or a two- or three-letter code, also for "English" or "pt-BR"."""
    code = re.split("[-_]", given.strip().lower())[0]
    code = _CODES.get(code, code)
    if code != "none" and not re.fullmatch("[a-z]{2,3}", code):
        hint = suggestion(code, [*_CODES, "none"])
        raise ConfigError(f"language must be a code such as en or ja, or none, not {given!r}{hint}")
    return code


@dataclass(frozen=True, eq=False)
class Tokenizer(Part, kind="tokenizer"):
    """Text to words. `engine` names the software and dictionary that split the training texts."""

    version = 2

    name: Literal["words", "mecab"]
    engine: str = ""
    reads_emoji: bool = False

    def __post_init__(self) -> None:
        require(self.name in ("words", "mecab"), f"unknown tokenizer {self.name!r}")

    @classmethod
    def for_language(cls, language: str) -> "Tokenizer":
        if language == "ja":
            return cls("mecab", _mecab_engine(), reads_emoji=True)
        return cls("words", reads_emoji=True)

    def tokenize(self, texts: Sequence[str]) -> Tokens:
        return Tokens.of_texts(map(self._insert_spaces, texts), emoji=self.reads_emoji)

    @cached_property
    def _insert_spaces(self) -> Callable[[str], str]:
        if self.name == "words":
            return str
        if _mecab_engine() != self.engine:
            log.warning(
                "The model's training texts were split into words by %s, but %s is installed, so "
                "predictions may differ; install the earlier version, or train again",
                self.engine,
                _mecab_engine(),
            )
        return _japanese_words_and_emoji if self.reads_emoji else _japanese_words


def warn_of_unspaced_text(texts: Sequence[str], language: str) -> None:
    sample = "".join(text[:200] for text in texts[:: max(1, len(texts) // 200)])
    if language != "ja" and len(re.findall(f"[{UNSPACED}]", sample)) > 0.1 * len(sample):
        log.warning(
            "Much of the text is in a script without spaces between words, which this method "
            "cannot split into words under --language %s; use the default method or, for "
            "Japanese, give --language ja",
            language,
        )


def stop_list(choice: str, language: str) -> tuple[str, ...]:
    """Read a file of stop words. "auto" is SMART's list for English, and else none."""
    if choice == "none" or (choice == "auto" and language != "en"):
        return ()
    path = shipped_folder("data") / "stopwords-smart.txt" if choice == "auto" else Path(choice)
    try:
        listed = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "it is not UTF-8"
        raise ConfigError(f"cannot read the stop words in {path}: {cause}") from None
    return tuple(sorted(set(re.findall(r"[^\s,;\"]+", normalized(listed)))))


def stemmer_name(choice: Stemmer, language: str) -> str:
    """Return the name for `stemming`, or refuse a stemmer that the language lacks."""
    if choice == "snowball" and language in SNOWBALL:
        return SNOWBALL[language]
    if choice == "none" or language == "en":
        return choice
    known = ", ".join(SNOWBALL) if choice == "snowball" else "en"
    raise ConfigError(f"NLTK has no {choice} stemmer for language {language}, only for {known}")


@cache
def stemming(name: str) -> Callable[[str], str]:
    """Return the NLTK stemmer of this name, as a function of a word."""
    if name == "none":
        return str
    from nltk import stem

    english = {"porter": stem.PorterStemmer, "lancaster": stem.LancasterStemmer}
    return (english[name]() if name in english else stem.SnowballStemmer(name)).stem


def name_stemmer(language: str) -> str:
    """Return the name of the language's stemmer for `stems`."""
    return PYSTEMMER.get("no" if language in ("nb", "nn") else language, "none")


def stems(words: Sequence[str], stemmer: str) -> Sequence[str]:
    if stemmer == "none":
        return words
    import Stemmer as snowball

    # A new stemmer each time, since they are not thread-safe. No word repeats, so it has no cache.
    return snowball.Stemmer(stemmer, 0).stemWords(words)


def _japanese_words_and_emoji(text: str) -> str:
    return " ".join([_japanese_words(EMOJI.sub(" ", text)), *EMOJI.findall(text)])


def _japanese_words(text: str) -> str:
    """Return the nouns, verbs and adjectives, in their dictionary forms."""
    text = normalized(text).replace("\0", " ").encode(errors="replace").decode()
    chunks = (text[n : n + _MECAB_CHARACTERS] for n in range(0, len(text), _MECAB_CHARACTERS))
    lines = chain.from_iterable(_mecab().parse(chunk).split("\n") for chunk in chunks)
    words = [line.partition(":")[2] for line in lines if line.startswith(_JAPANESE_CONTENT_WORDS)]
    return " ".join(words)


@cache
def _mecab() -> Any:
    try:
        import fugashi
        import ipadic
    except ImportError:
        raise MissingExtraError("Japanese (--language ja)", "ja") from None
    # A line per word: its part of speech, and its dictionary form or, if unknown, itself.
    output = r"-O '' -F '%f[0]:%f[6]\n' -U '%f[0]:%m\n' -E ''"
    return fugashi.GenericTagger(f"{ipadic.MECAB_ARGS} {output}")


@cache
def _mecab_engine() -> str:
    from importlib.metadata import version

    _mecab()
    return f"fugashi {version('fugashi')} with ipadic {version('ipadic')}"
