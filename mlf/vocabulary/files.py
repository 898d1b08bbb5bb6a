"""A vocabulary file of any form to its concepts."""

import re
from pathlib import Path

from mlf.errors import DataError
from mlf.readers.files.streams import Budget, File, unreadable
from mlf.readers.options import ReadOptions
from mlf.vocabulary.concept import Concept
from mlf.vocabulary.skos import read_skos
from mlf.vocabulary.table import read_table

_RDF_XML = re.compile(r"\s*<(?:\?xml|!DOCTYPE|!--|[\w:.-]+\s[^>]*xmlns)")
_TURTLE = re.compile(
    r"^\s*(?:@?(?:prefix\s+\S*:|base)\s*<|<\S+>\s+(?:a\s|<\S+>\s+\S))", re.I | re.M
)


def read_vocabulary(path: str, language: str, options: ReadOptions) -> list[Concept]:
    """Read the concepts, each named in `language` if it has a name in it."""
    try:
        with Path(path).open("rb") as stream:
            file = File(path, stream, Budget(options))
            if _RDF_XML.match(file.preview()):
                concepts = read_skos(file, "xml", language)
            elif file.suffix in (".ttl", ".nt") or _TURTLE.search(file.preview()):
                concepts = read_skos(file, "turtle", language)
            else:
                concepts = read_table(file, language)
    except OSError as error:
        raise unreadable(path, error) from None
    if not concepts:
        raise DataError(f"{path}: holds no concepts")
    return concepts
