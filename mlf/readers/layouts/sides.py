"""What the names in a folder say about its split."""

import re
from collections.abc import Mapping

from mlf.data.document import Side

_SIDE = re.compile(
    r"(?:^|[^a-z]|alpha)(?:(train(?:ing)?|trn)|test(?:ing)?|tst)(?![a-z])", re.IGNORECASE
)


def sides_of(paths: Mapping[str, str]) -> dict[str, Side | None]:
    """Give each file the side that the last "train" or "test" in its path names, if both occur."""
    sides = {file: _side(path) for file, path in paths.items()}
    return sides if {"train", "test"} <= set(sides.values()) else {}


def _side(path: str) -> Side | None:
    matches = list(_SIDE.finditer(path))
    return None if not matches else "train" if matches[-1][1] else "test"
