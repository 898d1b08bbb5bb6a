"""Methods compared across corpora, as in Demšar (2006): mean ranks, and tests of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlf.arrays import Floats
from mlf.io.writers.tables import Cell, Number, Table
from mlf.metrics.by_name import is_a_loss
from mlf.workflows.compare.tables import SIGNIFICANCE, Record, column_heading


def add_ranks(records: Sequence[dict[str, Any]], keys: Sequence[str]) -> None:
    """Add `ranks` to the methods that ran on every corpus, if there are two or more of both.

    A method counts at its largest training size, and a sweep with a best row only by that row.
    """
    from scipy.stats import rankdata

    picked = {record["sweep"] for record in records if "chosen" in record}
    rows = {
        (record["corpus"], record["method"]): record
        for record in records
        if "chosen" in record or record.get("sweep") not in picked
    }
    corpora = dict.fromkeys(corpus for corpus, _ in rows)
    names = dict.fromkeys(method for _, method in rows)
    methods = [method for method in names if all((corpus, method) in rows for corpus in corpora)]
    if len(corpora) < 2 or len(methods) < 2:
        return
    ranked = [rows[corpus, method] for corpus in corpora for method in methods]
    for key in (key for key in keys if all(key in record for record in ranked)):
        scores = np.reshape([record[key] for record in ranked], (len(corpora), len(methods)))
        ranks = rankdata(scores if is_a_loss(key) else -scores, axis=1)
        tests = {"friedman_p": friedman_p(ranks), "critical_difference": nemenyi(*ranks.shape)}
        for record, mean in zip(ranked, ranks.mean(axis=0).tolist() * len(corpora), strict=True):
            record.setdefault("ranks", {})[key] = {"mean_rank": mean, **tests}


def friedman_p(ranks: Floats) -> float:
    """Return the p-value of Friedman's test for `ranks` (corpora, methods), corrected for ties.

    This is SciPy's `friedmanchisquare`, which refuses two methods.
    """
    from scipy.stats import chi2

    n_corpora, n_methods = ranks.shape
    if not ranks.var():
        return 1.0
    statistic = n_corpora * (n_methods - 1) * ranks.mean(axis=0).var() / ranks.var()
    return float(chi2.sf(statistic, n_methods - 1))


def nemenyi(n_corpora: int, n_methods: int) -> float:
    """Return the critical difference. Mean ranks that are further apart differ significantly."""
    from scipy.stats import studentized_range

    q = studentized_range.ppf(1 - SIGNIFICANCE, n_methods, np.inf) / np.sqrt(2)
    return float(q * np.sqrt(n_methods * (n_methods + 1) / (6 * n_corpora)))


def ranks_by_method(records: Sequence[Record]) -> dict[str, Any]:
    return {record["method"]: record["ranks"] for record in records if "ranks" in record}


def ranks_tables(records: Sequence[Record]) -> list[Table]:
    """Return the table of mean ranks, or no table if nothing is ranked."""
    if not (ranks := ranks_by_method(records)):
        return []
    tests = next(iter(ranks.values()))
    rows: list[list[Cell]] = [
        [method, *(by_key[key]["mean_rank"] for key in tests)] for method, by_key in ranks.items()
    ]
    rows += [
        ["Friedman p", *(Number(max(x["friedman_p"], 0.001), digits=3) for x in tests.values())],
        ["Critical difference", *(x["critical_difference"] for x in tests.values())],
    ]
    title = f"Mean ranks over {len({record['corpus'] for record in records})} corpora; 1 is best"
    note = (
        f"If Friedman's p is under {SIGNIFICANCE}, two methods differ significantly when their "
        "mean ranks are further apart than the critical difference (Nemenyi's test)."
    )
    header = ["Method", *map(column_heading, tests)]
    return [Table(header, rows, title=title, notes=[note], label="ranks")]
