"""How files are read, labels and text are shaped, and a corpus is split."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeAlias

from annotated_types import Ge, Gt, Le, Lt

from mlf.data.schema import Schema
from mlf.errors import ConfigError, suggestion
from mlf.io.registry import FORMATS
from mlf.options import option

if TYPE_CHECKING:
    FormatName: TypeAlias = str
else:
    FormatName = Literal["auto", *(name for name in FORMATS if FORMATS[name].selectable)]
PatentField: TypeAlias = Literal["title", "abstract", "claims", "description"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """A column is given by its name, by its number from 1, or as a range such as "3-8"."""

    input_format: FormatName = option(
        "auto",
        "The format of the files. auto detects it from their content and names.",
        heading="Reading files",
    )
    encoding: str | None = option(
        None, "The encoding of the files, such as cp1252, if it is not UTF-8.", metavar="NAME"
    )
    header: Literal["auto", "yes", "no"] = option(
        "auto", "Whether a table has a header row with column names."
    )
    skip_rows: Annotated[int, Ge(0)] | None = option(
        None,
        "The number of rows to skip below the header, or at the top if there is no header.",
        metavar="N",
    )
    sheet: str | None = option(None, "The sheet of an xlsx file to read.", metavar="NAME")
    text_column: tuple[str, ...] = option(
        (),
        "The column or JSON key that holds the text. Repeat it to join several.",
        metavar="COLUMN",
    )
    label_column: tuple[str, ...] = option(
        (),
        "The column that lists each document's labels. If each label has a 0/1 column, "
        "repeat the option for each.",
        metavar="COLUMN",
    )
    id_column: str | None = option(
        None, "The column that holds the document ids.", metavar="COLUMN"
    )
    feature_column: tuple[str, ...] = option(
        (),
        "A column of categories or numbers to learn from in addition to the text. Repeatable.",
        metavar="COLUMN",
    )
    ignore_column: tuple[str, ...] = option((), "A column to ignore. Repeatable.", metavar="COLUMN")
    repeated_rows: Literal["join", "keep"] | None = option(
        None,
        "What to do with rows that repeat a text or leave it blank: join their labels into one "
        "document, or keep them as separate documents.",
    )

    label_separator: str | None = option(
        None,
        "The text that separates the labels in a cell. By default, a comma, a semicolon or | is "
        "detected.",
        metavar="TEXT",
        heading="Shaping labels and text",
    )
    label_levels: bool | None = option(
        None, "Read the label columns as the levels of one path, such as Money > Refunds."
    )
    label_pattern: str | None = option(
        None, "Take each match of this regular expression as a label.", metavar="REGEX"
    )
    label_names: str | None = option(
        None,
        "Rename the labels. Each line of the file has a code and a name, or only the name for "
        "label 0, 1, 2 and so on.",
        metavar="FILE",
        path=True,
    )
    min_label_count: Annotated[int, Ge(1)] = option(
        1, "Drop the labels that have fewer than this many training documents.", metavar="N"
    )
    blank_labels: Literal["none", "unknown"] | None = option(
        None,
        "What a blank label cell means: the document has no labels (none), or it has not been "
        "labelled yet (unknown).",
    )
    unknown_flag: Literal["-1", "0"] | None = option(
        None, "If the label columns hold 1, 0 and -1: the value that means unknown."
    )
    label_numbers: Literal["counts", "1-is-yes", "2-is-yes", "codes"] | None = option(
        None, "How to read label columns that hold numbers other than 0 and 1."
    )
    fillers: Literal["drop", "keep"] | None = option(
        None,
        "What to do with NA, None, - and similar values in label cells: drop them, or keep them "
        "as labels.",
    )
    spellings: Literal["merge", "keep"] | None = option(
        None,
        "What to do with variants such as Oil and oil, or 11 and 11.0: merge them into one "
        "label, or keep them apart.",
    )
    late_label: tuple[str, ...] = option(
        (),
        "A label that was introduced partway through the file. It counts as unknown in the "
        "training rows before its first use. Repeatable.",
        metavar="LABEL",
    )
    strip_markup: bool = option(
        False, "Remove HTML and XML markup from the texts, and decode entities such as &amp;."
    )

    test_size: Annotated[float, Gt(0), Lt(1)] | None = option(
        None,
        "Hold out this fraction of the documents, such as 0.2, as the test split.",
        metavar="SHARE",
        heading="Splitting",
    )
    split_column: str | None = option(
        None, "The column that assigns each row to train or test.", metavar="COLUMN"
    )
    split_by: str | None = option(
        None,
        "Use the latest rows as the test split, ordered by this column of dates or numbers.",
        metavar="COLUMN",
    )

    wipo_section: Literal["A", "B", "C", "D", "E", "F", "G", "H"] | None = option(
        None,
        "WIPO-alpha: keep the patents whose main code is in this section.",
        heading="Patent collections",
    )
    wipo_level: Literal["section", "class", "subclass", "main-group"] = option(
        "main-group", "WIPO-alpha: the IPC level of the labels."
    )
    wipo_fields: tuple[PatentField, ...] = option(
        ("title", "abstract", "claims", "description"),
        "WIPO-alpha: the parts of a patent to use as its text.",
    )
    jpat_labels: str | None = option(
        None, "JPAT: the table of ids and F-terms.", metavar="FILE", path=True
    )
    jpat_theme: str | None = option(
        None, "JPAT: keep the patents and F-terms of this theme, such as 5J104.", metavar="THEME"
    )
    jpat_fields: tuple[PatentField, ...] = option(
        ("title", "abstract", "claims", "description"),
        "JPAT: the parts of a patent to use as its text.",
    )
    jpat_test_year: int = option(
        1998, "JPAT: test on the patents of this year and later.", metavar="YEAR"
    )

    max_document_mb: Annotated[float, Gt(0)] = option(
        32.0,
        "The largest document or line to accept, in megabytes.",
        metavar="MB",
        heading="Limits",
    )
    max_unpacked_mb: Annotated[float, Gt(0)] = option(
        8000.0,
        "The largest unpacked size to accept for an archive or compressed file, in megabytes.",
        metavar="MB",
    )
    max_feature_index: Annotated[int, Ge(1), Le(2**31 - 2)] = option(
        20_000_000, "The highest feature index to accept.", metavar="N"
    )
    max_nesting: Annotated[int, Ge(2), Le(200)] = option(
        32, "The deepest nesting to accept in JSON values and archives.", metavar="N"
    )

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise ConfigError(
                f"--encoding: {self.encoding!r} is unknown; common encodings are utf-8, cp1252 and "
                "utf-16"
            ) from None
        try:
            re.compile(self.label_pattern or "")
        except re.error as error:
            raise ConfigError(f"--label-pattern is not a regular expression: {error}") from None
        if self.label_separator == "":
            raise ConfigError(
                "--label-separator is empty; give the text that stands between labels, such as ';'"
            )
        if self.split_column and (self.split_by or self.test_size):
            raise ConfigError(
                "--split-column already decides the split; leave out --split-by and --test-size"
            )

    def changed(self, given: Mapping[str, Any]) -> Self:
        """Apply flags or keywords. One column may be named without a list."""
        known = {key.name: key.default for key in fields(ReadOptions)}
        changes: dict[str, Any] = {}
        for key, value in given.items():
            if key not in known:
                raise ConfigError(f"unknown key {key!r}{suggestion(key, known)}")
            is_one = isinstance(known[key], tuple) and isinstance(value, str)
            changes[key] = (value,) if is_one else _frozen(value)
        return replace(self, **changes)

    @property
    def trained_schema(self) -> Schema:
        """The schema of the model's training files, or an empty one where there is no model."""
        return self.schema if isinstance(self, TrainedOptions) else Schema()

    def limits(self) -> dict[str, Any]:
        """Return the limits on size, which apply to any file that is read beside the documents."""
        return {key: value for key, value in vars(self).items() if key.startswith("max_")}

    @staticmethod
    def from_saved(saved: Mapping[str, Any]) -> "ReadOptions":
        """Rebuild options from their fields, as a run holds them."""
        kind = TrainedOptions if "schema" in saved else ReadOptions
        return kind(**{name: _frozen(value) for name, value in saved.items()})


@dataclass(frozen=True, kw_only=True)
class TrainedOptions(ReadOptions):
    """The options that a run saves, with the schema of its training files.

    The schema is used only where it fits the file at hand, while a column option must fit. So a
    flag of `eval` or `predict` is a plain `dataclasses.replace`.
    """

    schema: Schema = field(default_factory=Schema)
    renamed_labels: tuple[tuple[str, str], ...] = ()
    dropped_labels: tuple[str, ...] = ()
    # As `SubjectLabels.saved` gives them.
    marc_fields: tuple[tuple[Any, ...], ...] = ()
    # The spellings that `--spellings merge` chose.
    spelt_labels: tuple[str, ...] = ()


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
