"""Results, to standard output."""

import json
import sys
from typing import Any

from mlf.report.tables import Table, render


def result_text(format: str, as_json: Any, *tables: Table) -> str:
    """Render `as_json` or the tables. CSV holds one table, so it gets the last."""
    if format == "json":
        return json.dumps(as_json, indent=2) + "\n"
    return "\n".join(render(table, format) for table in tables[-1 if format == "csv" else 0 :])


def print_result(format: str, as_json: Any, *tables: Table) -> None:
    text = result_text(format, as_json, *tables)
    # A label must not stop the output where the locale cannot spell it.
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
    sys.stdout.flush()
