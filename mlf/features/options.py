"""The options that shape features."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Le

from mlf.features.languages import Stemmer, language_code, stemmer_name
from mlf.options import option


@dataclass(frozen=True, kw_only=True)
class FeatureOptions:
    """From `stop_words` to `normalize`, these shape the `terms` view, which the papers use."""

    language: str = option(
        "en", "en, ja (by MeCab), another language's code, or none.", metavar="CODE"
    )
    stop_words: str = option(
        "auto",
        "terms view: a file of words to leave out, none, or auto (SMART's list for English).",
        metavar="FILE",
        path=True,
        not_paths=("auto", "none"),
    )
    stemmer: Stemmer = option("none", "terms view: one of NLTK's stemmers.")
    ngrams: Annotated[int, Ge(1), Le(5)] = option(
        1, "terms view: also count runs of up to this many words.", metavar="N"
    )
    min_df: Annotated[int, Ge(1)] = option(
        2, "terms view: leave out terms that fewer training documents have.", metavar="N"
    )
    weighting: Literal["counts", "tfidf"] = option(
        "counts", "terms view: counts, or (1 + log count) times IDF."
    )
    normalize: Literal["sum", "unit", "none"] = option(
        "sum", "terms view: scale each row to sum 1, or to length 1."
    )
    encoder: str | None = option(
        None,
        "A sentence encoder to add to the stack: a Hugging Face id or a folder.",
        metavar="MODEL",
    )
    encoder_tokens: Annotated[int, Ge(8)] = option(
        128, "How many tokens of each text the encoder reads.", metavar="N"
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "language", language_code(self.language))
        stemmer_name(self.stemmer, self.language)
