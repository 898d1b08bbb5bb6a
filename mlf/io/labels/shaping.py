"""The options that change labels once they are parsed: a pattern, new names, labels to drop."""

import csv
import json
import logging
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain

from mlf.data.document import Document
from mlf.errors import DataError
from mlf.io.flags import FILLERS, NONE_WORDS, filler_key
from mlf.io.label_config import aliases_in
from mlf.io.labels.notation import unbracketed
from mlf.io.labels.parsing import BLANK, without
from mlf.io.labels.spellings import spelling_key
from mlf.io.options import ReadOptions, TrainedOptions
from mlf.io.settings import Settings
from mlf.io.streams import open_file

logger = logging.getLogger(__name__)

# Bounds the memory of an endless stream.
_MAX_REPORTED = 1_000_000


class LabelShaper:
    """Applies the label options. Without any, labels stay as written, less repeats and blanks."""

    def __init__(self, options: ReadOptions) -> None:
        trained = options if isinstance(options, TrainedOptions) else TrainedOptions()
        self._options = options
        self._pattern = re.compile(options.label_pattern) if options.label_pattern else None
        self._dropped = frozenset(trained.dropped_labels)
        self.renamed = dict(trained.renamed_labels)
        if options.label_names:
            self.renamed = read_label_names(options.label_names, options)
        self._fillers = FILLERS | NONE_WORDS if options.fillers == "drop" else ()
        # For `--spellings merge`: each label's chosen spelling, by its `spelling_key`.
        self.spellings = {spelling_key(name): name for name in trained.spelt_labels}
        self._new_names = frozenset(self.renamed.values())
        # For `report`: the labels that the pattern missed, and those that needed a new name.
        self._unmatched: list[str] = []
        self._codes: dict[str, None] = {}
        self._shape_label = lru_cache(maxsize=1 << 16)(self._shape_new_label)
        self.shape = lru_cache(maxsize=1 << 10)(self._shape_new_set)

    def apply(self, documents: Iterable[Document], *, keep_unmatched: bool) -> Iterator[Document]:
        """Shape each document's labels in place. A yes outweighs an unknown, and that a no.

        `keep_unmatched` is for a file with labels that the pattern has already produced.
        """
        shape = self._shape_matching if keep_unmatched else self.shape
        blank = None if self._options.blank_labels == "unknown" else BLANK
        for document in documents:
            if labels := document.labels:
                document.labels = shape(labels)
            elif labels is BLANK:
                document.labels = blank
            if document.unknown or document.rejected:
                self._shape_unknown(document)
            yield document

    def report(self, settings: Settings, *, is_training: bool) -> None:
        """Report the labels that the options did not fit."""
        if unmatched := self._unmatched:
            more = f" (and {len(unmatched) - 1:,} more)" if len(unmatched) > 1 else ""
            message = (
                "--label-pattern matches nothing in %r%s, so no label is read from it; check the "
                "pattern"
            )
            logger.warning(message, unmatched[0], more)
        unnamed = [code for code in self._codes if code not in self.renamed]
        # Naming only some labels is fine, unless the names count from 0 and the labels from 1.
        zero_is_unused = "0" in self.renamed and "0" not in self._codes
        problem = f"--label-names has no name for {next(iter(unnamed), '')!r}"
        if unnamed == [str(len(self.renamed))] and zero_is_unused and is_training:
            settings.doubt(
                str(self._options.label_names),
                f"{problem}; the names are numbered from 0, but no label is 0, so each name may go "
                "to the wrong label",
                {"--label-names": "a file with a label and its name on each line, as in 1,Fares"},
            )
        elif unnamed and len(unnamed) == len(self._codes):
            logger.warning(
                "%s, or for any other label, so nothing is renamed; each line of its file needs a "
                "label as the data spells it, then the new name",
                problem,
            )

    def _shape_unknown(self, document: Document) -> None:
        labels = document.labels
        unknown = () if labels is None else without(self.shape(document.unknown), labels)
        if document.rejected is None:
            document.unknown = unknown
        else:
            document.rejected = without(self.shape(document.rejected), (*(labels or ()), *unknown))
            document.unknown = ()

    def _shape_matching(self, labels: tuple[str, ...]) -> tuple[str, ...]:
        pattern = self._pattern
        unmatched = dict.fromkeys(x for x in labels if pattern and not pattern.search(x))
        return (*unmatched, *self.shape(without(labels, unmatched)))

    def _shape_new_set(self, labels: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(chain.from_iterable(map(self._shape_label, labels))))

    def _shape_new_label(self, label: str) -> list[str]:
        codes = [label] if label.strip() and filler_key(label) not in self._fillers else []
        if codes and self._pattern and label not in self._new_names:
            codes = [match[0].strip() for match in self._pattern.finditer(label) if match[0]]
            if not codes and len(self._unmatched) < _MAX_REPORTED:
                self._unmatched.append(label)
        if self._options.label_names and self.renamed:
            self._codes |= {x: None for x in codes if x in self.renamed or x not in self._new_names}
        names = (self.renamed.get(code, code) for code in codes)
        return [name for name in names if name and name not in self._dropped]


def read_label_names(path: str, options: ReadOptions) -> dict[str, str]:
    """Read the file of `--label-names`. A plain list of names is for the labels 0, 1, ..."""
    with open_file(path, options) as file:
        text = file.text().rstrip()
    if not text:
        raise DataError(
            f"{path}: holds no label names; write an old label and its new name on each line"
        )
    if file.suffix == ".xml" or text.lstrip().startswith("<View"):
        return aliases_in(text)
    try:
        names = json.loads(text, object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        if file.suffix == ".json":
            raise DataError(f"{path}: is not JSON ({error})") from None
        names = None
    if not isinstance(names, tuple | list):
        names = _from_lines(text.split("\n"))
    by_code: dict[str, str] = {}
    for written, value in names if isinstance(names, tuple) else enumerate(names):
        code, name = unbracketed(str(written)), str(value).strip()
        if name and by_code.setdefault(code, name) != name:
            raise DataError(
                f"{path}: names {code!r} twice, as {by_code[code]!r} and {name!r}; keep one of the "
                "two names"
            )
    return by_code


def _from_lines(lines: list[str]) -> tuple[tuple[str, str], ...] | list[str]:
    """Return pairs of a code and a name, or else a list of names."""
    filled = [line for line in lines if line.strip(" \t,;") and not line.startswith("```")]
    for delimiter in "\t;,":
        start = next((at for at, line in enumerate(filled) if delimiter in line), len(filled))
        # Below a title, accept only a table that a program wrote: no space after a separator.
        table = filled[start:]
        if start and (
            start > len(table) or len(table) < 2 or f"{delimiter} " in "".join(table[:2])
        ):
            continue
        if table and all(delimiter in line for line in table):
            rows = [next(csv.reader([line], delimiter=delimiter)) for line in table]
            # "Smith, J." on every line is a list of names, since a program writes no space there.
            if all(len(row) > 1 for row in rows) and not _are_names(rows, delimiter):
                return tuple((row[0].strip(), row[1]) for row in rows)
    return lines


def _are_names(rows: list[list[str]], delimiter: str) -> bool:
    return delimiter == "," and all(row[0].isalpha() and row[1].startswith(" ") for row in rows)
