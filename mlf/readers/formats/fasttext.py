"""fastText's format: a document on each line, with `__label__` before each label."""

import re
from collections.abc import Iterator

from mlf.data.document import Document
from mlf.readers.context import ReadContext
from mlf.readers.files.streams import File

# fastText splits at ASCII white space alone.
_LABEL = re.compile(r"(?<![^\s\0])__label__([^\s\0]*)[\s\0]*", re.ASCII)
_JOINT = re.compile(r"[,;|]?__label__")


def read(file: File, context: ReadContext) -> Iterator[Document]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            parts = _LABEL.split(line.lstrip().lstrip("\ufeff"))
            names = [name.rstrip(",") for word in parts[1::2] for name in _JOINT.split(word)]
            if "\xa0" in line and "\xa0" in "".join(names):
                context.warn_once(f"{file.name}:{number}", "a no-break space does not end a label")
            labels = context.labels.shape(names) if names else context.blank()
            yield Document("", labels, "".join(parts[::2]).strip(), origin=f"{file.name}:{number}")
