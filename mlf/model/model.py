"""`mlf.Model`, the public class around a fitted pipeline."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, TypeAlias

from mlf.arrays import Target
from mlf.data import Corpus, Document
from mlf.data.prediction import Prediction
from mlf.errors import ConfigError
from mlf.io.markup import strip_markup
from mlf.io.values import is_frame
from mlf.model.labelling import check_options, label
from mlf.model.pipeline import Pipeline, batched
from mlf.model.promise import Promise
from mlf.model.reading import documents_for

# Returns the promise for a precision, a target, and whether it is made for each label.
PromiseSource: TypeAlias = Callable[[float, Target | None, bool], Promise]


class Model:
    """A trained model. Get one from `mlf.load`, or as the `model` of a run."""

    def __init__(self, pipeline: Pipeline, promise_source: PromiseSource | None = None) -> None:
        self._pipeline = pipeline
        self._promise_source = promise_source

    def __repr__(self) -> str:
        return f"<mlf.Model: {self.method} for {self.target} F1, {len(self.labels)} labels>"

    @property
    def labels(self) -> tuple[str, ...]:
        """The ids of the labels that it can give."""
        return self._pipeline.labels

    @property
    def names(self) -> Mapping[str, str]:
        """Each label's name, or its id where it has none. Empty if no label has a name."""
        return self._pipeline.names

    @property
    def method(self) -> str:
        """The name of the method that trained it."""
        return self._pipeline.method

    @property
    def target(self) -> Target:
        """The average of F1 that its labels are chosen for."""
        return self._pipeline.target

    def predict(
        self,
        documents: Iterable[Any],
        *,
        target: Target | None = None,
        top_k: int | None = None,
        threshold: float | None = None,
        precision: float | None = None,
        each_label: bool = False,
        **reading: Any,
    ) -> list[Prediction]:
        """Label texts, documents or a frame, by the model's own rule unless an option replaces it.

        `top_k` gives the k best labels, `threshold` those that score at least that, and both
        together the best k of the latter. A stack's scores are probabilities. `precision` accepts
        only labels of which that share is promised to be right, and adds the others as `review`.
        """
        pipeline, promise = self._pipeline, None
        if precision is not None or each_label:
            check_options(pipeline, target, top_k, threshold, precision, each_label, spelt=str)
            if not (precision and 0 < precision < 1):
                raise ConfigError(f"precision must be between 0 and 1, not {precision}")
            if self._promise_source is None:
                raise ConfigError("precision needs a model from mlf.train or mlf.load")
            promise = self._promise_source(precision, target, each_label)
        predictions: list[Any] = []
        logged: set[str] = set()
        for batch in batched(as_documents(pipeline, documents, reading)):
            labelled = label(pipeline, batch, target, top_k, threshold, promise)
            labelled.log_warnings(logged)
            predictions += labelled.predictions
        return predictions


def pipeline_of(model: Model) -> Pipeline:
    return model._pipeline


def as_documents(pipeline: Pipeline, given: Any, reading: Mapping[str, Any]) -> Iterator[Document]:
    """Turn what `predict` was given into documents. Frames and records are read as files are."""
    if isinstance(given, str):
        raise ConfigError("predict takes a list of texts, or a Path; for one text, give [text]")
    given = given.documents if isinstance(given, Corpus) else given
    is_series = hasattr(given, "iloc") and given.ndim == 1
    ids = given.index.tolist() if is_series and given.index.is_unique else []
    given = given.astype(object).fillna("") if is_series else given
    first = None
    if isinstance(given, Iterable) and not is_frame(given):
        first = list(islice(rest := iter(given), 1))
        given = chain(first, rest)
    if first is None or (first and (reading or isinstance(first[0], Mapping))):
        yield from documents_for(pipeline, given, reading)
        return
    shaped = strip_markup if pipeline.read_settings.get("strip_markup") else str
    for position, item in enumerate(given, start=1):
        if not isinstance(item, str | Document):
            raise ConfigError(f"item {position} is a {type(item).__name__}, not a text")
        id = ids[position - 1] if ids else position
        yield Document(id, text=shaped(item)) if isinstance(item, str) else item
