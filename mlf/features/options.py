"""The options that shape features."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Literal

from annotated_types import Ge, Le

from mlf.features.languages import Stemmer, language_code, stemmer_name
from mlf.options import option


@dataclass(frozen=True, kw_only=True)
class FeatureOptions:
    """An option that names a `view` reaches that view alone, and the others reach all."""

    language: str = option(
        "en", "en, ja (by MeCab), another language's code, or none.", metavar="CODE"
    )
    stop_words: str = option(
        "auto",
        "terms view: a file of words to leave out, none, or auto (SMART's list for English).",
        view="terms",
        metavar="FILE",
        path=True,
        not_paths=("auto", "none"),
    )
    stemmer: Stemmer = option("none", "terms view: one of NLTK's stemmers.", view="terms")
    ngrams: Annotated[int, Ge(1), Le(5)] = option(
        1, "terms view: also count runs of up to this many words.", view="terms", metavar="N"
    )
    min_df: Annotated[int, Ge(1)] = option(
        2,
        "terms view: leave out terms that fewer training documents have.",
        view="terms",
        metavar="N",
    )
    weighting: Literal["counts", "tfidf"] = option(
        "counts", "terms view: counts, or (1 + log count) times IDF.", view="terms"
    )
    normalize: Literal["sum", "unit", "none"] = option(
        "sum", "terms view: scale each row to sum 1, or to length 1.", view="terms"
    )
    encoder: str | None = option(
        None,
        "A sentence encoder to add to the stack: a Hugging Face id or a folder.",
        metavar="MODEL",
        view="encoder",
    )
    encoder_tokens: Annotated[int, Ge(8)] = option(
        128, "How many tokens of each text the encoder reads.", metavar="N", view="encoder"
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "language", language_code(self.language))
        stemmer_name(self.stemmer, self.language)

    def given_for(self, view: str) -> list[str]:
        """Name the view's own options that are not at their defaults."""
        own = (field for field in fields(self) if field.metadata.get("view") == view)
        return [field.name for field in own if getattr(self, field.name) != field.default]

    def for_view(self, view: str) -> "FeatureOptions":
        others = (field for field in fields(self) if field.metadata.get("view", view) != view)
        return replace(self, **{field.name: field.default for field in others})  # type: ignore[arg-type]

    def paths(self) -> list[str]:
        return [getattr(self, field.name) for field in fields(self) if field.metadata.get("path")]
