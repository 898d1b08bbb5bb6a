"""A config: flat settings from a file, flags or keywords, all validated before any work."""

import dataclasses
import logging
import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Ge, Le, Lt

from mlf.arrays import Target
from mlf.data import Corpus
from mlf.data.language_tags import are_kin
from mlf.errors import ConfigError
from mlf.features.options import FeatureOptions
from mlf.io import ReadOptions, Splits, read_splits
from mlf.io.memory import IN_MEMORY
from mlf.io.splits import read_test_split
from mlf.io.vocabulary.options import LabelOptions
from mlf.learners.liblinear import Solver
from mlf.options import Input, inputs_of, option
from mlf.training.config.validation import Options, field_names, known_key, validated
from mlf.training.recipe import METHODS, Recipe, parse_learners, parse_method

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    train: tuple[str, ...] = option(
        (), "The training files or folders.", path=True, heading="The data"
    )
    test: tuple[str, ...] = option(
        (),
        "Labelled documents on which the model is evaluated. They are not used for training.",
        metavar="FILE",
        path=True,
    )
    dev: tuple[str, ...] = option(
        (),
        "Labelled development documents. They are left out of training and used to choose the "
        "thresholds.",
        metavar="FILE",
        path=True,
    )
    refit: bool = option(
        False, "After the evaluation, train the model again with the dev and test documents added."
    )
    unlabelled: tuple[str, ...] = option(
        (),
        "Unlabelled documents, from which the default method learns topics.",
        metavar="FILE",
        path=True,
    )
    machine_tags: tuple[str, ...] = option(
        (),
        "Documents labelled by an LLM or by rules. They are weighted by their agreement with "
        "human labels.",
        metavar="FILE",
        path=True,
    )
    corrections: tuple[str, ...] = option(
        (),
        "Corrections to the training labels: a confirmed list from mlf audit, a table of ids and "
        "labels, or an edited workbook from mlf predict.",
        metavar="FILE",
        path=True,
    )
    scores: tuple[str, ...] = option(
        (),
        "An external model's scores, to use as a signal. They must be out-of-fold scores for "
        "the training documents.",
        metavar="NAME=FILE",
        path=True,
    )
    score_labels: str | None = option(
        None,
        "A file with one label per line, which names the columns or label numbers of a score file.",
        metavar="FILE",
        path=True,
    )
    keep_texts: bool = option(
        False, "Save the beginnings of the texts that mlf report and mlf audit quote in the run."
    )
    method: str = option(
        "stack",
        f"The method to train: one of {', '.join(METHODS)}, or the dotted path of a scikit-learn "
        "estimator.",
        metavar="NAME",
        heading="The method",
    )
    target: Target = option(
        "balanced",
        "The average of F1 to maximise. balanced is the mean of micro, macro and labeling F1.",
    )
    solver: Solver = option(
        "native",
        "The solver for the F-score paper's linear learners, unless a learner's options name one.",
    )
    folds: Annotated[int, Ge(2), Le(50)] = option(
        5, "The number of cross-validation folds, for evaluation and tuning.", metavar="N"
    )
    seed: Annotated[int, Ge(0), Lt(2**31)] = option(
        0, "The seed for all random choices.", metavar="N"
    )


GROUPS = (RunOptions, LabelOptions, FeatureOptions, ReadOptions)
KEYS = (*(name for group in GROUPS for name in field_names(group)), "options", "learners")
# These change no result, so a config does not hold them.
_FLAGS_ONLY = ("out", "jobs", "quiet", "wait", "scheduler", "no_cache", "fail_under", "force")
# These say how to parse the data. They leave the task and the method as they are.
_DATA_KEYS = {
    *("input_format", "encoding", "header", "skip_rows", "sheet"),
    *("text_column", "label_column", "id_column", "ignore_column", "repeated_rows"),
    *("label_separator", "blank_labels", "label_numbers", "fillers", "spellings"),
    *("max_document_mb", "max_unpacked_mb", "max_feature_index", "max_nesting"),
}
_PATH_KEYS = {
    field.name: field.metadata.get("not_paths", ())
    for group in GROUPS
    for field in dataclasses.fields(group)
    if field.metadata.get("path")
}


