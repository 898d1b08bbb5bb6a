"""A model's documents, read as its training files were."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from mlf.data import Document
from mlf.errors import ConfigError
from mlf.io import read_documents
from mlf.io.memory import Sources
from mlf.model.pipeline import Pipeline


def documents_for(
    model: Pipeline,
    data: Any,
    reading: Mapping[str, Any],
    **streaming: Any,
) -> Iterator[Document]:
    """Read `data`. `reading` holds read options, and perhaps `scores` and `score_labels`.

    `streaming` has the keyword arguments of `read_documents`.
    """
    sources, reading = Sources(), dict(reading)
    scores, label_list = reading.pop("scores", ()), reading.pop("score_labels", None)
    options = model.read_options.changed(reading)
    stream = read_documents(sources.of("data", data, texts=True), options, **streaming)
    yield from with_external_scores(stream, model, sources.named("scores", scores), label_list)


def with_external_scores(
    documents: Iterable[Document], model: Pipeline, scores: Sequence[str], label_list: str | None
) -> Iterable[Document]:
    """Attach other tools' scores. Raises at once if the model needs some that are not given."""
    needed = model.external_names
    if not needed and not scores:
        return documents
    from mlf.io.scores import ExternalScores, parse_named_files

    given = parse_named_files(scores, "--scores")
    if lacking := [name for name in needed if name not in given]:
        asked = " ".join(f"--scores {name}=FILE" for name in lacking)
        raise ConfigError(
            "this model was trained with external scores, and needs them for these documents "
            f"too; give {asked}"
        )
    if unused := [name for name in given if name not in needed]:
        raise ConfigError(
            f"--scores: this model was not trained with scores called {unused[0]}; leave them out"
        )
    external = ExternalScores(scores, label_list, model.read_options, model.label_space)
    external.require_some_of(model.label_space)
    return external.attached(documents)
