"""The files of the public corpora in a data folder, which has a subfolder for each corpus."""

from functools import cache
from pathlib import Path
from typing import Any

from mlf.data import Document
from mlf.training.config.config import Config

_MULAN = ("emotions", "scene", "yeast", "medical", "bibtex", "delicious")
_JSON_LINES = {
    "goemotions": "en",
    "cooking": "en",
    "jser-ja": "ja",
    "finna": "none",
    "unfair-tos": "en",
    "kote": "ko",
    "wisesight": "th",
    "duee": "zh",
    "codiesp": "es",
    "patents-ja": "ja",
    "anes-parties": "en",
    "anes-problems": "en",
    # These have a vocabulary.tsv too: id, name, parent, synonyms and description.
    "nlupp-banking": "en",
    "ohsumed": "en",
    "valueeval": "en",
    "makupalat": "fi",
    "tib-sid": "de",
}
NAMES = ("reuters", *_JSON_LINES, *_MULAN)
# makupalat's vocabulary as SKOS, where a concept's URI is this namespace and then the label.
YKL_FILE, YKL_NAMESPACE = "makupalat/ykl.ttl.xz", "http://urn.fi/URN:NBN:fi:au:ykl:"


def settings(name: str, data: Path) -> dict[str, Any]:
    """Return a corpus's config keys `train`, `test` and `language`."""
    folder = data / name
    if name == "reuters":  # The archive holds its own split.
        train, test = [folder / "reuters.zip"], []
    elif name in _MULAN:
        train, test = [folder / f"{name}-train.arff"], [folder / f"{name}-test.arff"]
    else:
        scored = "dev" if name == "tib-sid" else "test"  # Published results use dev.
        train, test = [folder / "train.jsonl.xz"], [folder / f"{scored}.jsonl.xz"]
    for path in (*train, *test):
        if not path.exists():
            raise SystemExit(f"{path} is missing")
    return {
        "train": list(map(str, train)),
        "test": list(map(str, test)),
        "language": _JSON_LINES.get(name, "en"),
    }


@cache
def splits(name: str, data: Path) -> tuple[list[Document], list[Document]]:
    """Return the training and the test documents."""
    train, test, *_ = Config.from_settings(settings(name, data)).read_splits()
    assert test is not None
    return list(train.documents), list(test.documents)
