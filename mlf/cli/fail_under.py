"""`--fail-under KEY=VALUE`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import click

from mlf.errors import BelowBarError, suggestion
from mlf.metrics import NINE

if TYPE_CHECKING:
    from mlf.training.evaluation.evaluation import Evaluation


def _parse(
    context: click.Context, flag: click.Parameter, given: tuple[str, ...]
) -> dict[str, float]:
    minimums: dict[str, float] = {}
    for text in given:
        name, _, value = text.partition("=")
        key = name.strip().replace("-", "_").lower()
        if key not in NINE:
            hint = suggestion(key, NINE) or f"; the keys are {', '.join(NINE)}"
            raise click.BadParameter(f"{name!r} is not a metric{hint}")
        try:
            minimum = float(value)
        except ValueError:
            minimum = -1
        if not 0 <= minimum <= 1:
            raise click.BadParameter(f"give a fraction from 0 to 1, as in {key}=0.85, not {text!r}")
        minimums[key] = max(minimum, minimums.get(key, 0))
    return minimums


fail_under_flag = click.option(
    "--fail-under",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_parse,
    help="Exit with status 3 if a metric is below this fraction, as in micro_f1=0.85. Repeatable.",
)


def missed_minimums(
    minimums: Mapping[str, float], metrics: Mapping[str, float], scored: "Evaluation"
) -> list[str]:
    if minimums and scored.is_of_training_documents:
        return [
            "--fail-under needs new test documents, but the model was trained on nearly all of "
            "these"
        ]
    return [
        f"{key} is {metrics[key]:.4f}, below the required {minimum}"
        for key, minimum in minimums.items()
        if metrics[key] < minimum
    ]


def fail_for(causes: Sequence[str], *consequences: str) -> None:
    if causes:
        raise BelowBarError("; ".join([*causes, *consequences]))
