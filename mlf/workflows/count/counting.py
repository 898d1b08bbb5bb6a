"""`mlf.count`: each label's share of some documents, from a model and a random sample."""

import logging
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, vstack

from mlf.arrays import Bools, Floats, Ints, Sparse
from mlf.data import Corpus, Document
from mlf.data.matching import find_documents
from mlf.ensemble.closure import conformed
from mlf.ensemble.decisions import Decisions
from mlf.errors import ConfigError, DataError
from mlf.io.columns import Columns
from mlf.io.corpus import load_corpus
from mlf.io.doubts import name_rows, stop_for
from mlf.io.exports import ask, batch, coded
from mlf.io.loader import BATCH_FORMATS, Loader
from mlf.io.memory import Sources
from mlf.io.settings import Settings
from mlf.io.values import NUMBER, TypedCell, cell_text, value_of
from mlf.io.writers.tables import Cell, Number, Percent, Table
from mlf.io.writers.workbook import Sheet
from mlf.model.reading import documents_for
from mlf.training.run import Run
from mlf.workflows.arguments import Data, PathName, as_run
from mlf.workflows.count.estimator import MIN_SAMPLED, Population, Sample, Shares, estimate_shares
from mlf.workflows.report.scores import caption
from mlf.workflows.result import Result

log = logging.getLogger(__name__)

_COLUMNS = ("label", "group", "share", "low", "high", "count")
_HOW_TO_SAMPLE = (
    "draw a sample with mlf suggest --random, have a person label it, and give it as --sample"
)
# A random sample's mean position is this many standard errors from the middle once in 15,000 times.
_MAX_POSITION_ERROR = 4
# If a label never occurs in the sample, the person probably did not know of it. That is assumed if
# the model expects the label this often in the sample,
_MAX_EXPECTED = 10
# or if the sample has, this often, another label that the model lacks.
_MIN_REPLACED = 3


def count(
    run: Run | PathName,
    data: Data,
    *,
    sample: Data | None = None,
    by: str | Sequence[str] = (),
    weight_column: str | None = None,
    always_labelled: bool = False,
    **reading: Any,
) -> Result:
    """Estimate each label's share and count in `data`, with a 95% interval for the share.

    `sample` is a random sample of `data` that a person labelled. It may be the training data.
    `by` names the columns that divide the documents into groups. `always_labelled` says that
    every sampled row has a label, so that the blank rows of `sample` were not sampled.
    """
    if sample is None:
        raise ConfigError(f"count needs a labelled random sample; {_HOW_TO_SAMPLE}")
    run, by = as_run(run, with_held_out=True), [by] if isinstance(by, str) else list(by)
    model = run.pipeline
    if not (model.classifier.combiner.gives_probabilities and run.held_out):
        raise ConfigError(
            "count needs a model that gives probabilities; train it with the default method"
        )
    if model.external_names:
        raise ConfigError(
            "count cannot use a model that needs external scores; train one without --scores"
        )
    drawn = _read_sample(run, sample, reading, always_labelled)
    sampled_row = drawn.documents[0].row
    id_columns = sampled_row.schema.id if sampled_row and not model.schema.id else ()
    needs_cells = bool(by or weight_column or id_columns)
    rows = list(documents_for(model, data, reading, whole_rows=needs_cells))
    for name in id_columns:
        _take_ids(rows, name)
    if not (corpus := Corpus(filter(_has_content, rows))):
        raise DataError("there are no documents to count: the input has no row with a text")
    places = find_documents(corpus, drawn)

    # A sampled document has the group and the weight of its row in the data.
    pairs = zip(places.tolist(), drawn.documents, strict=True)
    documents = [*corpus.documents, *(corpus.documents[n] if n >= 0 else x for n, x in pairs)]
    keys = [" / ".join(_group(each, name) for name in by) for each in documents]
    weights = np.array([_weight(each, weight_column) for each in documents])
    size = len(corpus)
    if not weights[size:].any():
        raise DataError(
            f"the weight {weight_column!r} is 0 in every sampled row; check --weight-column"
        )
    names = sorted(set(compress(keys, weights[:size])), key=_in_order)
    numbers = {name: number for number, name in enumerate(names)}
    groups = np.array([numbers.get(key, -1) for key in keys])

    labels = model.label_space.including(drawn.label_names).ids
    truth, probabilities = drawn.truth(labels), _probabilities(run, Corpus(documents), len(labels))
    expected, answers = probabilities[size:].toarray(), truth.yes.toarray()
    are_known = truth.exceptions.toarray() == truth.open_rows[:, None]
    _check_noes(labels, answers, are_known)
    _check_same_labels(drawn, labels, len(model.label_space), answers, expected)
    _warn_unless_random(places, size)
    estimates = estimate_shares(
        Population(probabilities[:size], weights[:size], groups[:size]),
        Sample(expected, answers, are_known, weights[size:], groups[size:], places >= 0),
    )
    by_group = dict(zip(names, estimates, strict=True))
    notes = _notes(size, len(rows) - size, len(drawn), weight_column, bool(by))
    if small := [name for name, each in by_group.items() if each.n_sampled < MIN_SAMPLED]:
        named = f"the group {small[0]!r}" if small[0] else "the total"
        others = f" and {len(small) - 1:,} more" if small[1:] else ""
        notes.append(
            f"There are fewer than {MIN_SAMPLED} sampled rows for {named}{others}. That is too "
            "few for an estimate, so the interval only shows the least and the most that the "
            "share could be. Label more rows, or combine small groups."
        )
        log.warning("%s", notes[-1])
    return _result(by_group, labels, model.names, by, notes)


