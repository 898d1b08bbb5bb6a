"""A study: one YAML file that names corpora, methods, seeds, training sizes and metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from annotated_types import Ge, Le

from mlf.errors import ConfigError
from mlf.options import option
from mlf.training.config.config import KEYS, Config, anchored, merged
from mlf.training.config.files import find_config, read_settings
from mlf.training.config.validation import field_names, known_key, validated
from mlf.workflows.compare.comparison import Experiment
from mlf.workflows.compare.grid import corpus_name, external_rows
from mlf.workflows.compare.methods import DEFAULT_METHODS, default_methods, expand, parse_methods

_CORPORA = "corpora"


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """The keys of a study beside those of a config. They are the flags of `mlf compare` too."""

    methods: tuple[str, ...] = option(
        (),
        "A method to compare, such as svm, mc-macro, lrm-l:C=10,name=Mine or "
        "sklearn.svm.LinearSVC:C=0.1. A list of values, as in 'lrm-l:C=[1,10]', gives a table "
        "row for each value. Repeatable.  [default: the methods in the configs, or "
        f"{', '.join(DEFAULT_METHODS)}]",
        flag="--method",
        metavar="NAME[-TARGET][:KEY=VALUE,...]",
    )
    pick_best: bool = option(
        False,
        "For each method with a list of values, add a row for the value that scores best on the "
        "dev split or in cross-validation.",
    )
    baseline: str | None = option(
        None,
        "The method that the significance tests compare the others with.  [default: the first]",
        metavar="NAME",
    )
    cross_validate: Annotated[int, Ge(2), Le(50)] | None = option(
        None,
        "Evaluate by K-fold cross-validation on the training documents.  [default without a test "
        "split: --folds]",
        metavar="K",
    )
    seeds: Annotated[int, Ge(1), Le(100)] = option(
        1,
        "Repeat with N seeds, counting up from --seed, and report the mean and standard deviation.",
        metavar="N",
    )
    train_sizes: tuple[str, ...] = option(
        (),
        "Train on samples of these sizes, for a learning curve. all means every document. Each "
        "sample contains the smaller ones.",
        flag="--train-size",
        metavar="N,N,...",
    )
    columns: tuple[str, ...] = option(
        (),
        "The metrics to show, in order. The key seconds shows the time.  [default: all]",
        metavar="KEY,...",
    )
    out: str | None = option(
        None,
        "Also write the tables, in every format, and any plots to this folder.",
        metavar="FOLDER",
    )
    curves: Literal["svg", "pdf"] = option("svg", "The file format of the plots.")
    metrics: tuple[str, ...] = option(
        (), "Further metrics to compute, with the names that --metric accepts."
    )
    zero_division: Annotated[int, Ge(0), Le(1)] = option(
        0, "The value of a metric whose denominator is 0."
    )
    count_no_label: bool = option(False, "Treat having no label as one more label.")
    data: str | None = option(None, "The folder to which the paths of the corpora are relative.")


def split_options(settings: Mapping[str, Any]) -> tuple[StudyOptions, dict[str, Any]]:
    """Return the study's options among `settings`, and the other keys."""
    keys = field_names(StudyOptions)
    options = validated(StudyOptions, {key: settings[key] for key in keys if key in settings})
    return options, {key: value for key, value in settings.items() if key not in keys}


def is_study(name: str) -> bool:
    path = find_config(name)
    try:
        keys = {str(key).strip().casefold() for key in read_settings(path)}
        return bool(keys & {_CORPORA, "corpus", "methods"})
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def read_study(name: str, changes: Mapping[str, Any]) -> tuple[StudyOptions, list[Experiment]]:
    """Read a study, whose keys the `changes` from flags override.

    Paths in the file start from its folder. Training data in `changes` replaces its corpora.
    """
    path = find_config(name)
    study_keys = field_names(StudyOptions)
    try:
        if "corpus" in (given := read_settings(path)):
            raise ConfigError(f"unknown key 'corpus'; did you mean {_CORPORA!r}?")
        settings = {known_key(k, (_CORPORA, *study_keys, *KEYS)): v for k, v in given.items()}
        corpora = settings.pop(_CORPORA, None)
        corpora = _by_name([{"train": changes["train"]}] if changes.get("train") else corpora)
        for key in ("data", "out"):
            if isinstance(settings.get(key), str):
                settings[key] = str(path.parent / Path(settings[key]).expanduser())
        if isinstance(settings.get("seeds"), list):
            raise ConfigError(
                "seeds is the number of seeds, as in seeds: 3; the key seed sets the first one"
            )
        settings |= {key: value for key, value in changes.items() if key in study_keys}
        changes = {key: value for key, value in changes.items() if key not in study_keys}
        options, shared = split_options(anchored(settings, path.parent))
        folder = Path(options.data or path.parent)
        return options, [
            experiment
            for corpus, entry in corpora.items()
            for experiment in _rows(corpus, entry, folder, shared, changes, options.methods)
        ]
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def parse_sizes(texts: Sequence[str]) -> list[int | None]:
    """Read comma-separated training sizes. None stands for all documents."""
    sizes = [part.strip().casefold() for text in texts for part in text.split(",") if part.strip()]
    for size in sizes:
        if size != "all" and not (size.isdecimal() and len(size) < 12 and int(size) >= 10):
            raise ConfigError(
                f"a training size must be all or a whole number of at least 10, not {size!r}"
            )
    return [None if size == "all" else int(size) for size in sizes] or [None]


def _by_name(corpora: Any) -> dict[str, Any]:
    """Return each corpus's entry by its name. In a list, the name defaults to that of the file."""
    if isinstance(corpora, list) and corpora:
        named = {}
        for entry in corpora:
            keys = dict(entry) if isinstance(entry, Mapping) else {}
            train = keys.get("train") or entry
            first_file = str(train[0] if isinstance(train, list | tuple) else train)
            if (name := keys.pop("name", None) or corpus_name(first_file)) in named:
                raise ConfigError(
                    f"two corpora have the name {name!r}; give each a different name key"
                )
            named[name] = keys or entry
        return named
    if not isinstance(corpora, Mapping) or not corpora:
        raise ConfigError(
            "corpora must give each corpus a name and its files, as in news: {train: a.csv}"
        )
    return {str(name): entry for name, entry in corpora.items()}


def _rows(
    corpus: str,
    entry: Any,
    folder: Path,
    shared: Mapping[str, Any],
    changes: Mapping[str, Any],
    methods: Sequence[str],
) -> list[Experiment]:
    """Return the experiments on one corpus.

    Its `entry` is config keys with any `predictions`, the name of a config, or a data file.
    """
    if isinstance(entry, str) and entry.lower().endswith((".yaml", ".yml")):
        path = folder / entry if (folder / entry).exists() else find_config(entry)
        entry, folder = read_settings(path), path.parent
    given = entry if isinstance(entry, Mapping) else {"train": entry}
    keys = {known_key(key, (*KEYS, "predictions")): value for key, value in given.items()}
    external = keys.pop("predictions", None) or {}
    if not isinstance(external, Mapping):
        raise ConfigError(f"predictions of {corpus} must give names and files, as in bert: a.csv")
    base = merged({**shared, **anchored(keys, folder)}, {})
    rows = [
        row.on(corpus, Config.from_settings(merged(base, row.settings)))
        for method in parse_methods(methods) or default_methods()
        for row in expand(method, changes)
    ]
    if not rows[0].config.run.train:
        raise ConfigError(f"the corpus {corpus} has no training data; give it the key train")
    files = {str(name): [str(folder / str(file))] for name, file in external.items()}
    return rows + external_rows(rows, files)
