"""Where a command's records go, and how that is kept apart from what it reads."""

import io
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from mlf.cli.inputs import identity
from mlf.errors import ConfigError, MlfError
from mlf.report.records import holds_only_records
from mlf.report.rows import Rows
from mlf.runs import atomic_file

if TYPE_CHECKING:
    from mlf.report.result import Result

log = logging.getLogger(__name__)

_BINARY_ENDINGS = (".xlsx", ".xls", ".parquet", ".zip", ".gz", ".bz2", ".xz")
_RECORD_ENDINGS = (".jsonl", ".json", ".csv", ".tsv")


class Destination:
    """The file `out`, or else standard output, for records with the further columns `kept`."""

    def __init__(self, out: Path | None, kept: Sequence[str]) -> None:
        if out and out.suffix.lower() in _BINARY_ENDINGS:
            raise ConfigError(
                f"--out writes plain text, not {out.suffix}; use .jsonl, .csv or .tsv"
            )
        if not out and sys.stdout is None:
            raise ConfigError(
                "standard output is closed, so nothing was labelled; name a file with --out"
            )
        self._out, self._kept = out, kept
        self._file = identity(out or sys.stdout)
        self._log = identity(sys.stderr)

    def refuse_to_replace_answers(self) -> None:
        """A list for people to fill in may hold their work by now."""
        if self._out and self._file and self._out.stat().st_size:
            raise ConfigError(
                f"--out {self._out} exists, and may hold someone's answers; name another file"
            )

    def passes_over(self, path: Path) -> bool:
        """Whether a file in an input folder is output. Raises if it is input, and written to."""
        file = identity(path)
        if file is None:
            return False
        if file == self._file:
            if not holds_only_records(path, self._kept):
                raise ConfigError(
                    f"the output would replace the documents of {path}, which holds more than "
                    "this command's earlier records; name another file"
                )
            return True
        if self._is_named_alike(path) and holds_only_records(path, self._kept):
            log.info("%s: passing over these earlier predictions", path)
            return True
        return file == self._log

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        if self._out:
            with atomic_file(self._out) as file:
                yield file
            return
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")  # Whatever cron's locale is.
        try:
            yield sys.stdout
        except OSError as error:
            if isinstance(error, BrokenPipeError) or error.filename:
                raise
            raise MlfError(
                f"cannot write to standard output: {error.strerror or error}; "
                "some documents have no record there"
            ) from error

    def format(self, given: str | None) -> str:
        return given or (self._out.suffix[1:].lower() if self._out else "jsonl")

    def write(self, result: "Result", format: str | None) -> None:
        with self.open() as file:
            writer = Rows(self.format(format), result.header, on_terminal=file.isatty())
            file.write(writer.header() + writer.lines([*row.values()] for row in result))

    def _is_named_alike(self, path: Path) -> bool:
        """A job that names its output by the date leaves such files."""
        return (
            self._out is not None
            and path.suffix.lower() in _RECORD_ENDINGS
            and path.parent.resolve() == self._out.parent.resolve()
        )
