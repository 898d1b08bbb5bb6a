"""The options that shape the label space."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge

from mlf.options import option

# The way out of every doubt about a vocabulary, for `Settings.doubt`.
AS_IT_IS = {"--partial-vocabulary": "to take the vocabulary as it is"}


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    vocabulary: str | None = option(
        None,
        "A file with the labels' names, synonyms and parents: a list, a table, SKOS, OWL or OBO.",
        metavar="FILE",
        path=True,
        heading="The vocabulary",
    )
    name_language: str | None = option(
        None,
        "The language of the vocabulary's names, if it differs from --language.",
        metavar="CODE",
    )
    partial_vocabulary: bool = option(
        False,
        "Accept a vocabulary that lacks most of the training labels, or that can be read only in "
        "part.",
    )
    only_branch: tuple[str, ...] = option(
        (), "Keep only this label and its descendants. Repeatable.", metavar="LABEL"
    )
    exclude_branch: tuple[str, ...] = option(
        (), "Leave out this label and its descendants. Repeatable.", metavar="LABEL"
    )
    exclude_labels: str | None = option(
        None, "Leave out the labels that this file lists.", metavar="FILE", path=True
    )
    hierarchy: Literal["auto", "none", "ipc", "fi", "f-term", "decimal"] = option(
        "auto",
        "How each label's parents are found. auto uses the vocabulary and paths such as A > B. "
        "ipc, fi, f-term and decimal derive them from classification codes.",
    )
    ancestors: Literal["auto", "include", "exclude"] = option(
        "auto",
        "Whether a label's ancestors are given along with it. auto follows the training labels.",
    )
    label_depth: Annotated[int, Ge(1)] | None = option(
        None,
        "Replace each deeper label by its ancestor at this depth. The top level is 1.",
        metavar="N",
    )
