"""Migrations: everything that reads the saved forms of earlier releases.

A migration changes the fields of one kind of part, in place, to those of a later version. Parts are
migrated from the inside out, so the parts among its fields are already of today's version. A field
that was added with a default needs no migration.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from mlf.arrays import Floats
from mlf.data.candidates import Candidates
from mlf.data.label_space import URI, LabelSpace, column, loosely
from mlf.data.schema import Schema
from mlf.data.score_table import Roles
from mlf.ensemble.combiners import WeightedSum
from mlf.features.batch import Batch
from mlf.features.string_table import StringTable
from mlf.signals.base import Signal
from mlf.signals.external import EXTERNAL
from mlf.signals.learned import Length
from mlf.signals.retriever import EveryLabel
from mlf.signals.tokens import TokenHead
from mlf.signals.tuned.signal import TunedEncoder

Fields: TypeAlias = dict[str, Any]
Migration: TypeAlias = Callable[[Fields], None]

# For each kind, its migrations by the version that they lead to.
_MIGRATIONS: dict[str, dict[int, Migration]] = defaultdict(dict)


def migrate(kind: str, version: int, fields: Fields) -> Fields:
    """Return today's fields of a part that was saved at `version`."""
    for later_version, migration in sorted(_MIGRATIONS[kind].items()):
        if version < later_version:
            migration(fields)
    return fields


def _migration(kind: str, to_version: int) -> Callable[[Migration], Migration]:
    return lambda function: _MIGRATIONS[kind].setdefault(to_version, function)


@_migration("model", to_version=2)
def _add_label_space(fields: Fields) -> None:
    fields["label_space"] = LabelSpace(fields.pop("labels"))
    fields["read_settings"] = fields.pop("reading")


@_migration("model", to_version=3)
def _move_signals_to_classifier(fields: Fields) -> None:
    """Label names and external scores were saved among the vectorizers.

    Base models keep the numbered names by which the combiner and the held-out table know them.
    """
    space, classifier = fields["space"], fields["classifier"]
    views, bases = dict(space.views), classifier.columns
    signals = [
        replace(views.pop(base.view) if base.view.startswith(EXTERNAL) else base, name=f"base_{n}")
        for n, base in enumerate(bases)
    ]
    combiner, retriever = classifier.combiner, classifier.retriever
    if isinstance(combiner, WeightedSum) and not combiner.columns:
        combiner = replace(combiner, columns=tuple(signal.name for signal in signals))
    if getattr(retriever, "view", "") == "descriptions":
        retriever = replace(retriever, view="description")
    signals += [Length(base.view) for base in bases[:1]]
    signals += [views.pop(name) for name, view in list(views.items()) if isinstance(view, Signal)]
    roles = _first_roles([name for signal in signals for name in signal.outputs])
    fields["space"] = replace(space, views=views)
    fields["classifier"] = replace(
        classifier, columns=tuple(signals), roles=roles, combiner=combiner, retriever=retriever
    )


@_migration("model", to_version=4)
def _add_schema(fields: Fields) -> None:
    """The training files' columns were saved as the options trained_text, trained_id and so on."""
    settings = fields["read_settings"] = dict(fields["read_settings"])
    keys = [key for key in settings if key.startswith("trained_")]
    if old := {key.removeprefix("trained_"): settings.pop(key) for key in keys}:
        settings["schema"] = Schema(width=old.pop("columns", 0), **old)
    # Labels such as "NA" and "11.0" were learnt as written, so `eval` must read them so.
    settings.update(fillers="keep", spellings="keep")


@_migration("classifier", to_version=3)
def _rename_bases(fields: Fields) -> None:
    """The model's migration then adds the other signals and their roles."""
    fields.update(columns=fields.pop("bases"), roles=Roles())
    fields.setdefault("retriever", EveryLabel())


@_migration("score-table", to_version=2)
def _add_roles_and_coverage(fields: Fields) -> None:
    """NaN marked the documents that a signal did not score."""
    scored = {name: ~np.isnan(values[:, 0]) for name, values in fields["columns"].items()}
    fields["covered"] = {name: rows for name, rows in scored.items() if not rows.all()}
    fields["roles"] = _first_roles(fields["columns"])


