"""`mlf compare --run`, which scores saved runs on the same test documents."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from mlf.data import Corpus
from mlf.errors import ConfigError, DataError
from mlf.io import ReadOptions
from mlf.io.memory import is_held
from mlf.io.splits import read_test_split
from mlf.model.reading import with_external_scores
from mlf.model.runs.history import read_run_or_version
from mlf.training.evaluation.evaluation import Evaluation
from mlf.training.evaluation.scoring import Frequencies, Scoring, evaluate
from mlf.training.run import Run, read_run_folder
from mlf.workflows.arguments import PathName
from mlf.workflows.compare.comparison import Experiment, Outcome
from mlf.workflows.compare.study import split_options
from mlf.workflows.evaluate import warn_if_trained_on

_TABLE_KEYS = ("baseline", "columns", "metrics", "zero_division", "count_no_label", "out")
_FILE_KEYS = ("test", "scores", "score_labels")
_TRAINING_KEYS = {"min_label_count", "test_size", "split_column", "split_by"}
_READING_KEYS = {field.name for field in fields(ReadOptions)} - _TRAINING_KEYS
_FLAGS = {"train": "TRAIN", "methods": "--method", "train_sizes": "--train-size"}


class SavedRuns:
    def __init__(
        self, runs: Sequence[PathName] | Mapping[str, Run | PathName], given: Mapping[str, Any]
    ) -> None:
        """`given` holds the command's other flags."""
        if unused := [
            key for key in given if key not in (*_TABLE_KEYS, *_FILE_KEYS, *_READING_KEYS)
        ]:
            flag = _FLAGS.get(unused[0], "--" + unused[0].replace("_", "-"))
            raise ConfigError(f"--run scores saved runs on --test FILE, so leave {flag} out")
        if "test" not in given:
            raise ConfigError(
                "--run needs --test FILE: labelled documents that no run was trained on"
            )
        if not isinstance(runs, Mapping) and any(isinstance(run, Run) for run in runs):
            raise ConfigError("give each run a name, as in runs={'old': old, 'new': new}")
        named = runs if isinstance(runs, Mapping) else {str(path): path for path in runs}
        if len(named) < len(runs):
            raise ConfigError("--run names the same run twice; give each run once")
        self._given = given
        self._corpora: dict[str, Corpus] = {}
        self._runs = [
            run if isinstance(run, Run) else read_run_or_version(Path(run), read_run_folder)
            for run in named.values()
        ]
        self.options = split_options(given)[0]
        corpus = "data" if is_held(first := given["test"][0]) else Path(first).name
        self.experiments = [
            Experiment(corpus, name, run.config)
            for name, run in zip(named, self._runs, strict=True)
        ]

    def outcomes(self, scoring: Scoring) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for experiment, run in zip(self.experiments, self._runs, strict=True):
            corpus = self._test_of(run)
            warn_if_trained_on(run.pipeline, corpus, experiment.method)
            trained = Frequencies.of_record(run.record)
            evaluation, metrics = evaluate(run.pipeline, corpus, scoring, trained=trained)
            if outcomes and (cause := _difference(outcomes[0].evaluations[0], evaluation)):
                raise DataError(
                    f"{outcomes[0].experiment.method} and {experiment.method} read the test "
                    f"documents differently: {cause}. Score each with mlf eval and --data FILE"
                )
            size = run.record["train"]["documents"]
            outcomes.append(Outcome(experiment, None, size, [evaluation], [metrics], seconds=[0]))
        return outcomes

    def _test_of(self, run: Run) -> Corpus:
        """Read the test documents with the run's reading options. Equal options share a read."""
        given, model = self._given, run.pipeline
        options = model.read_options.changed({k: given[k] for k in _READING_KEYS if k in given})
        if (key := repr(options)) not in self._corpora:
            self._corpora[key] = read_test_split(given["test"], options)
        needed = model.external_names
        scores = [each for each in given.get("scores", ()) if each.partition("=")[0] in needed]
        documents = self._corpora[key].documents
        return Corpus(with_external_scores(documents, model, scores, given.get("score_labels")))


def _difference(first: Evaluation, second: Evaluation) -> str | None:
    """Say how the truths of two evaluations differ. A paired test needs them to be equal."""
    if len(first.ids) != len(second.ids):
        return f"one finds {len(first.ids)} labelled documents, and the other {len(second.ids)}"
    labels = tuple(dict.fromkeys(first.labels + second.labels))
    differing = (first.over(labels).truth != second.over(labels).truth).nonzero()[1]
    if len(differing):
        return f"they disagree on which documents have the label {labels[differing[0]]!r}"
    return None
