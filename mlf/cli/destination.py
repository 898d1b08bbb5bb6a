"""Where a command's rows go: to the file `--out`, or to standard output."""

import io
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from mlf.cli.inputs import identity, input_restrictions
from mlf.cli.output_file import OutputFile
from mlf.data.label_space import LabelSpace
from mlf.errors import ConfigError, MlfError
from mlf.io.writers.atomic import is_stream
from mlf.io.writers.records import holds_only_records
from mlf.io.writers.rows import RowWriter
from mlf.io.writers.workbook import Sheet, as_number, code_list, write_workbook
from mlf.options import Input

if TYPE_CHECKING:
    from mlf.workflows.result import Result

log = logging.getLogger(__name__)

_BINARY_ENDINGS = (".xls", ".xlsm", ".ods", ".parquet", ".zip", ".gz", ".bz2", ".xz")
_RECORD_ENDINGS = (".jsonl", ".json", ".csv", ".tsv")


class Destination:
    """The file `out`, or else standard output, for rows of one `kind`.

    `inputs` are those that no flag names. `format` defaults to the file's ending. `keep` are the
    input's columns that predictions repeat.
    """

    def __init__(
        self,
        out: Path | None,
        kind: str,
        inputs: Iterable[Input],
        format: str | None,
        *,
        force: bool,
        keep: Sequence[str] = (),
        recognise: Callable[[Path], bool] | None = None,
    ) -> None:
        ending = out.suffix.lower() if out else ".jsonl"
        self.format = format or ending[1:]
        if ending in _BINARY_ENDINGS:
            raise ConfigError(f"--out cannot write {ending}; use .xlsx, .jsonl, .csv or .tsv")
        if ending == ".xlsx" and self.format != "xlsx":
            raise ConfigError(
                f"--format {format} cannot be written to an .xlsx file; leave --format out, or "
                "change --out"
            )
        if not out and sys.stdout is None:
            raise ConfigError(
                "standard output is closed, so nothing was labelled; name a file with --out"
            )
        self._out, self._kind, self._keep = out, kind, keep
        self._output = out and OutputFile(out, kind, input_restrictions(inputs), force, recognise)
        self._file = identity(out or sys.stdout)
        self._log = identity(sys.stderr)

    def passes_over(self, path: Path) -> bool:
        """Whether to skip a file of an input folder, because it is mlf's output or log.

        Raises if the output would overwrite the documents in it.
        """
        file = identity(path)
        if file is None:
            return False
        if file == self._file:
            is_checked = self._out and not is_stream(self._out)
            if not is_checked and not holds_only_records(path, self._keep):
                raise ConfigError(
                    f"the output would replace the documents of {path}; name another file"
                )
            return True
        if self._is_beside_output(path) and holds_only_records(path, self._keep):
            log.info("Skipping %s, which holds earlier predictions", path)
            return True
        return file == self._log

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        if self._output:
            with self._output.open() as file:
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
                f"cannot write to standard output: {error.strerror or error}; the output is "
                "incomplete"
            ) from error

    def write(self, result: "Result", labels: LabelSpace, id_column: str = "id") -> None:
        """Write the rows. A workbook is for a person to fill in, so it also lists the `labels`."""
        rows = ([*row.values()] for row in result)
        with self.open() as file:
            if self.format == "xlsx":
                # Ids are typed as in the workbook of predict, so that a lookup can join the two.
                rows = (
                    [as_number(cell) if name == id_column else cell for name, cell in row.items()]
                    for row in result
                )
                sheet = Sheet(self._kind.capitalize(), result.header, rows)
                write_workbook(file.buffer, [sheet, code_list(labels)] if labels.ids else [sheet])
            else:
                RowWriter(file, self.format, result.header).write(rows)
        if self._out:
            log.info("Wrote the %s to %s", self._kind, self._out)

    def _is_beside_output(self, path: Path) -> bool:
        """Whether it lies beside `out` and may be the output of an earlier day."""
        return (
            self._out is not None
            and path.suffix.lower() in _RECORD_ENDINGS
            and path.parent.resolve() == self._out.parent.resolve()
        )
