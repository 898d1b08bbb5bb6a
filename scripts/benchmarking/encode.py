"""Times one tool's encoding of a file's first texts, on all cores: encode.py TOOL FILE COUNT

The model is loaded first, which is not counted. Both read as many tokens as sentence-transformers
does by default.
"""

import json
import sys
import time
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

from mlf.features.encoder.defaults import MINI_LM
from mlf.features.encoder.vectorizer import Encoder
from mlf.parallel import Executor

_TOKENS = 256


def seconds_of(encode: Callable[[Sequence[str]], object], texts: Sequence[str]) -> float:
    encode(texts[:8])
    started = time.perf_counter()
    encode(texts)
    return time.perf_counter() - started


def main(tool: str, file: str, count: str) -> None:
    with Path(file).open(encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in islice(lines, int(count))]
    if tool == "mlf":
        encoder = Encoder.named(MINI_LM, _TOKENS, int8=True)
        with Executor() as executor:
            seconds = seconds_of(lambda own: encoder.vectors(own, executor), texts)
    else:
        from sentence_transformers import SentenceTransformer

        name, _, revision = MINI_LM.partition("@")
        seconds = seconds_of(SentenceTransformer(name, revision=revision).encode, texts)
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
