"""`mlf.compare`, and the `Comparison` that it shares with the command."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from mlf.errors import ConfigError
from mlf.io.memory import Sources
from mlf.io.scores import parse_named_files
from mlf.learners.estimator import Estimator
from mlf.metrics import F1_KEYS, NINE, parse_metrics
from mlf.parallel import Cache, Executor
from mlf.training.config.files import find_config, parse_assignments
from mlf.training.evaluation.scoring import Scoring
from mlf.training.run import Run
from mlf.workflows.arguments import Data, PathName, as_files
from mlf.workflows.compare.comparison import run_comparison
from mlf.workflows.compare.grid import (
    check_names,
    external_rows,
    find_baseline,
    make_experiments,
    with_best_rows,
)
from mlf.workflows.compare.methods import parse_methods
from mlf.workflows.compare.ranks import add_ranks, ranks_tables
from mlf.workflows.compare.saved_runs import SavedRuns
from mlf.workflows.compare.significance import summarize
from mlf.workflows.compare.study import is_study, parse_sizes, read_study, split_options
from mlf.workflows.compare.tables import flat_table, scores_table, tests_table
from mlf.workflows.result import Result

_SECONDS = "seconds"


def compare(
    data: Data | None = None,
    *,
    config: PathName | Sequence[PathName] = (),
    runs: Sequence[PathName] | Mapping[str, Run | PathName] = (),
    jobs: int | None = None,
    cache: bool | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Result:
    """Score `methods` on the same folds and features, or `runs` on `test`, with paired tests.

    `settings` are the keys of a config or a study. `predictions` has other tools' output, by name.
    """
    if "out" in settings:
        raise ConfigError("mlf.compare writes no files, so remove out= and use the returned rows")
    sources = Sources()  # Data in memory is held only as long as this is.
    given = as_files(settings if data is None else settings | {"train": data}, sources)
    configs = [config] if isinstance(config, str | PathLike) else config
    comparison = Comparison(list(map(str, configs)), runs, given)
    with Executor(jobs=jobs, cache=Cache() if cache else None, scheduler=scheduler) as executor:
        return comparison.run(executor, cache)


class Comparison:
    """The experiments that the user asks for. Making one checks them, before any work is done."""

    def __init__(
        self,
        configs: Sequence[str],
        runs: Sequence[PathName] | Mapping[str, Run | PathName],
        given: Mapping[str, Any],
        assignments: Sequence[str] = (),
    ) -> None:
        if sum(bool(given.get(key)) for key in ("test", "dev", "cross_validate")) > 1:
            raise ConfigError("give only one of --test, --dev and --cross-validate")
        changes = parse_assignments(assignments) | dict(given)
        predictions = changes.pop("predictions", ())
        self._dev = given.get("dev")
        if self._dev or given.get("cross_validate"):
            changes |= {"test": self._dev, "dev": ()} if self._dev else {"test": ()}
        self._is_study = any(map(is_study, configs))
        self._saved = None
        if runs:
            others = {key: x for key, x in (("config", configs), ("set", assignments)) if x}
            self._saved = SavedRuns(runs, {**given, **others})
            options, experiments = self._saved.options, self._saved.experiments
        elif self._is_study:
            if configs[1:]:
                raise ConfigError(
                    "a study lists all of its corpora, so give it as the only --config"
                )
            options, experiments = read_study(configs[0], changes)
            options = replace(options, out=options.out or f"{Path(configs[0]).stem}-results")
        else:
            options, changes = split_options(changes)
            experiments = make_experiments(configs, parse_methods(options.methods), changes)
        experiments += external_rows(experiments, parse_named_files(predictions, "--predictions"))
        experiments = with_best_rows(experiments) if options.pick_best else experiments
        check_names(experiments)
        for experiment in () if runs else experiments:
            for learner in experiment.config.recipe.named_learners:
                if isinstance(learner, Estimator):  # Find a wrong path or parameter now.
                    learner.new_model(0, [Path(), *(find_config(name).parent for name in configs)])
        self.options, self.experiments = options, experiments
        self._baseline = options.baseline and find_baseline(options.baseline, experiments)
        self._columns = _column_keys(options.columns)
        self.sizes = parse_sizes(options.train_sizes)
        # The metrics that the tables show. Empty means all.
        self.keys = [key for key in self._columns if key != _SECONDS]
        metrics = parse_metrics([*options.metrics, *self.keys])
        self._scoring = Scoring(metrics, options.zero_division, options.count_no_label)

    @property
    def has_ranks(self) -> bool:
        """Whether two or more methods run on each of two or more corpora."""
        corpora = {row.corpus for row in self.experiments}
        uses = Counter(row.method for row in self.experiments)
        return len(corpora) > 1 and list(uses.values()).count(len(corpora)) > 1

    def run(self, executor: Executor, cache: bool | None) -> Result:
        if self._saved:
            outcomes = self._saved.outcomes(self._scoring)
        else:
            outcomes = run_comparison(
                self.experiments,
                executor,
                self._scoring,
                seeds=self.options.seeds,
                cross_validate=self.options.cross_validate,
                train_sizes=self.sizes,
                finished=Cache() if self._is_study and cache is not False else None,
            )
        records = summarize(outcomes, self._scoring, self._baseline)
        # A study shows seconds only on request, so that resuming changes none of its files.
        is_timed = _SECONDS in self._columns or not (self._columns or self._is_study)
        for record in records:
            record["split"] = "dev" if self._dev else record["split"]
            record[_SECONDS] = record[_SECONDS] if is_timed and not (cache or self._saved) else None
        add_ranks(records, self.keys or F1_KEYS)
        header = list(dict.fromkeys(key for record in records for key in record))
        rows = ([record.get(key) for key in header] for record in records)
        tables = scores_table(records, self.keys), tests_table(records), *ranks_tables(records)
        return Result(header, rows, records, tables, flat_table(records))


def _column_keys(texts: Sequence[str]) -> list[str]:
    """Return the JSON keys of the comma-separated column names in `texts`."""
    names = [name.strip().lower().replace("-", "_") for text in texts for name in text.split(",")]
    plain = (*NINE, _SECONDS, "micro_auc")
    return [name if name in plain else parse_metrics([name])[0].key for name in names if name]
