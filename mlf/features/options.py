"""The options that shape features."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Literal

from annotated_types import Ge, Le

from mlf.features.languages import Stemmer, language_code, stemmer_name
from mlf.options import option


@dataclass(frozen=True, kw_only=True)
class FeatureOptions:
    """An option with a `view` affects only that vectorizer or signal. Others affect all."""

    language: str = option(
        "en",
        "The language of the texts: en, ja (which uses MeCab), another language code, or none.",
        metavar="CODE",
        heading="Words",
    )
    stop_words: str = option(
        "auto",
        "The words to leave out of the terms feature set: a file, none, or auto (the SMART list "
        "for English).",
        view="terms",
        metavar="FILE",
        path=True,
        not_paths=("auto", "none"),
    )
    stemmer: Stemmer = option("none", "The NLTK stemmer for the terms feature set.", view="terms")
    ngrams: Annotated[int, Ge(1), Le(5)] = option(
        1,
        "Also count phrases of up to this many words in the terms feature set.",
        view="terms",
        metavar="N",
    )
    min_df: Annotated[int, Ge(1)] = option(
        2,
        "Leave a term out of the terms feature set if fewer than this many training documents "
        "contain it.",
        view="terms",
        metavar="N",
    )
    weighting: Literal["counts", "tfidf"] = option(
        "counts",
        "The values in the terms feature set: counts, or TF-IDF, which is (1 + log count) times "
        "IDF.",
        view="terms",
    )
    normalize: Literal["sum", "unit", "none"] = option(
        "sum",
        "Scale each document in the terms feature set to a sum of 1 (sum) or to a length of 1 "
        "(unit).",
        view="terms",
    )
    effort: Literal["fast", "high", "max"] = option(
        "fast",
        "fast learns from the words alone. high adds a pretrained encoder, which knows what words "
        "mean, and takes minutes. max also fine-tunes an encoder, and takes up to 45 minutes.",
        view="encoder",
        heading="The encoder",
    )
    encoder: str | None = option(
        None,
        "The pretrained encoder to use in place of mlf's choice: a Hugging Face id or a folder. It "
        "implies an effort of high, or more.",
        metavar="MODEL",
        view="encoder",
    )
    encoder_tokens: Annotated[int, Ge(8)] | None = option(
        None,
        "How many tokens of each text the encoder reads. By default it reads up to 2048, or fewer "
        "if they do as well on a sample.",
        metavar="N",
        view="encoder",
        former_defaults=(128, 2048),
    )
    encoder_int8: bool = option(
        True,
        "Run the encoder in 8-bit integers, which is faster, unless that distorts its vectors.",
        view="encoder",
    )
    encoder_in_run: bool = option(
        False,
        "Save the encoder with the model, so that prediction needs no download. max always does.",
        view="encoder",
    )
    tuning_tokens: Annotated[int, Ge(100)] | None = option(
        None,
        "The most tokens that max fine-tunes on. The default is 1.5 million on a CPU with "
        "bfloat16, 500,000 on other CPUs, and 10 million on a GPU.",
        metavar="N",
        view="tuned",
        former_defaults=(400_000,),
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "language", language_code(self.language))
        stemmer_name(self.stemmer, self.language)

    @property
    def has_encoder(self) -> bool:
        return self.effort != "fast" or self.encoder is not None

    def given_for(self, view: str) -> list[str]:
        """Return the names of the options for `view` that are not at their defaults."""
        # A saved config may hold the default of an earlier release.
        defaults = {
            field.name: (field.default, *field.metadata.get("former_defaults", ()))
            for field in fields(self)
            if field.metadata.get("view") == view
        }
        return [name for name, values in defaults.items() if getattr(self, name) not in values]

    def for_view(self, *views: str) -> "FeatureOptions":
        """Return a copy in which the options of all other views are at their defaults."""
        others = (x for x in fields(self) if x.metadata.get("view") not in (None, *views))
        return replace(self, **{field.name: field.default for field in others})  # type: ignore[arg-type]
