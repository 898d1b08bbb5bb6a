"""fastText's format: a document on each line, with `__label__` before each label."""

import re
from collections.abc import Iterator

from mlf.data.document import Document
from mlf.io.labels.parsing import BLANK
from mlf.io.settings import Settings
from mlf.io.streams import File

# fastText splits at ASCII white space alone.
_LABEL = re.compile(r"(?<![^\s\0])__label__([^\s\0]*)[\s\0]*", re.ASCII)
_BETWEEN_LABELS = re.compile(r"[,;|]?__label__")
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"[,;\s]*')
_READINGS = {
    "--label-separator ' '": "if the space ends the label",
    "--input-format fasttext": "if it is part of the label, as fastText reads it",
}


def read(file: File, settings: Settings) -> Iterator[Document]:
    splits_at_spaces = settings.options.label_separator in (" ", "space")
    may_doubt = settings.needs_labels and settings.options.input_format == "auto"
    for number, line in _records(file):
        if line:
            parts = _LABEL.split(line.replace("\xa0", " ") if splits_at_spaces else line)
            names = [
                name.rstrip(",") for word in parts[1::2] for name in _BETWEEN_LABELS.split(word)
            ]
            if may_doubt and "\xa0" in line and "\xa0" in "".join(names):
                settings.doubt(f"{file.name}:{number}", "a label has a no-break space", _READINGS)
            labels = tuple(names) or BLANK
            yield Document("", labels, "".join(parts[::2]).strip(), origin=f"{file.name}:{number}")


def _records(file: File) -> Iterator[tuple[int, str]]:
    """Yield each record. Doccano and pandas quote one that has a comma or a line break."""
    start, lines, size = 0, list[str](), 0
    for number, line in enumerate(file.lines(), 1):
        line = line.lstrip().lstrip("\ufeff")
        if lines and line.startswith(("__label__", '"__label__')):  # The quote never closed.
            yield start, _unquoted("".join(lines))
            lines = []
        if lines:
            lines.append(line)
            file.check_record(start, number, size := size + len(line) + 1)
            if line.count('"') % 2:
                yield start, _unquoted("".join(lines))
                lines = []
        elif line.startswith('"__label__') and line.count('"') % 2:
            start, lines, size = number, [line], len(line)
        else:
            yield number, _unquoted(line) if line.startswith('"') else line
    if lines:
        yield start, _unquoted("".join(lines))


def _unquoted(record: str) -> str:
    if quoted := _QUOTED.fullmatch(record):
        return quoted[1].replace('""', '"')
    return re.sub(r'^"(__label__[^\s"]*)"?', r"\1", record)
