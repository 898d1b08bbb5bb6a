"""The settings that every reader is given."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from mlf.data.schema import Schema
from mlf.errors import ConfigError, MlfError
from mlf.io.doubts import describe_doubt
from mlf.io.options import ReadOptions
from mlf.io.subjects import SubjectLabels

logger = logging.getLogger(__name__)


class WarnOnce:
    """Logs each warning for the first place that gives it."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def __call__(self, origin: str, message: str) -> None:
        if message not in self._seen:
            self._seen.add(message)
            logger.warning("%s: %s", origin, message)


@dataclass(frozen=True)
class Settings:
    """The user's options, and what the files are read for."""

    options: ReadOptions
    # "predict" needs content and streams. "learn" needs labels too, and "labels" only those.
    purpose: Literal["predict", "learn", "labels"]
    # The columns to copy to `Document.kept`.
    keep: tuple[str, ...] = ()
    # Whether each document gets its `row`.
    whole_rows: bool = False
    # Which files may have no known label: none, those that have a label column, or any.
    allow_unlabelled: Literal["none", "with_column", "any"] = "none"
    # False for a table of scores or corrections, whose rows are taken as they are.
    holds_documents: bool = True
    # Recognises a folded column name, in a table that lacks the usual names of a corpus.
    is_heading: Callable[[str], object] | None = None
    # Whether a vocabulary will decide which spellings are one label.
    has_vocabulary: bool = False
    # True for `stats`, which reads on where others must stop.
    only_describes: bool = False
    # The first message for each problem that is in doubt. With None, doubts are logged at once.
    doubts: dict[str, str] | None = None

    # What earlier files have shown. The loader makes new settings for the files after them.
    is_first_file: bool = True
    in_names: str = ""
    f_terms: Mapping[str, list[str]] | None = None
    marc_subjects: SubjectLabels = field(default_factory=SubjectLabels)

    warn_once: WarnOnce = field(default_factory=WarnOnce)

    def doubt(
        self, origins: str | Sequence[str], problem: str, readings: Mapping[str, str]
    ) -> None:
        """Report rows that may be misread. `readings` maps each option to when it is right."""
        origins = [origins] if isinstance(origins, str) else origins
        if self.doubts is None:
            self.warn_once(*describe_doubt(origins, problem, readings).split(": ", 1))
        elif problem not in self.doubts:
            self.doubts[problem] = describe_doubt(origins, problem, readings)

    def refuse(self, error: MlfError) -> None:
        """Raise an error about a choice that is open. `stats` notes it as a doubt, and reads on."""
        if not self.only_describes or self.doubts is None:
            raise error from None
        # After a guess, an error about the data, such as missing labels, may come from the guess.
        if isinstance(error, ConfigError) or not self.doubts:
            self.doubts.setdefault(str(error).partition(": ")[2], str(error))

    @property
    def streaming(self) -> bool:
        return self.purpose == "predict"

    @property
    def needs_labels(self) -> bool:
        return self.purpose != "predict"

    @property
    def needs_content(self) -> bool:
        return self.purpose != "labels"

    @cached_property
    def trained(self) -> Schema:
        return self.options.trained_schema

    @cached_property
    def trained_fields(self) -> dict[str, str]:
        """The model's feature columns, unless `--feature-column` replaces them."""
        return {} if self.options.feature_column else dict(self.trained.fields)

    @cached_property
    def named_columns(self) -> tuple[str, ...]:
        """Every column that an option or the model's schema asks to be read."""
        options, trained = self.options, self.trained
        return (
            *(*options.text_column, *options.label_column, *options.feature_column, *self.keep),
            *filter(None, [options.id_column]),
            *(*self.trained_fields.values(), *trained.text, *trained.labels, *trained.id),
        )
