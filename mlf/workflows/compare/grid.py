"""The experiments of a comparison: each method on the corpus of each config."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from mlf.errors import ConfigError, suggestion
from mlf.io.memory import IN_MEMORY
from mlf.options import inputs_of
from mlf.training.config.files import load_config
from mlf.workflows.compare.comparison import Experiment
from mlf.workflows.compare.methods import Method, default_methods, expand


def make_experiments(
    configs: Sequence[str], methods: Sequence[Method], changes: Mapping[str, Any]
) -> list[Experiment]:
    """Return each method on each config, which `changes` override.

    Without `methods`, each config runs its own method.
    """
    if not methods and not configs and "method" not in changes:
        methods = default_methods()
    expanded = [row for method in methods or [Method("", {})] for row in expand(method, changes)]
    corpora: dict[object, str] = {}
    rows = []
    files: Sequence[str | None] = configs or (None,)
    for file in dict.fromkeys(files):
        for method in expanded:
            config = load_config(file, method.settings)
            if not config.run.train:
                raise ConfigError(
                    "no training data was given; name a file, as in: mlf compare FILE --method svm"
                )
            # Configs that read the same files in the same way share a corpus.
            paths = tuple((role, Path(source).resolve()) for role, source in inputs_of(config.run))
            data = paths, config.read_options, config.labels
            if data not in corpora:
                name = corpus_name(config.settings()["train"][0])
                corpora[data] = f"{name} ({file})" if name in corpora.values() else name
            rows.append((method.on(corpora[data], config), file))
    uses = Counter(experiment[:2] for experiment, _ in rows)
    return [
        experiment._replace(
            method=f"{experiment.method} ({file})",
            sweep=experiment.sweep and f"{experiment.sweep} ({file})",
        )
        if uses[experiment[:2]] > 1 and file
        else experiment
        for experiment, file in rows
    ]


def with_best_rows(experiments: Sequence[Experiment]) -> list[Experiment]:
    """Add after each sweep a row that takes its best values."""
    rows = []
    for (_, sweep), group in groupby(experiments, lambda row: (row.corpus, row.sweep)):
        rows += (points := list(group))
        if sweep:
            rows.append(points[0]._replace(method=f"{sweep} (best)", parameters={}, is_best=True))
    if len(rows) == len(experiments):
        raise ConfigError("--pick-best needs a sweep, such as --method 'lrm-l:C=[1,10,100]'")
    return rows


def check_names(experiments: Sequence[Experiment]) -> None:
    for (_, name), count in Counter((row.corpus, row.method) for row in experiments).items():
        if count > 1:
            raise ConfigError(
                f"two methods have the name {name!r}; rename one, as in --method svm:name=Other"
            )


def external_rows(
    experiments: Sequence[Experiment], files: Mapping[str, Sequence[str]]
) -> list[Experiment]:
    """Return a row for each external tool's predictions, for the one corpus of `experiments`."""
    if files and len({experiment.corpus for experiment in experiments}) > 1:
        raise ConfigError(
            "--predictions works with only one corpus; for several, write a study file and "
            "give each corpus a predictions key"
        )
    first = experiments[0]
    return [
        Experiment(first.corpus, name, first.config, path)
        for name, paths in files.items()
        for path in paths
    ]


def find_baseline(given: str, experiments: Sequence[Experiment]) -> str:
    names = list(dict.fromkeys(experiment.method for experiment in experiments))
    for name in names:
        if name.casefold() == given.strip().casefold():
            return name
    hint = suggestion(given, names) or f"; choose one of {', '.join(names)}"
    raise ConfigError(f"--baseline {given} is not among the compared methods{hint}")


def corpus_name(source: str) -> str:
    """Name a corpus after its source: scene-train.arff and scene/train.jsonl.xz are both scene."""
    if source.startswith(IN_MEMORY):
        return "data"
    path = Path(source.removeprefix("builtin:"))
    stem = re.sub(r"(^|[-_ ])train(ing)?$", "", path.name.partition(".")[0], flags=re.IGNORECASE)
    return "stdin" if source == "-" else stem or path.parent.name or source