def _first_roles(names: Collection[str]) -> Roles:
    """Return the roles with which runs were trained before roles were saved."""
    weights = {
        "name": 0.3,
        "match_strength": 0.6,
        "description": 0.1,
        "name_likeness": 0.7,
        "description_likeness": 0.3,
        "seed_likeness": 0.3,
        "is_extra": -1000,
    }
    scores = tuple(name for name in names if name.startswith("base_"))
    verdicts = tuple(name for name in ("name", "match") if name in names)
    return Roles(scores, weights, verdicts, "match" in names)


@_migration("label-space", to_version=2)
def _recover_uris(fields: Fields) -> None:
    """URIs were saved only as spellings. A label with several (of merged concepts) gets none."""
    if not (spellings := fields.get("spellings")):
        return
    uris_by_label: list[dict[str, str]] = [{} for _ in fields["ids"]]
    for row, label in zip(*spellings.labels.nonzero(), strict=True):
        if spellings.is_exact[row] and URI.fullmatch(text := spellings.texts[row]):
            uris_by_label[label].setdefault(loosely(text), text)
    fields["uris"] = column(
        [
            uris.popitem()[1] if len(uris) == 1 and not URI.fullmatch(label) else ""
            for label, uris in zip(fields["ids"], uris_by_label, strict=True)
        ]
    )


@_migration("label-facts", to_version=2)
def _key_by_signal(fields: Fields) -> None:
    """Only the signal `name` had a precision and a recall."""
    for metric in ("precision", "recall"):
        values = fields.pop(f"name_{metric}")
        fields[f"{metric}s"] = {} if values is None else {"name": values}


@_migration("stacked", to_version=2)
def _name_inputs(fields: Fields) -> None:
    """The network's inputs had a fixed order: the base models, and then these."""
    names = ["log_count", "rarity", "best_rival", "likely_rivals", "mean_rival", "log_rank"]
    names.append("log_length")
    if fields["facts"].precisions:
        names += ["name", "name_present", "name_absent"]
    n_bases = len(fields["network"].direct) - len(names)
    fields["inputs"] = (*(f"base_{n}" for n in range(n_bases)), *names)


@_migration("subwords", to_version=2)
def _pack_vocabulary(fields: Fields) -> None:
    fields["vocabulary"] = StringTable.of(fields["vocabulary"])


@_migration("subwords", to_version=4)
def _add_scheme(fields: Fields) -> None:
    fields.setdefault("scheme", "pairs")


@_migration("opening", to_version=2)
def _pack_words(fields: Fields) -> None:
    fields["words"] = StringTable.of(fields["words"])


@_migration("base", to_version=2)
def _add_name(fields: Fields) -> None:
    fields.setdefault("name", "")


@_migration("outside-scores", to_version=2)
def _add_tool(fields: Fields) -> None:
    fields.setdefault("tool", fields["name"])


@_migration("likeness", to_version=2)
def _add_nominees(fields: Fields) -> None:
    fields.setdefault("n_nominees", 0)


# Kinds of signal that older runs hold, and that training no longer makes.


@dataclass(frozen=True, eq=False)
class _Seeds(Signal, kind="seeds"):
    """The similarity, in topics, to the training texts that have a label's name."""

    name = "seeds"
    view = "topics"
    reads_names = True

    # For each output, the labels' vectors (K, H); and the mean of the documents' (H,).
    vectors: Mapping[str, Floats]
    centre: Floats

    @property
    def outputs(self) -> Sequence[str]:
        return list(self.vectors)

    def values(self, rows: Floats, labels: LabelSpace, candidates: Candidates) -> Sequence[Floats]:
        return [candidates.products(rows - self.centre, x) for x in self.vectors.values()]


@dataclass(frozen=True, eq=False)
class _TunedOnSpans(TunedEncoder, kind="tuned-tokens"):
    """A tuned encoder with the head of the `tokens` signal."""

    is_for_shortlist = True

    def read(self, batch: Batch) -> Any:
        return self.encoder.read(batch).spans

    def values(self, rows: Any, labels: LabelSpace, candidates: Candidates) -> Sequence[Floats]:
        return TokenHead(self.encoder, self.weights, self.biases).values(rows, labels, candidates)
