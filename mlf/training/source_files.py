"""Reading a run's source files again, to score its test documents or to quote its texts."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np

from mlf.arrays import Bools
from mlf.data import Corpus, Document
from mlf.data.held_out import HeldOut
from mlf.data.schema import Schema
from mlf.errors import DataError, MlfError
from mlf.io import Splits, read_corpus
from mlf.io.memory import IN_MEMORY, is_held
from mlf.io.options import TrainedOptions
from mlf.io.splits import read_test_split
from mlf.model.pipeline import Pipeline
from mlf.training.run import Run

log = logging.getLogger(__name__)


def _sources(run: Run) -> tuple[str, ...]:
    """Without test files, the test split was split off the training files."""
    return run.config.run.test or run.config.run.train


def why_unreadable(run: Run) -> str | None:
    """Say why the run's test documents cannot be read again, or return None."""
    if run.config.run.refit:
        return "the model was trained again with its test documents (--refit)"
    return _why_gone(_sources(run), "test")


def training_texts(run: Run, held_out: HeldOut, rows: Sequence[int]) -> list[str | None]:
    """Find these rows of a held-out table in the run's files, or else among its excerpts."""
    by_fingerprint, why = _training_documents(run) if rows else ({}, None)
    texts = [held_out.excerpts.get(str(row)) for row in rows]
    if held_out.fingerprints is not None:
        hashes = held_out.fingerprints[list(rows)].tolist()
        texts = [
            by_fingerprint[x].text if x in by_fingerprint else text
            for x, text in zip(hashes, texts, strict=True)
        ]
    if None in texts:
        _warn_unquoted(run, why or "the training files have changed", texts.count(None))
    return texts


def scored_documents(run: Run) -> Sequence[Document | None]:
    """Return the documents of the run's evaluation, with None for those that its files lack."""
    documents: Sequence[Document | None] = ()
    if run.evaluation.split == "test":
        corpora, why = _read_again(run, lambda run: [read_test_again(run)], "test")
        documents = corpora[0].tagged().documents if corpora else ()
        if run.evaluation.whole and run.evaluation.overlap is not None:
            documents = list(compress(documents, ~run.evaluation.overlap))
    else:
        by_fingerprint, why = _training_documents(run)
        table = run.held_out if run.evaluation.split == "out-of-fold" else run.dev
        if table and table.fingerprints is not None:
            documents = list(map(by_fingerprint.get, table.fingerprints.tolist()))
    if len(documents) != len(run.evaluation.ids):
        documents = [None] * len(run.evaluation.ids)
    if not run.evaluation.excerpts and (n_lost := sum(x is None for x in documents)):
        _warn_unquoted(run, why or "the training files have changed", n_lost)
    return documents


def overlap_with_training(corpus: Corpus, pipeline: Pipeline, run: Run | None) -> Bools:
    """Mark the labelled documents of `corpus` that are near-duplicates of training documents.

    A run holds no texts, so its files are read again. Without them, only exact repeats are found.
    """
    corpora, _ = _read_again(run, _training_corpora, "training") if run else ((), None)
    is_trained = (np.isin(x.fingerprints(), pipeline.fingerprints) for x in corpora)
    train = Corpus(chain(*map(compress, (x.documents for x in corpora), is_trained)))
    return corpus.tagged().overlap_with(train, pipeline.fingerprints)


def _warn_unquoted(run: Run, why: str, n_rows: int) -> None:
    if run.pipeline.space.content == "text":
        log.warning("%s, so %d row(s) are shown without their text", why, n_rows)


def _training_documents(run: Run) -> tuple[dict[int, Document], str | None]:
    """Return the documents of the training and dev files by fingerprint, or why it cannot."""
    corpora, why = _read_again(run, _training_corpora, "training")
    pairs = (zip(x.fingerprints().tolist(), x.documents, strict=True) for x in corpora)
    return dict(chain.from_iterable(pairs)), why


def _read_again(
    run: Run, read: Callable[[Run], Sequence[Corpus]], split: str
) -> tuple[Sequence[Corpus], str | None]:
    """Return what `read` returns, or else the reason why the files cannot be read."""
    trained = run.config.run.train + run.config.run.machine_tags
    if why := _why_gone(_sources(run) if split == "test" else trained, split):
        return (), why
    readers = logging.getLogger("mlf.io")
    level = readers.level
    readers.setLevel(logging.ERROR)  # Training has given their warnings.
    try:
        return read(run), None
    except MlfError as error:
        return (), str(error)
    finally:
        readers.setLevel(level)


def _training_corpora(run: Run) -> list[Corpus]:
    train, test, options, *_ = _read_splits_again(run)
    options = replace(options, encoding=run.config.read_options.encoding)
    further = run.config.run.machine_tags, run.config.run.dev
    others = [read_corpus(files, options) for files in further if not _why_gone(files, "dev")]
    return list(filter(None, (*others, test, train)))


def _read_splits_again(run: Run) -> Splits:
    """Read the columns that training chose, though today's rules might choose others."""
    saved = run.pipeline.schema
    schema = Schema(id=saved.id, text=saved.text, ignored=saved.ignored)
    options = TrainedOptions(**_given_options(run), schema=schema)
    return replace(run.config, read_options=options).read_splits()


def _given_options(run: Run) -> dict[str, Any]:
    """Return the config's options for reading, with those that an earlier release implied."""
    saved = run.pipeline.read_options
    return vars(run.config.read_options) | {"fillers": saved.fillers, "spellings": saved.spellings}


def _why_gone(sources: Sequence[str], split: str) -> str | None:
    if not sources or any(x.startswith(IN_MEMORY) and not is_held(x) for x in sources):
        return f"the run's {split} documents were given in Python, not as files"
    for source in sources:
        path = Path(source)
        if source == "-" or source.startswith(("/dev/fd/", "/dev/stdin")) or path.is_fifo():
            return f"the run's {split} documents came from standard input or a pipe"
        if not source.startswith(("builtin:", IN_MEMORY)) and not path.exists():
            return f"{source}, which held the run's {split} documents, no longer exists"
    return None


def read_test_again(run: Run) -> Corpus:
    """Read the very documents that the run was tested on, or refuse."""
    if run.config.run.test:
        # The model's options hold the renamed and the dropped labels, so no other file is needed.
        given = _given_options(run)
        del given["label_names"], given["min_label_count"]
        test = read_test_split(run.config.run.test, replace(run.pipeline.read_options, **given))
    else:
        test = _read_splits_again(run).test or Corpus([])
    if run.record["test"]["sha256"] not in (test.digest, test.untitled_digest):
        raise DataError(
            f"{', '.join(_sources(run))}: the test documents have changed since training; to "
            "evaluate on a file as it is now, name it with --data"
        )
    return test
