"""fastText's format: a document on each line, with `__label__` before each label."""

import re
from collections.abc import Iterator

from mlf.data.document import Document
from mlf.readers.context import ReadContext
from mlf.readers.files.streams import File

_LABEL = re.compile(r"(?<!\S)__label__(\S*)\s*")


def read(file: File, context: ReadContext) -> Iterator[Document]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            parts = _LABEL.split(line.lstrip("\ufeff"))
            labels = context.labels.shape(label.rstrip(",") for label in parts[1::2])
            yield Document("", labels, "".join(parts[::2]).strip(), origin=f"{file.name}:{number}")
