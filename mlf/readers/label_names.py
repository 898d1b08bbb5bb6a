"""The file of `--label-names`."""

import csv
import json
from pathlib import Path

from mlf.errors import DataError
from mlf.readers.files.streams import Budget, File, unreadable
from mlf.readers.label_config import aliases_in
from mlf.readers.notation import unbracketed
from mlf.readers.options import ReadOptions


def read_label_names(path: str, options: ReadOptions) -> dict[str, str]:
    """Map codes to names. A plain list, in lines or in JSON, names the labels 0, 1, ..."""
    try:
        with Path(path).open("rb") as stream:
            file = File(path, stream, Budget(options))
            text = file.text().rstrip()
    except OSError as error:
        raise unreadable(path, error) from None
    if not text:
        raise DataError(f"{path}: holds no label names")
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
            raise DataError(f"{path}: names {code!r} twice, as {by_code[code]!r} and {name!r}")
    return by_code


def _from_lines(lines: list[str]) -> tuple[tuple[str, str], ...] | list[str]:
    """Return pairs of a code and a name, or else a list of names."""
    filled = [line for line in lines if line.strip(" \t,;") and not line.startswith("```")]
    for delimiter in "\t;,":
        start = next((at for at, line in enumerate(filled) if delimiter in line), len(filled))
        # Below a title, only what a program wrote is a table, with no space after a separator.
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
