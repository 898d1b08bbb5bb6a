"""One entry of a vocabulary, as every reader gives it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(slots=True)
class Concept:
    id: str
    # "file:line", for messages.
    origin: str = ""
    name: str = ""
    # Its names in other languages.
    translations: tuple[str, ...] = ()
    synonyms: tuple[str, ...] = ()
    description: str = ""
    notations: tuple[str, ...] = ()
    # Other concepts, in any of their spellings.
    parents: tuple[str, ...] = ()
    replacements: tuple[str, ...] = ()
    is_deprecated: bool = False


def preferred_first(texts: Mapping[str, Sequence[str]], language: str) -> list[Sequence[str]]:
    """Order texts by their language tags: `language`, no tag, English, and then the others."""

    def rank(tag: str) -> tuple[bool, bool, bool, str]:
        code = tag.lower().replace("_", "-").partition("-")[0]
        return code != language, code != "", code != "en", tag

    return [texts[tag] for tag in sorted(texts, key=rank) if texts[tag]]


def tidy(texts: Iterable[str]) -> tuple[str, ...]:
    """Put each text on one line, and leave out blanks and repeats."""
    return tuple(dict.fromkeys(filter(None, (" ".join(text.split()) for text in texts))))
