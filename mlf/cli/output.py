"""Results, to standard output or into a folder."""

import json
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mlf.cli import outcome
from mlf.cli.inputs import input_restrictions, refuse_to_replace
from mlf.cli.output_file import OutputFile
from mlf.io.writers.escape import escape_terminal
from mlf.io.writers.tables import Table, render
from mlf.options import Input

FILE_ENDINGS = {"table": "txt", "markdown": "md", "latex": "tex", "csv": "csv", "json": "json"}

# A note under a table: the only kind of line that ends in a full stop, or in LaTeX in ".}".
_NOTE = re.compile(rb"^.*\.}?$", re.MULTILINE)


def result_text(format: str, as_json: Any, *tables: Table, on_terminal: bool = False) -> str:
    """Render `as_json` or the tables. CSV holds one table, so it gets the last."""
    if format == "json":
        return json.dumps(as_json, indent=2) + "\n"
    shown = tables[-1:] if format == "csv" else tables
    return "\n".join(render(table, format, on_terminal=on_terminal) for table in shown)


class ResultFolder:
    """A folder for one result in several files, each rendered from the same JSON records.

    `renderers` has a function of the records for each file's name; one of the names ends in .json.
    """

    def __init__(
        self,
        folder: Path,
        kind: str,
        renderers: Mapping[str, Callable[[Any], str | bytes]],
        inputs: Sequence[Input],
        *,
        force: bool,
    ) -> None:
        self._renderers, restrictions = renderers, input_restrictions(inputs)
        self._json = next(folder / name for name in renderers if name.endswith(".json"))
        for name in renderers:
            refuse_to_replace(folder / name, inputs)
        self._files = [
            OutputFile(folder / name, kind, restrictions, force, self._matches_json)
            for name in renderers
        ]
        folder.mkdir(parents=True, exist_ok=True)

    def write(self, records: Any) -> None:
        # The JSON goes last, because the old one is needed to recognise the other old files.
        for output in sorted(self._files, key=lambda output: output.path == self._json):
            with output.open() as file:
                file.buffer.write(self._render(output.path, records))

    def _render(self, path: Path, records: Any) -> bytes:
        content = self._renderers[path.name](records)
        return content.encode() if isinstance(content, str) else content

    def _matches_json(self, path: Path) -> bool:
        """Whether the file is what the folder's JSON renders to, apart from the notes' wording.

        Another release may word a note differently. Adding or removing a note is still an edit.
        """
        records = json.loads(self._json.read_bytes())
        # Any JSON matches itself, so it must also be records that a table can be made of.
        self._render(self._json.with_suffix(".csv"), records)
        found, expected = path.read_bytes(), self._render(path, records)
        if path.suffix in (".txt", ".md", ".tex"):
            return _NOTE.sub(b".", found) == _NOTE.sub(b".", expected)
        return found == expected


def print_result(format: str, as_json: Any, *tables: Table) -> None:
    _print(result_text(format, as_json, *tables, on_terminal=_on_terminal()))


def print_line(line: str) -> None:
    _print((escape_terminal(line) if _on_terminal() else line) + "\n")


def _on_terminal() -> bool:
    return sys.stdout is not None and sys.stdout.isatty()


def _print(text: str) -> None:
    """Report a failure at the command's end, so that files are still written and checks run."""
    if sys.stdout is None:
        outcome.note_unprinted("standard output is closed")
        return
    # A label must not stop the output where the locale cannot spell it.
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    try:
        sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
        sys.stdout.flush()
    except BrokenPipeError:
        pass  # The reader has gone, as `head` does.
    except OSError as error:
        outcome.note_unprinted(f"standard output: {error.strerror or error}")
