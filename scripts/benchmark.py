"""mlf and its peers side by side: F1, seconds and peak memory, each tool as a whole process.

    python scripts/benchmark.py DATA_FOLDER --out results

It needs Linux, GNU time, and mlf's extras ja, encoder and dev. Keep the machine idle meanwhile.
"""

import argparse
import json
import platform
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarking.bench import MLF, PEER_SCRIPT, Bench, peers_python
from benchmarking.process import fastest, measure
from benchmarking.summary import write_summary

from mlf.execution import available_cores

CORPORA = ("reuters", "goemotions", "jser-ja", "cooking", "bibtex", "medical", "delicious")
SEEDS = (0, 1, 2)
ENCODER = "Xenova/all-MiniLM-L6-v2"
_COPIES_TO_PREDICT = 20

Rows = Iterator[dict[str, Any]]


def accuracy(bench: Bench, names: Sequence[str]) -> Rows:
    for name in names:
        files = bench.files(name)
        for seed in SEEDS:
            yield {"corpus": name, "tool": "mlf", "seed": seed, **bench.mlf(files, "--seed", seed)}
        for tool in ("scikit-learn", "napkinxc", "libmultilabel-thresholding"):
            yield {"corpus": name, "tool": tool, **bench.peer(tool, files)}


def scale(bench: Bench, names: Sequence[str]) -> Rows:
    files = bench.files("finna")
    for seed in SEEDS:  # They take turns, since a shared machine's speed drifts.
        flags = "--seed", seed
        yield {"corpus": "finna", "tool": "mlf", "seed": seed, **bench.mlf(files, *flags)}
        yield {"work": "finna on one core", **bench.mlf(files, *flags, "--jobs", 1)}
        yield {"work": "a tenth of finna", **bench.mlf(bench.files("finna", 10), *flags)}
    for tool in ("napkinxc", "libmultilabel-1vsrest"):
        yield {"corpus": "finna", "tool": tool, **bench.peer(tool, files)}


def encoder(bench: Bench, names: Sequence[str]) -> Rows:
    result = bench.mlf(bench.files("reuters"), "--encoder", ENCODER, "--target", "micro")
    yield {"corpus": "reuters", "tool": "mlf-encoder-micro", **result}


def table2(bench: Bench, names: Sequence[str]) -> Rows:
    yield {"work": "reproduce-table2", **measure([MLF, "reproduce-table2", "--no-cache"])._asdict()}


def latency(bench: Bench, names: Sequence[str]) -> Rows:
    files, pipeline = bench.files("reuters"), bench.scratch / "pipeline.pickle"
    bench.mlf(files)
    bench.peer("scikit-learn", files, "--save", pipeline)
    lines = files.test.read_text().splitlines(keepends=True)
    for work, sample, repeats in (("one", lines[:1], 10), ("many", lines * _COPIES_TO_PREDICT, 3)):
        (file := bench.scratch / "input.jsonl").write_text("".join(sample))
        ours = MLF, "predict", "--quiet", bench.run, file
        seconds = fastest([ours, (bench.python, PEER_SCRIPT, "predict", pipeline, file)], repeats)
        yield {
            "work": f"predict {work}",
            "documents": len(sample),
            "seconds": seconds[0],
            "peer_seconds": seconds[1],
        }
    seconds = fastest([(MLF, "--help"), (sys.executable, "-c", "import click")], 20)
    yield {"work": "help", "seconds": seconds[0], "peer_seconds": seconds[1]}


PARTS = {part.__name__: part for part in (latency, accuracy, table2, scale, encoder)}


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.machine()
    return f"{available_cores()} cores of an {processor}, Python {platform.python_version()}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with a subfolder for each corpus")
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--peers", type=Path, default=Path(".venv-peers"), help="their environment")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=CORPORA)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    results: dict[str, Any] = {"machine": machine(), "rows": []}
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.data, Path(scratch), peers_python(arguments.peers))
        for part in arguments.parts:
            for row in PARTS[part](bench, arguments.corpora):
                print(json.dumps(row), file=sys.stderr, flush=True)
                results["rows"].append(row)
                (arguments.out / "benchmark.json").write_text(json.dumps(results, indent=1) + "\n")
    print(write_summary(results, arguments.out))


if __name__ == "__main__":
    main()
