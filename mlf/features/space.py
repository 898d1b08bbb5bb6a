"""The views by name, and all of a model's views together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mlf.arrays import Matrix
from mlf.data.document import Document
from mlf.errors import ConfigError, DataError
from mlf.features.batch import IN_TURN, Batch, Content, View, Workers
from mlf.features.encoder import Encoder
from mlf.features.languages import Tokenizer
from mlf.features.names import LabelNames
from mlf.features.numeric import Numeric
from mlf.features.opening import Opening
from mlf.features.options import FeatureOptions
from mlf.features.subwords import Subwords
from mlf.features.terms import Terms
from mlf.parts import Part

_VIEWS_OF: dict[Content, tuple[str, ...]] = {
    "text": ("terms", "subwords", "names", "opening"),
    "word counts": ("terms", "subwords", "names"),
    "numeric features": ("terms", "scaled"),
}


def available_views(content: Content, options: FeatureOptions) -> tuple[str, ...]:
    if options.encoder is None:
        return _VIEWS_OF[content]
    if content != "text":
        hint = "; for Reuters, train on NLTK's archive reuters.zip" * (content == "word counts")
        raise ConfigError(
            f"the encoder needs running text, and these documents are {content}{hint}"
        )
    return (*_VIEWS_OF[content], "encoder")


def fit_view(
    name: str, batch: Batch, options: FeatureOptions, labels: Sequence[str]
) -> tuple[View, Matrix]:
    """Return a view fitted on the training documents, and their matrix."""
    available = available_views(batch.content, options)
    if name not in available:
        raise ConfigError(
            f"there is no {name} view of {batch.content}; choose from {', '.join(available)}"
            + ", or give --encoder" * (name == "encoder")
        )
    if batch.content == "numeric features":
        return Numeric.fit(batch, options if name == "terms" else None)
    match name:
        case "terms":
            return Terms.fit(batch, options)
        case "subwords":
            return Subwords.fit(batch)
        case "opening":
            return Opening.fit(batch)
        case "names":
            return LabelNames.fit(batch, labels)
    encoder = Encoder.named(str(options.encoder), options.encoder_tokens)
    return encoder, encoder.transform(batch)


@dataclass(frozen=True, eq=False)
class FeatureSpace(Part, kind="feature-space"):
    content: Content
    tokenizer: Tokenizer
    views: Mapping[str, View]

    def transform(
        self, documents: Sequence[Document], workers: Workers = IN_TURN
    ) -> dict[str, Matrix]:
        batch = Batch(documents, self.tokenizer, workers)
        if not self._reads(batch.content):
            raise DataError(
                f"{documents[0].origin or 'the input'}: holds {batch.content}, "
                f"but the model is trained on {self.content}"
            )
        return {name: view.transform(batch) for name, view in self.views.items()}

    def _reads(self, content: Content) -> bool:
        if "numeric features" in (content, self.content):
            return content == self.content
        needs_order = any(getattr(view, "ngrams", 1) > 1 for view in self.views.values())
        return content == "text" or (set(self.views) <= set(_VIEWS_OF[content]) and not needs_order)
