"""What the names in a folder say about its split."""

import re
from collections.abc import Mapping

from mlf.data.document import Side

_SIDE = re.compile(
    r"(?:^|[^a-z]|alpha)(?:(train(?:ing)?|trn)|test(?:ing)?|tst)(?![a-z])", re.IGNORECASE
)
_DEV = re.compile(r"(?<![a-z])(?:dev(?:elopment)?|val(?:id(?:ation)?)?)(?![a-z])", re.IGNORECASE)


def sides_of(paths: Mapping[str, str]) -> dict[str, Side | None]:
    """Give each file the side that the last "train" or "test" in its path names, if both occur.

    A file with neither may be of the dev side.
    """
    sides = {file: _side(path) for file, path in paths.items()}
    found = set(sides.values())
    return sides if "train" in found and found & {"dev", "test"} else {}


def _side(path: str) -> Side | None:
    matches = list(_SIDE.finditer(path))
    if not matches:
        return "dev" if _DEV.search(path) else None
    return "train" if matches[-1][1] else "test"
