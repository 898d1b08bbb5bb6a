"""What is measured. A part lists its jobs, and no work is done until a job is called."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import corpora

from benchmarking import cluster, served
from benchmarking.annif_bench import Annif
from benchmarking.bench import MLF, Bench, Figures, mlf_of
from benchmarking.files import (
    read_records,
    with_a_tenth_of_documents,
    with_the_first,
    without_a_tenth_of_labels,
)
from benchmarking.process import Cost, fastest, measure

TEXT = ("reuters", "goemotions", "jser-ja", "cooking")
MULAN = ("bibtex", "medical", "delicious")
LANGUAGES = ("kote", "wisesight", "duee", "codiesp", "patents-ja")
SEEDS = (0, 1, 2)
# Documents, labels, words, and labels on a document.
GROWTH = (
    "20000 200 30 3",
    "200000 200 30 3",
    "20000 2000 30 3",
    "20000 20000 30 3",
    "20000 2000 30 30",
)
MILLIONS = "1000000 100000 30 3", "5000000 100000 30 3"
MEANING = (
    *("nlupp-banking", "anes-parties", "anes-problems", "valueeval", "unfair-tos", "cooking"),
    *("goemotions", "reuters", "ohsumed", "duee"),
)
# The transformer peer takes about five minutes for each thousand short documents.
FINE_TUNED = ("nlupp-banking", "anes-parties", "valueeval", "unfair-tos")
ENCODED = ("goemotions", "ohsumed")
_TEXTS_TO_ENCODE = {"goemotions": 3000, "ohsumed": 250}
_COPIES_TO_PREDICT = 20
_ON_A_CLUSTER = 25_000


class Job(NamedTuple):
    corpus: str
    tool: str
    measure: Callable[[], Figures]
    seed: int = 0


Jobs = Iterator[Job]


def accuracy(bench: Bench) -> Jobs:
    for corpus in (*TEXT, *MULAN):
        for seed in SEEDS:
            yield from _mlf_and_baseline(bench, corpus, seed)
            if corpus in TEXT:
                flags = "--set", "options.names=false"
                yield _mlf(bench, corpus, "mlf-no-names", *flags, seed=seed)
        yield from _linear_peers(bench, corpus)


def languages(bench: Bench) -> Jobs:
    for corpus in LANGUAGES:
        for seed in SEEDS:
            yield from _mlf_and_baseline(bench, corpus, seed)
        yield _peer(bench, corpus, "characters")
        if corpus not in ("wisesight", "duee"):  # It would need their words split.
            yield _peer(bench, corpus, "napkinxc")


def finna(bench: Bench) -> Jobs:
    yield from _mlf_and_baseline(bench, "finna", 0)
    for tool in ("napkinxc", "libmultilabel-1vsrest"):
        yield _peer(bench, "finna", tool)


def scale(bench: Bench) -> Jobs:
    def tenth() -> Figures:
        return bench.mlf(with_a_tenth_of_documents(bench.files("finna")))

    yield Job("finna", "mlf-tenth", tenth)
    yield _mlf(bench, "finna", "mlf-one-core", "--jobs", 1)


def vocabulary(bench: Bench) -> Jobs:
    for corpus in ("nlupp-banking", "ohsumed"):
        for seed in SEEDS:
            yield from _mlf_and_baseline(bench, corpus, seed)
            flags = "--vocabulary", bench.vocabulary(corpus)
            yield _mlf(bench, corpus, "mlf-vocabulary", *flags, seed=seed)
    flags = "--vocabulary", bench.vocabulary("nlupp-banking"), "--effort", "high"
    yield _mlf(bench, "nlupp-banking", "mlf-vocabulary-high", *flags)


def makupalat(bench: Bench) -> Jobs:
    corpus = "makupalat"
    yield _ranking(bench, corpus, "mlf")
    yield _ranking(bench, corpus, "mlf-vocabulary", "--vocabulary", bench.vocabulary(corpus))
    yield _ranking(bench, corpus, "mlf-skos", "--vocabulary", bench.data / corpora.YKL_FILE)
    yield from _annif(bench, corpus)


def tib_sid(bench: Bench) -> Jobs:
    corpus = "tib-sid"
    flags = "--vocabulary", bench.vocabulary(corpus)

    def fewer_labels() -> Figures:
        return bench.mlf_ranking(without_a_tenth_of_labels(bench.files(corpus)), *flags)

    yield _ranking(bench, corpus, "mlf")
    yield Job(corpus, "napkinxc", lambda: bench.napkinxc_ranking(bench.files(corpus)))
    yield _ranking(bench, corpus, "mlf-vocabulary", *flags)
    yield _ranking(bench, corpus, "mlf-vocabulary-high", *flags, "--effort", "high")
    if bench.baseline:
        files, command = partial(bench.files, corpus), mlf_of(bench.baseline)
        yield Job(corpus, "baseline", lambda: bench.mlf_ranking(files(), *flags, command=command))
    yield Job(corpus, "mlf-fewer-labels", fewer_labels)
    yield from _annif(bench, corpus)


def growth(bench: Bench) -> Jobs:
    for shape in GROWTH:
        yield Job(shape, "mlf", partial(bench.mlf_synthetic, shape))


def million(bench: Bench) -> Jobs:
    for shape in MILLIONS:
        yield Job(shape, "mlf", partial(bench.mlf_synthetic, shape))


def latency(bench: Bench) -> Jobs:
    def predict(tool: str, copies: int) -> Figures:
        files, file = bench.files("reuters"), bench.scratch / "input.jsonl"
        lines = files.test.read_text().splitlines(keepends=True)
        file.write_text("".join(lines * copies or lines[:1]))
        if tool == "mlf":
            bench.mlf(files)
            command = *MLF, "predict", "--quiet", bench.out, file
        else:
            bench.peer(tool, files, "--save", pipeline := bench.out / "pipeline.pickle")
            command = *bench.peer_script(), "predict", pipeline, file
        return {"seconds": fastest(command, 3 if copies else 10)}

    for work, copies in (("predict one", 0), ("predict many", _COPIES_TO_PREDICT)):
        for tool in ("mlf", "scikit-learn"):
            yield Job(work, tool, partial(predict, tool, copies))
    yield Job("help", "mlf", lambda: {"seconds": fastest((*MLF, "--help"), 20)})
    importing = sys.executable, "-c", "import click"
    yield Job("help", "click", lambda: {"seconds": fastest(importing, 20)})


def table2(bench: Bench) -> Jobs:
    command = *MLF, "reproduce-table2", "--no-cache"
    yield Job("reproduce-table2", "mlf", lambda: measure(command, bench.limit)._asdict())


def effort(bench: Bench) -> Jobs:
    first_costs: dict[str, Figures] = {}

    def high(corpus: str, seed: int) -> Figures:
        """Later seeds take the encodings from the first one's cache, and are charged its cost."""
        flags, cached = ("--effort", "high", "--seed", seed), bench.scratch / f"cache-{corpus}"
        figures = bench.mlf(bench.files(corpus), *flags, cached=cached)
        return figures | first_costs.setdefault(corpus, {key: figures[key] for key in Cost._fields})

    for corpus in MEANING:
        for seed in SEEDS:
            yield _mlf(bench, corpus, "mlf-fast", seed=seed)
            yield Job(corpus, "mlf-high", partial(high, corpus, seed), seed)
            yield _mlf(bench, corpus, "mlf-max", "--effort", "max", seed=seed)
        if corpus in FINE_TUNED:
            yield Job(corpus, "transformer", lambda x=corpus: bench.transformer(bench.files(x)))
        if corpus not in (*TEXT, *LANGUAGES):  # Other parts have those.
            yield from _linear_peers(bench, corpus)


