"""What int8 and a static table of token vectors cost `--effort high`.

    python scripts/effort_study.py DATA_FOLDER

It uses samples of the training splits alone, with three seeds, and so may choose a setting.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import corpora
import numpy as np
import studies

import mlf
from mlf.arrays import Floats
from mlf.features.encoder.sources import usual_encoder
from mlf.features.encoder.view import Encoder
from mlf.report.tables import Cell, Percent, Table

# A third of each sample is scored.
SAMPLES = {
    "goemotions": 4500,
    "cooking": 4500,
    "unfair-tos": 3000,
    "ohsumed": 600,
    "nlupp-banking": 209,
}
SEEDS = (0, 1, 2)
WAYS = {"fast": "fast", "float32": "high, float32", "int8": "high", "static": "A static table"}
_TOKENS = 256


class Vectors:
    """Stands in for `Encoder.vectors`, and encodes each text once."""

    def __init__(self, way: str) -> None:
        self._encoder = Encoder.named(usual_encoder("en"), _TOKENS, int8=way != "float32")
        self._is_static, self._found = way == "static", dict[str, Floats]()
        self._encode, self._of_token = self._encoder.vectors, cache(self._alone)

    def __call__(self, texts: Sequence[str], *_: object) -> Floats:
        if new := [text for text in dict.fromkeys(texts) if text not in self._found]:
            found = map(self._static, new) if self._is_static else self._encode(new)
            self._found.update(zip(new, found, strict=True))
        return np.array([self._found[text] for text in texts])

    def _static(self, text: str) -> Floats:
        """The mean of its tokens' own vectors. Later ids are rarer, and so weigh more."""
        first, *ids, last = self._encoder.start_of(text, _TOKENS)
        total = sum(self._of_token(first, id, last) * np.log(1 + id / 1000) for id in ids or [last])
        return (total / np.linalg.norm(total)).astype(np.float32)

    def _alone(self, *ids: int) -> Floats:
        return self._encoder.loaded.pooling.vector(
            np, self._encoder.loaded.states(np.array([ids]))[0]
        )


def measure(name: str, data: Path, way: str) -> float:
    sample, scores = studies.shuffled(corpora.sides(name, data)[0], 0)[: SAMPLES[name]], []
    with patch.object(Encoder, "vectors", Vectors(way)):
        for seed in SEEDS:
            train = [d for n, d in enumerate(sample) if n % 3 != seed]
            effort = "fast" if way == "fast" else "high"
            run = mlf.train(train, test=sample[seed::3], effort=effort, seed=seed, jobs=1)
            scores += run.metrics["micro_f1"], run.metrics["macro_f1"]
    return fmean(scores)


def main() -> None:
    given = studies.parser_of(__doc__).parse_args()
    cases = [(name, given.data, way) for name in SAMPLES for way in WAYS]
    found = np.reshape(studies.on_all_cores(measure, cases), (len(SAMPLES), -1))
    rows: list[list[Cell]] = [
        [name, SAMPLES.get(name), *map(Percent, own)]
        for name, own in zip([*SAMPLES, "Mean"], [*found, found.mean(axis=0)], strict=True)
    ]
    title = "The mean of micro and macro F1, over three folds of a sample of the training split"
    table = Table(["Corpus", "Documents", *WAYS.values()], rows, title=title)
    studies.write_page(given.out / "encoder.md", "Cheaper encoders", __file__, [table])


if __name__ == "__main__":
    main()
