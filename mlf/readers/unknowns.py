"""What only a whole corpus can tell about the labels that are unknown."""

import logging
from collections.abc import Iterable, Sequence
from itertools import chain

from mlf.data.document import Document
from mlf.errors import ConfigError, suggestion
from mlf.readers.context import ReadContext
from mlf.readers.labels import without

logger = logging.getLogger(__name__)

_TELLING_SHARE = 0.05


def settle(documents: Sequence[Document], context: ReadContext) -> None:
    """Apply `--blank-labels` across the files, or warn where it should be given."""
    meaning = context.options.blank_labels
    if meaning == "none":
        for document in documents:
            document.rejected = None
        return
    _mark_absent_columns(documents, context)
    if meaning or not context.needs_content:
        return
    if context.blanks > _TELLING_SHARE * len(documents):
        logger.warning(
            "the labels of %d of %d documents are blank, which is read as having none; give "
            "--blank-labels unknown if nobody has tagged them, or --blank-labels none if it is so",
            *(context.blanks, len(documents)),
            extra={"stands_last": True},  # It qualifies the scores, and progress would bury it.
        )
    if {document.rejected for document in documents if document.labels is not None} == {()}:
        logger.warning(
            "no document says no to a label, and a label that it leaves out is unknown; "
            "if that means no, give --blank-labels none"
        )


def _mark_absent_columns(documents: Sequence[Document], context: ReadContext) -> None:
    """A table with a column per label never asked about those that only another table has."""
    trained = context.trained.trained_labels if context.trained.trained_flags else ()
    shape = context.labels.shape
    everywhere = shape(chain(trained, *context.asked.values())) if context.asked else ()
    absent = {name: without(everywhere, shape(own)) for name, own in context.asked.items()}
    if any(absent.values()):
        for document in documents:
            _add(document, absent.get(document.origin.rpartition(":")[0], ()))


def mark_late_labels(documents: Sequence[Document], late: Iterable[str]) -> None:
    """Make each of these labels unknown in the documents before the first that has it."""
    for label in late:
        uses = (row for row, document in enumerate(documents) if label in (document.labels or ()))
        if (first := next(uses, None)) is None:
            names = {name for document in documents for name in document.labels or ()}
            raise ConfigError(f"--late-label: no document has {label!r}{suggestion(label, names)}")
        for document in documents[:first]:
            _add(document, (label,))


def close_complete(documents: Sequence[Document]) -> None:
    """Drop the list of rejected labels from each document that answers for every label.

    Only training files say what every label is. A test file may ask about a few of them.
    """
    if listing := [document for document in documents if document.rejected is not None]:
        names = {name for d in documents for name in chain(d.labels or (), d.rejected or ())}
        for document in listing:
            if len(document.labels or ()) + len(document.rejected or ()) == len(names):
                document.rejected = None


def _add(document: Document, unknown: tuple[str, ...]) -> None:
    if document.rejected is not None:
        document.rejected = without(document.rejected, unknown)
    elif document.labels is not None:
        document.unknown = without(document.unknown + unknown, document.labels)