def on_a_cluster(bench: Bench) -> Jobs:
    def subjects() -> Figures:
        return cluster.shares(bench, with_the_first(_ON_A_CLUSTER, bench.files("tib-sid")))

    def encoded() -> Figures:
        return cluster.shares(bench, bench.files("unfair-tos"), "--effort", "high")

    yield Job("tib-sid", "mlf-cluster", subjects)
    yield Job("unfair-tos", "mlf-high-cluster", encoded)


def encoding(bench: Bench) -> Jobs:
    def encode(corpus: str, tool: str) -> Figures:
        script = sys.executable, Path(__file__).with_name("encode.py")
        arguments = tool, bench.files(corpus).train, _TEXTS_TO_ENCODE[corpus]
        measure([*script, *arguments], bench.limit, output := bench.scratch / "encoding.json")
        return read_records(output)[0]

    for corpus in ENCODED:
        for tool in ("mlf", "sentence-transformers"):
            yield Job(f"encode {corpus}", tool, partial(encode, corpus, tool))


def serving(bench: Bench) -> Jobs:
    yield Job("serve batches", "mlf", partial(served.batches, bench))
    yield Job("serve batches", "mlf-predict", partial(served.batches_by_predict, bench))
    yield Job("serve while retraining", "mlf", partial(served.while_retraining, bench))
    for tool, is_given in (("mlf", False), ("mlf-vocabulary", True)):
        yield Job("serve one", tool, partial(served.one_by_mlf, bench, with_vocabulary=is_given))
    yield Job("serve one", "annif-parabel", partial(served.one_by_annif, bench))


_LONG = accuracy, languages, finna, vocabulary, makupalat, growth, tib_sid, million, effort
_SHORT = on_a_cluster, encoding, serving, latency, table2, scale
PARTS = {part.__name__.replace("_", "-"): part for part in (*_LONG, *_SHORT)}


def _mlf(bench: Bench, corpus: str, tool: str, *flags: object, seed: int = 0) -> Job:
    def run() -> Figures:
        command = mlf_of(bench.baseline) if bench.baseline and tool == "baseline" else MLF
        return bench.mlf(bench.files(corpus), "--seed", seed, *flags, command=command)

    return Job(corpus, tool, run, seed)


def _mlf_and_baseline(bench: Bench, corpus: str, seed: int) -> Jobs:
    """They take turns, since a shared machine's speed drifts."""
    yield _mlf(bench, corpus, "mlf", seed=seed)
    if bench.baseline:
        yield _mlf(bench, corpus, "baseline", seed=seed)


def _ranking(bench: Bench, corpus: str, tool: str, *flags: object) -> Job:
    return Job(corpus, tool, lambda: bench.mlf_ranking(bench.files(corpus), *flags))


def _peer(bench: Bench, corpus: str, tool: str) -> Job:
    return Job(corpus, tool, lambda: bench.peer(tool, bench.files(corpus)))


def _linear_peers(bench: Bench, corpus: str) -> Jobs:
    for tool in ("scikit-learn", "napkinxc", "libmultilabel-thresholding"):
        yield _peer(bench, corpus, tool)


def _annif(bench: Bench, corpus: str) -> Jobs:
    annif = Annif(bench, corpus)
    yield Job(corpus, "annif-mllm", partial(annif.back_end, "mllm"))
    for omikuji in ("bonsai", "parabel"):
        yield Job(corpus, f"annif-{omikuji}", partial(annif.back_end, omikuji))
        yield Job(corpus, f"annif-{omikuji}-ensemble", partial(annif.ensemble, omikuji))
