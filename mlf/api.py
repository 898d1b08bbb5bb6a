"""The Python API. Each function imports what it needs, so that `load` starts fast."""

import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlf.arrays import Target
from mlf.data import Corpus
from mlf.errors import ConfigError
from mlf.io import ReadOptions, read_corpus
from mlf.io.doubts import stop_for
from mlf.io.memory import Sources
from mlf.io.splits import read_test_split
from mlf.model.model import Model
from mlf.model.reading import with_external_scores
from mlf.model.runs import RunWriter
from mlf.permissions import restrictions_of
from mlf.workflows.arguments import Data, PathName, as_files, as_pipeline, as_run
from mlf.workflows.promises.promiser import Promiser

if TYPE_CHECKING:
    from mlf.training.evaluation.evaluation import Evaluation
    from mlf.training.run import Run


def read(files: Data, **options: Any) -> Corpus:
    """Read labelled documents. The options are the config's keys for reading."""
    from mlf.training.config.validation import validated

    read_options = validated(ReadOptions, options)
    if (
        read_options.test_size
        or read_options.split_by
        or read_options.split_column
        or read_options.min_label_count > 1
    ):
        raise ConfigError(
            "mlf.read does not split documents or drop rare labels; give that option to mlf.train"
        )
    sources = Sources()
    named = sources.of("data", files)
    corpus = read_corpus(named, read_options)
    corpus.restrictions = restrictions_of(named)
    return corpus


def train(
    data: Data | None = None,
    *,
    test: Data | None = None,
    config: PathName | None = None,
    jobs: int | None = None,
    cache: bool = False,
    scheduler: str | None = None,
    **settings: Any,
) -> "Run":
    """Train a model, and score it on `test`, on the corpus's own test split, or out of fold.

    `data` and `test` are files, frames, a `Corpus`, or (text, labels) pairs. `settings` are config
    keys, and override those of the file `config`. `cache` reuses work on disk, as the command does.
    """
    from mlf.parallel import Cache, Executor
    from mlf.training.config.files import load_config
    from mlf.training.train import train_run

    sources = Sources()
    splits = {key: split for key, split in (("train", data), ("test", test)) if split is not None}
    stop_for(x for split in splits.values() if isinstance(split, Corpus) for x in split.doubts)
    resolved = load_config(
        None if config is None else Path(config), as_files(settings | splits, sources)
    )
    with Executor(jobs=jobs, cache=Cache() if cache else None, scheduler=scheduler) as executor:
        run = train_run(resolved, executor)
    restrictions = restrictions_of(source for _, source in resolved.inputs).union(
        *(split.restrictions for split in splits.values() if isinstance(split, Corpus))
    )
    run = replace(run, restrictions=restrictions, promise_source=Promiser(run))
    weakref.finalize(run, id, sources)  # They live as long as the run, for `audit` to quote.
    return run


def evaluate(
    model: "Model | Run | PathName",
    data: Data,
    *,
    target: Target | None = None,
    metrics: str | Sequence[str] = (),
    zero_division: int = 0,
    scores: Mapping[str, Data] | None = None,
    score_labels: str | None = None,
    **reading: Any,
) -> "Evaluation":
    """Score a model on labelled documents, which are read as its training files were.

    `metrics` are further ones, such as "p@5". Those that weigh rare labels need the run.
    """
    from mlf.metrics import parse_metrics
    from mlf.training.evaluation.scoring import Frequencies, Scoring, evaluate
    from mlf.training.source_files import overlap_with_training

    scoring = Scoring(
        parse_metrics([metrics] if isinstance(metrics, str) else metrics), zero_division
    )
    run = None if isinstance(model, Model) else as_run(model)
    pipeline, sources = as_pipeline(run or model), Sources()
    scoring.check_training_labels(run is not None, "give the run or its folder")
    scoring.check_probabilities(pipeline.method, pipeline.classifier.combiner.gives_probabilities)
    corpus = read_test_split(sources.of("data", data), pipeline.read_options.changed(reading))
    if scores or not all(document.scores for document in corpus.documents):
        given = sources.named("scores", scores)
        corpus = Corpus(with_external_scores(corpus.documents, pipeline, given, score_labels))
    trained = Frequencies.of_record(run.record) if run else None
    overlap = overlap_with_training(corpus, pipeline, run)
    evaluation, results = evaluate(
        pipeline, corpus, scoring, target=target, trained=trained, overlap=overlap
    )
    vars(evaluation)["metrics"] = results  # Replaces the cached nine, to add the further ones.
    return evaluation


def save(run: "Run", path: PathName, *, wait: bool = False) -> None:
    """Write a run's folder, replacing an earlier run atomically."""
    from mlf.training.publishing import StagedRun
    from mlf.training.run import Run

    if not isinstance(run, Run):
        raise ConfigError(f"save takes the run that train returned, not a {type(run).__name__}")
    run.config.recipe.check_can_be_saved()
    with RunWriter(Path(path), run.restrictions, wait=wait) as writer:
        StagedRun(run, writer).publish()