def _result(
    by_group: Mapping[str, Shares],
    labels: Sequence[str],
    names: Mapping[str, str],
    by: Sequence[str],
    notes: Sequence[str],
) -> Result:
    """List the commonest label first, with a row for each group."""
    records, lines = list[list[Cell]](), list[list[Cell]]()
    counts = np.sum([each.share * each.total for each in by_group.values()], axis=0)
    for k in np.argsort(-counts, kind="stable").tolist():
        for group, (share, low, high, total, n_sampled) in by_group.items():
            values = [round(float(array[k]), 6) for array in (share, low, high)]
            amount = round(float(share[k]) * total, 2)
            records.append(
                [labels[k], group or None, *(Number(x, digits=6) for x in values), amount]
            )
            cells: list[Cell] = [*map(Percent, values), Number(amount, digits=0), n_sampled]
            lines.append([caption(labels[k], names), *([group] if by else []), *cells])
    header = ["Label", *([" / ".join(by)] if by else []), "Share", "Low", "High", "Count", "Sample"]
    tables = [Table(header, lines, notes=notes)]
    return Result(_COLUMNS, records, tables=tables, as_csv=Table(_COLUMNS, records))


def as_sheets(result: Result) -> list[Sheet]:
    """Return the table for a workbook, with its shares as percentages, and its notes."""

    def cell(value: Cell) -> Any:
        if not isinstance(value, Number):
            return value
        return TypedCell(str(value), value.value, "0.0%" if isinstance(value, Percent) else "#,##0")

    (table,) = result.tables("table")
    rows = (list(map(cell, row)) for row in table.rows)
    return [Sheet("Counts", table.header, rows), Sheet("Notes", ["Notes"], zip(table.notes))]


def _read_sample(run: Run, sample: Data, reading: dict[str, Any], always_labelled: bool) -> Corpus:
    sources, options = Sources(), run.pipeline.read_options.changed(reading)
    loader = Loader(Settings(options, "learn", whole_rows=True))
    corpus = load_corpus(loader, sources.of("sample", sample), is_training=False)
    for schema in corpus.layouts:
        # Only the tasks that suggest writes for Label Studio have a source_id.
        if schema.format in (batch.FORMAT, ask.FORMAT) or schema.id == ("source_id",):
            raise ConfigError(
                "the sample was chosen by the model's uncertainty, so it is not random, and the "
                f"shares would be biased; {_HOW_TO_SAMPLE}"
            )
        if schema.format == coded.FORMAT:
            raise ConfigError(
                "the sample is a table that mlf predict wrote, and the rows that a person checked "
                f"in it are not random; give the original sample file, or {_HOW_TO_SAMPLE}"
            )
    if not (labelled := Corpus(filter(_has_content, corpus.tagged().documents))):
        raise DataError(
            "no row of the sample has both a text and labels; replace each ? with the row's labels"
        )
    stop_for(corpus.doubts)
    if not always_labelled and all(each.labels for each in labelled.documents):
        _refuse_skipped(corpus)
    return run.pipeline.label_space.respell(labelled)


def _take_ids(documents: Sequence[Document], column: str) -> None:
    """Give rows without an id the sample's kind of id, which tells equal texts apart."""
    for each in documents:
        if each.numbered and each.row and column in each.row.columns:
            each.id = cell_text(each.row.cells[each.row.columns.index(column)]).strip()


def _refuse_skipped(sample: Corpus) -> None:
    """Refuse rows without an answer. If they mean "no label", leaving them out inflates shares."""
    rows = list(filter(_has_content, sample.documents))
    # The coder of a sample from suggest may stop anywhere.
    while sample.layouts[0].format in BATCH_FORMATS and not rows[-1].is_tagged:
        rows.pop()
    if skipped := [each.origin for each in rows if not each.is_tagged]:
        raise ConfigError(
            f"{name_rows(skipped)}: these rows are unlabelled, and it is unclear whether they were "
            "not sampled or no label applies to them; write [] in each sampled row to which no "
            "label applies (or 0 in its label columns), or give --always-labelled if every "
            "sampled row has a label"
        )