@dataclass(frozen=True)
class Config:
    run: RunOptions
    recipe: Recipe
    labels: LabelOptions
    features: FeatureOptions
    read_options: ReadOptions

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "Config":
        given = with_known_keys(settings)
        if re.search("[-_]", language := str(given.get("language"))):
            # Stemmers go by the language's code alone, and names by its region too.
            given["name_language"] = given.get("name_language") or language

        def group(kind: type[Options]) -> Options:
            return validated(kind, {key: given[key] for key in field_names(kind) if key in given})

        run = group(RunOptions)
        method = parse_method(run.method, given.get("options"))
        recipe = Recipe(method, run.target, parse_learners(given.get("learners")), run.solver)
        return cls(run, recipe, group(LabelOptions), group(FeatureOptions), group(ReadOptions))

    @property
    def inputs(self) -> list[Input]:
        return inputs_of(self.run, self.labels, self.features, self.read_options)

    def has_options_of(self, other: "Config") -> bool:
        """Whether the two differ at most in their data: which files, and how those are parsed."""
        return self.model_options() == other.model_options()

    def model_options(self) -> dict[str, Any]:
        """Return the settings that shape the model, with True in place of a key's files."""
        settings = self.settings() | {role: True for role, _ in self.inputs}
        return {key: value for key, value in settings.items() if key not in _DATA_KEYS}

    def read_splits(self, *, only_describes: bool = False) -> Splits:
        run = self.run
        if not run.train and (self.labels.vocabulary or run.machine_tags):
            options = self.read_options
            if options.test_size or options.split_by or options.split_column:
                log.warning(
                    "no test split was made, because only human-labelled documents are held out "
                    "and TRAIN names none; give --test FILE"
                )
            test = read_test_split(run.test, options) if run.test else None
            return Splits(Corpus([]), test, options)
        if not run.train:
            raise ConfigError(
                "name the training data, as in mlf train FILE, or set the config key train"
            )
        for source in run.train:
            if source.lower().endswith((".yaml", ".yml")):
                raise ConfigError(
                    f"{source} looks like a config, not data; give it as --config {source}"
                )
        needs_tags = not (self.labels.vocabulary or run.machine_tags)
        return read_splits(
            run.train,
            run.test,
            self.read_options,
            seed=run.seed,
            needs_tags=needs_tags,
            has_vocabulary=bool(self.labels.vocabulary),
            only_describes=only_describes,
        )

    def settings(self) -> dict[str, Any]:
        """Return every key, with absolute paths. `from_settings` reads it back."""
        settings = asdict(self.run) | self.recipe.settings() | asdict(self.labels)
        return anchored(settings | asdict(self.features) | asdict(self.read_options), Path.cwd())


def with_known_keys(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Spell each key as it is declared, or refuse it."""
    spelt: dict[str, Any] = {}
    method_options = {name for kind in METHODS.values() for name in field_names(kind)} - set(KEYS)
    for given, value in settings.items():
        if given in method_options:
            raise ConfigError(
                f"{given} is an option of a method: put it under options, as in options.{given}"
            )
        if str(given).replace("-", "_") in _FLAGS_ONLY:
            raise ConfigError(
                f"{given} is not a config key; give it as --{given.replace('_', '-')}"
            )
        if (key := known_key(given, KEYS)) in spelt:
            raise ConfigError(f"the key {key} is given twice")
        spelt[key] = value
    return spelt


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Lay `changes` over `base`, dropping what they make void.

    Another method takes none of the old one's options, and other training files take no old
    dev or test files.
    """
    base, changes = with_known_keys(base), with_known_keys(changes)
    void: list[str] = []
    if str(changes.get("method", "")).casefold() not in (
        "",
        str(base.get("method", "stack")).casefold(),
    ):
        void += ["options", "learners"]
    if changes.keys() & {"train", "test_size", "split_by", "split_column"}:
        void += ["test", "dev"] if "train" in changes else ["test"]
    if "language" in changes and are_kin(str(base.get("name_language")), str(base.get("language"))):
        void += ["name_language"]
    remaining = {key: value for key, value in base.items() if key not in void}
    old, new = remaining.get("options"), changes.get("options")
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        changes["options"] = {**old, **new}
    return remaining | changes


def anchored(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Make the paths among `settings` absolute, taking them from `folder`."""

    def anchor(key: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [anchor(key, item) for item in value]
        if not isinstance(value, str) or value in ("", "-", *_PATH_KEYS.get(key, ())):
            return value
        if key == "scores" and "=" in value:
            name, _, file = value.partition("=")
            return f"{name}={anchor('train', file.strip())}"
        if value.startswith(("builtin:", IN_MEMORY)) or (
            key == "encoder" and not (folder / value).is_dir()
        ):
            return value
        return os.path.normpath(folder.absolute() / os.path.expanduser(value))  # noqa: PTH111

    return {
        key: anchor(key, value) if key in _PATH_KEYS or key == "encoder" else value
        for key, value in settings.items()
    }
