"""Costs set against each other. A machine's speed drifts, so both must be of one run."""

from collections.abc import Iterator
from statistics import geometric_mean

from benchmarking.parts import ENCODED, FINE_TUNED, GROWTH, TEXT
from benchmarking.results import Means
from mlf.io.writers.tables import Cell, Table

_THRESHOLDING = "libmultilabel-thresholding"
_ENCODING_PEER = "sentence-transformers"

Key = tuple[str, str]


def ratio(means: Means, above: Key, below: Key, figure: str = "seconds") -> float | None:
    are_measured = all(figure in means.get(key, ()) for key in (above, below))
    if are_measured and means[above]["run"] == means[below]["run"]:
        return means[above][figure] / means[below][figure]
    return None


def ratios_table(means: Means) -> Table:
    return Table(["Work", "Measured", "Ratio", "Run"], list(_rows(means)), title="Speed and size")


def _rows(means: Means) -> Iterator[list[Cell]]:
    def row(work: str, above: Key, below: Key, figure: str = "seconds") -> Iterator[list[Cell]]:
        if (value := ratio(means, above, below, figure)) is not None:
            unit = {"seconds": "s", "peak_mb": "MB"}.get(figure, "a second")
            sides = (f"{means[key][figure]:.4g} {unit}" for key in (above, below))
            yield [work, " / ".join(sides), value, means[above]["run"]]

    speedups = [ratio(means, (corpus, _THRESHOLDING), (corpus, "mlf")) for corpus in TEXT]
    if all(speedups) and len({means[corpus, "mlf"]["run"] for corpus in TEXT}) == 1:
        work = "LibMultiLabel's thresholding / mlf: geometric mean of the four text corpora"
        yield [work, None, geometric_mean(speedups), means[TEXT[0], "mlf"]["run"]]
    small = (*TEXT, "nlupp-banking", "ohsumed")
    if all(shares := [ratio(means, (corpus, "mlf"), (corpus, "baseline")) for corpus in small]):
        work = "mlf / its previous release: geometric mean of six small text corpora"
        yield [work, None, geometric_mean(shares), means[TEXT[0], "mlf"]["run"]]
    for corpus in ("makupalat", "tib-sid"):
        for omikuji in ("Bonsai", "Parabel"):
            work = f"{corpus}: mlf with the vocabulary / Annif's ensemble with {omikuji}"
            ensemble = f"annif-{omikuji.lower()}-ensemble"
            yield from row(work, (corpus, "mlf-vocabulary"), (corpus, ensemble))
    for corpus in ("finna", "tib-sid"):
        yield from row(f"{corpus}: mlf / napkinXC", (corpus, "mlf"), (corpus, "napkinxc"))
    now, before = ("tib-sid", "mlf-vocabulary"), ("tib-sid", "baseline")
    work = "tib-sid with the vocabulary: mlf / its previous release"
    yield from row(f"{work}, time", now, before)
    yield from row(f"{work}, memory", now, before, "peak_mb")
    yield from row(f"{work}, documents predicted", now, before, "documents_a_second")
    for corpus in FINE_TUNED:
        work = f"{corpus}: mlf at max / RoBERTa-base, fine-tuned"
        yield from row(work, (corpus, "mlf-max"), (corpus, "transformer"))
    finna, tenth = ("finna", "mlf"), ("finna", "mlf-tenth")
    yield from row("finna: all / a tenth, time", finna, tenth)
    yield from row("finna: all / a tenth, memory", finna, tenth, "peak_mb")
    yield from row("finna: one core / all", ("finna", "mlf-one-core"), finna)
    for what, above, below in (("documents", 1, 0), ("labels", 3, 2), ("labels a document", 4, 2)):
        work = f"Ten times the {what}, from {GROWTH[below]}"
        yield from row(work, (GROWTH[above], "mlf"), (GROWTH[below], "mlf"))
    for work, key, peer in (
        ("predict one document: mlf / a saved scikit-learn model", "predict one", "scikit-learn"),
        ("predict Reuters' test split 20 times: mlf / that model", "predict many", "scikit-learn"),
        ("Served in batches of 100 / mlf predict, on Reuters", "serve batches", "mlf-predict"),
        *(
            (f"Encode {name}: mlf / sentence-transformers", f"encode {name}", _ENCODING_PEER)
            for name in ENCODED
        ),
        ("mlf --help / import click", "help", "click"),
    ):
        yield from row(work, (key, "mlf"), (key, peer))
    for tool, name in (("mlf", "mlf"), ("mlf-vocabulary", "mlf with the vocabulary")):
        work = f"Serve one short text of makupalat, median: {name} / Annif's Parabel"
        yield from row(work, ("serve one", tool), ("serve one", "annif-parabel"))