def _check_noes(labels: Sequence[str], answers: Bools, are_known: Bools) -> None:
    """Refuse a label that is only ever ticked or unknown, since its share would be 100%."""
    lacks_no = answers.any(axis=0) & ~are_known.all(axis=0) & (answers == are_known).all(axis=0)
    if ticked := list(compress(labels, lacks_no)):
        raise ConfigError(
            f"in the sample, {ticked[0]!r} is either yes or unknown, and never no; give "
            "--blank-labels none if a blank cell is a no, or write 0 where the label does not apply"
        )


def _check_same_labels(
    sample: Corpus, labels: Sequence[str], n_trained: int, answers: Bools, expected: Floats
) -> None:
    """Refuse a sample that was coded with an older list of labels. The model's labels are first."""
    columns = {name for schema in sample.layouts if schema.flags for name in schema.labels}
    is_absent = ~answers.any(axis=0) & np.array([label not in columns for label in labels])
    replaced = list(compress(labels[n_trained:], answers[:, n_trained:].sum(0) >= _MIN_REPLACED))
    is_suspect = is_absent & (bool(replaced) | (expected.sum(axis=0) >= _MAX_EXPECTED))
    if absent := list(compress(labels, is_suspect)):
        sign = f"Only the sample has {replaced[0]!r}. " if replaced else ""
        raise DataError(
            "the sample and the model seem to use different labels. Only the model has "
            f"{', '.join(map(repr, absent[:5]))}. {sign}Correct the sample's labels, or train a "
            "model on the sample and count with that model"
        )


def _has_content(document: Document) -> bool:
    return document.text is None or bool(document.text.strip())


def _warn_unless_random(places: Ints, size: int) -> None:
    if (n_absent := int((places < 0).sum())) > 0:
        log.warning(
            "%d of the sample's %d rows are not among the documents to count; the intervals are "
            "valid only if the sample and the documents were drawn at random from the same source",
            n_absent,
            len(places),
        )
    elif abs((places.mean() + 0.5) / size - 0.5) > _MAX_POSITION_ERROR / math.sqrt(
        12 * len(places)
    ):
        log.warning(
            "the sample's rows lie towards one end of the data, so it may not be random; unless "
            "the data is in random order, draw a new sample with mlf suggest --random"
        )


def _probabilities(run: Run, corpus: Corpus, n_labels: int) -> Sparse:
    """Return (M, K). A text that was trained on, and each copy of it, gets its out-of-fold row."""
    model, held_out = run.pipeline, run.held_out
    assert held_out
    if held_out.fingerprints is None or not held_out.is_as_new:
        raise ConfigError(
            "count needs out-of-fold scores that an older release did not save; train again"
        )
    candidates, scores = held_out.table.labels, held_out.table.columns["score"].astype(float)
    parts = (
        model.decide(corpus.documents, width=candidates.shape[1]),
        conformed(Decisions(candidates, scores, np.ones_like(scores)), model.label_space),
    )
    matrices = []
    for part in parts:
        rows, columns = np.nonzero(part.scores > 0)
        entries = part.scores[rows, columns], (rows, part.labels[rows, columns])
        matrices.append(csr_matrix(entries, shape=(len(part.scores), n_labels)))
    trained = {x: row for row, x in enumerate(held_out.fingerprints.tolist(), len(corpus))}
    order = [trained.get(x, row) for row, x in enumerate(corpus.fingerprints().tolist())]
    return vstack(matrices, "csr")[order]


def _cell(document: Document, name: str, flag: str) -> Any:
    file = document.origin.rpartition(":")[0]
    if document.row is None:
        raise ConfigError(f"{file or 'the data'}: has no columns, so {flag} cannot be used")
    return document.row.cells[_position(document.row.columns, name, flag, file)]


@lru_cache
def _position(columns: tuple[str, ...], name: str, flag: str, file: str) -> int:
    return Columns(columns, file).require([name], flag)[0]


def _group(document: Document, name: str) -> str:
    return " ".join(cell_text(_cell(document, name, "--by")).split()) or "(blank)"


def _in_order(group: str) -> tuple[float, str]:
    """Sort numbers by their value, before any words."""
    return float(group.replace(",", ".")) if NUMBER.fullmatch(group) else math.inf, group


def _weight(document: Document, name: str | None) -> float:
    if name is None:
        return 1.0
    cell = cell_text(value_of(_cell(document, name, "--weight-column")))
    if not (NUMBER.fullmatch(cell) and 0 <= (weight := float(cell.replace(",", "."))) < math.inf):
        raise DataError(
            f"{document.origin}: the weight is {cell[:40]!r}, but must be a number, 0 or more"
        )
    return weight


def _notes(
    size: int, n_blank: int, n_sampled: int, weight_column: str | None, has_groups: bool
) -> list[str]:
    weighted = f", weighted by {weight_column}" if weight_column else ""
    blank = f", not counting {n_blank:,} with no text" if n_blank else ""
    whole = "each group's documents" if has_groups else "the documents"
    return [
        f"Shares are in percent of {whole}{weighted}. There are {size:,} in all{blank}. "
        f"A person labelled a sample of {n_sampled:,}.",
        "Low to High is a 95% confidence interval for the share that you would get if the person "
        "labelled every document.",
    ]
