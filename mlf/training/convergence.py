"""Telling the user how iterative learners ended."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

log = logging.getLogger(__name__)

_NAMED = 5


def report_convergence(diagnostics: Mapping[str, Any], labels: Sequence[str]) -> None:
    """Report each learner whose details hold `rounds` and `settled`."""
    for learner in diagnostics["learners"]:
        details, name = learner.get("by_label", {}), learner["method"]
        if not {"rounds", "settled"} <= details.keys():
            continue
        rounds = details["rounds"]
        if learner.get("alpha") == 1:
            log.info("%s: alpha is 1, which is plain logistic regression, so no round ran", name)
        elif "alpha" in learner:
            mean = sum(rounds) / len(rounds)
            log.info("%s: %.1f rounds a label, %d at most", name, mean, max(rounds))
        unsettled = [
            x for x, settled in zip(labels, details["settled"], strict=True) if not settled
        ]
        if unsettled:
            more = f" and {len(unsettled) - _NAMED} more" if len(unsettled) > _NAMED else ""
            log.warning(
                "%s: %d of %d labels did not settle within %d rounds, and keep their last fit: %s",
                *(name, len(unsettled), len(labels), max(rounds)),
                ", ".join(map(repr, unsettled[:_NAMED])) + more,
            )
