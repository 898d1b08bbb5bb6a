"""Where the public corpora lie under a data folder, which has a subfolder for each."""

from pathlib import Path
from typing import Any

_MULAN = ("emotions", "scene", "yeast", "medical", "bibtex", "delicious")
_JSON_LINES = {"goemotions": "en", "cooking": "en", "jser-ja": "ja", "finna": "none"}
NAMES = ("reuters", *_JSON_LINES, *_MULAN)


def settings(name: str, data: Path) -> dict[str, Any]:
    """Return a corpus's config keys `train`, `test` and `language`."""
    folder = data / name
    if name == "reuters":  # The archive holds its own split.
        train, test = [folder / "reuters.zip"], []
    elif name in _MULAN:
        train, test = [folder / f"{name}-train.arff"], [folder / f"{name}-test.arff"]
    else:
        train, test = [folder / "train.jsonl.xz"], [folder / "test.jsonl.xz"]
    for path in (*train, *test):
        if not path.exists():
            raise SystemExit(f"{path} is missing")
    return {
        "train": list(map(str, train)),
        "test": list(map(str, test)),
        "language": _JSON_LINES.get(name, "en"),
    }
