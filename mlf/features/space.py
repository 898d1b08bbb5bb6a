"""The feature space: a model's tokenizer and all its vectorizers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from mlf.arrays import Matrix
from mlf.data.parts import Part
from mlf.errors import DataError
from mlf.features.batch import Batch, Content, Vectorizer
from mlf.features.languages import Tokenizer
from mlf.features.registry import VECTORIZERS


@dataclass(frozen=True, eq=False)
class FeatureSpace(Part, kind="feature-space"):
    content: Content
    tokenizer: Tokenizer
    views: Mapping[str, Vectorizer]

    def only(self, names: Iterable[str]) -> "FeatureSpace":
        return replace(self, views={name: self.views[name] for name in names})

    def transform(self, batch: Batch) -> dict[str, Matrix]:
        if not self._can_read(batch.content):
            raise DataError(
                f"{batch.documents[0].origin or 'the input'}: holds {batch.content}, but the model "
                f"is trained on {self.content}; give a file of the same kind as the training files"
            )
        return {name: vectorizer.transform(batch) for name, vectorizer in self.views.items()}

    def _can_read(self, content: Content) -> bool:
        if "numeric features" in (content, self.content):
            return content == self.content
        needs_order = any(
            getattr(vectorizer, "ngrams", 1) > 1 for vectorizer in self.views.values()
        )
        all_read_it = all(content in VECTORIZERS[name].contents for name in self.views)
        return content == "text" or (all_read_it and not needs_order)
