"""What every reader is given, and where it notes what it understood."""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Literal

from mlf.data.corpus import Layout
from mlf.data.document import Document
from mlf.readers.columns import ID_NAMES, OF_A_PERSON, Columns, folded, is_id_column, looks_like_id
from mlf.readers.labels import LabelShaper, Style
from mlf.readers.options import ReadOptions, TrainedOptions

logger = logging.getLogger(__name__)


class ReadContext:
    """One pass over some sources, to predict, to learn or evaluate, or for labels alone."""

    def __init__(
        self,
        options: ReadOptions,
        purpose: Literal["predict", "learn", "labels"],
        keep: Sequence[str] = (),
        skip: Callable[[Path], bool] | None = None,
    ) -> None:
        self.skip = skip
        self.options = options
        self.trained = options if isinstance(options, TrainedOptions) else TrainedOptions()
        self.streaming = purpose == "predict"
        self.needs_labels = purpose != "predict"
        self.needs_content = purpose != "labels"
        self.keep = tuple(keep)
        self.labels = LabelShaper(options, strict=self.needs_labels)
        self.layouts: list[Layout] = []
        # The layout of the file at hand, once its reader has noted one.
        self.layout: Layout | None = None
        # Each feature column as the user gave it, and its name in the files.
        self.field_columns = {} if options.feature_column else dict(self.trained.trained_fields)
        # For each file with a column per label, those labels.
        self.asked: dict[str, tuple[str, ...]] = {}
        self.blanks = 0
        # The documents of Label Studio's exports, whose labels are spelt as its config has them.
        self.exported: list[Document] = []
        # Which files may have no known label: those that have a place for labels, or any.
        self.untagged_files: Literal["refused", "stated", "any"] = "refused"
        # JPAT's F-terms by id, read once for all its files.
        self.f_terms: dict[str, list[str]] | None = None
        # For a table of something else than documents, what tells a folded name of its header.
        self.is_heading: Callable[[str], object] | None = None
        # Doccano's documents so far, by a hash of their id and text.
        self.doccano_documents: dict[int, Document] = {}
        self._warned: set[str] = set()

    def understood(self, layout: Layout) -> None:
        self.layout = layout
        if layout not in self.layouts:
            self.layouts.append(layout)

    def accepts_untagged_file(self) -> bool:
        has_labels = bool(self.layout and self.layout.labels)
        return self.untagged_files == "any" or (self.untagged_files == "stated" and has_labels)

    def blank(self) -> tuple[()] | None:
        """Count a document whose labels were left blank, and return what that means."""
        self.blanks += 1
        return None if self.options.blank_labels == "unknown" else ()

    def label(self, document: Document, cell: str, style: Style) -> None:
        """Label a document from one cell or line."""
        if not (cell := cell.strip()):
            document.labels = self.blank()
        else:
            document.labels, document.unknown = self.labels.parse(cell, document.origin, style)

    def find_id(
        self, columns: Columns, taken: Collection[int], cells_of: Callable[[int], Sequence[str]]
    ) -> list[int]:
        """Find the ids where no option names them: in a table, in JSON, and in a file of scores.

        They are where training had them, or under a usual name, or else in what looks like them.
        """
        trained = self.trained
        recalled = [at for at in columns.recall(trained.trained_id) if at not in taken]
        passed_over = () if trained.trained_id else trained.trained_ignored
        guessed = (
            at
            for at, name in enumerate(columns.names)
            if at not in taken and name not in passed_over and looks_like_id(name)
            if not OF_A_PERSON.search(name) and is_id_column(name, cells_of(at))
        )
        return (recalled or columns.usual(ID_NAMES, taken) or list(guessed))[:1]

    def find_text(self, columns: Columns, taken: Collection[int]) -> list[int]:
        """Find the text by usual names, where not all of training's columns are here.

        Those that are here join it.
        """
        usual, trained = columns.usual_text(taken), self.trained.trained_text
        recalled = (at for at in columns.recall(trained, partly=True) if at not in taken)
        return list(dict.fromkeys([*usual, *recalled])) if usual else []

    def find_fields(self, columns: Columns, *, demand: bool) -> dict[str, int]:
        """Return the feature columns that are here, by the names that the user gave."""
        given = self.options.feature_column
        if not given:
            found = {name: columns.recall([as_in]) for name, as_in in self.field_columns.items()}
        elif demand:
            found = {name: columns.demand_one(name, "--feature-column") for name in given}
        else:
            found = {name: columns.find(name) for name in given}
        fields = {name: places[0] for name, places in found.items() if places}
        for name, at in fields.items():
            self.field_columns.setdefault(name, columns.names[at])
        return fields

    def check_text_columns(self, origin: str, names: Iterable[str]) -> None:
        """Warn where the model learnt from several text columns, and not all are in `names`."""
        trained, here = self.trained.trained_text, set(map(folded, names))
        lacking = ", ".join(repr(name) for name in trained if folded(name) not in here)
        if lacking and len(trained) > 1 and self.needs_content and not self.options.text_column:
            self.warn_once(origin, f"lacks the text column {lacking}, which the model learnt from")

    def warn_once(self, origin: str, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            logger.warning("%s: %s", origin, message)
