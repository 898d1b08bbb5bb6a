"""What every reader is given, and where it notes what it understood."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from mlf.data.corpus import Layout
from mlf.readers.labels import LabelShaper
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
        # JPAT's F-terms by id, read once for all its files.
        self.f_terms: dict[str, list[str]] | None = None
        self._warned: set[str] = set()

    def understood(self, layout: Layout) -> None:
        if layout not in self.layouts:
            self.layouts.append(layout)

    def warn_once(self, origin: str, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            logger.warning("%s: %s", origin, message)
