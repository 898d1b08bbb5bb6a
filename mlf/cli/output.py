"""Results, to standard output."""

import json
import sys
from typing import Any

from mlf.cli import outcome
from mlf.report.escape import escape_terminal
from mlf.report.tables import Table, render


def result_text(format: str, as_json: Any, *tables: Table, on_terminal: bool = False) -> str:
    """Render `as_json` or the tables. CSV holds one table, so it gets the last."""
    if format == "json":
        return json.dumps(as_json, indent=2) + "\n"
    shown = tables[-1:] if format == "csv" else tables
    return "\n".join(render(table, format, on_terminal=on_terminal) for table in shown)


def print_result(format: str, as_json: Any, *tables: Table) -> None:
    _print(result_text(format, as_json, *tables, on_terminal=_on_terminal()))


def print_line(line: str) -> None:
    _print((escape_terminal(line) if _on_terminal() else line) + "\n")


def _on_terminal() -> bool:
    return sys.stdout is not None and sys.stdout.isatty()


def _print(text: str) -> None:
    """A failure waits for the command's end, so that files are still written and bars checked."""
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
