"""The options that shape the label space."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge

from mlf.options import option


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    vocabulary: str | None = option(
        None,
        "The labels' names, synonyms and parents: a table, Annif's TSV or CSV, or SKOS.",
        metavar="FILE",
        path=True,
        heading="The vocabulary",
    )
    hierarchy: Literal["auto", "none", "ipc", "fi", "f-term", "decimal"] = option(
        "auto", "Where parents come from: auto is the vocabulary and paths like A > B; or codes."
    )
    ancestors: Literal["auto", "include", "exclude"] = option(
        "auto", "Whether a label comes with its ancestors; auto does as the training labels do."
    )
    label_depth: Annotated[int, Ge(1)] | None = option(
        None, "Replace deeper labels by their ancestors at this depth; the top is 1.", metavar="N"
    )
