"""Label Studio's exports of choices and taxonomies.

Its JSON has a record for each task, with `data` and `annotations`, oldest first. JSON-MIN and CSV
have one for each annotation, newest first, with the data and each control's answer side by side.
There, an `id` in the data hides the task's id, and a single choice is written bare.
"""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, groupby
from typing import Any

from mlf.data.document import Document
from mlf.errors import ConfigError, DataError
from mlf.io.columns import ALL_LABEL_NAMES, Columns, looks_like_id
from mlf.io.decoding import Decoder
from mlf.io.flags import as_flag
from mlf.io.label_config import KINDS, spoken
from mlf.io.labels.parsing import BLANK, LabelParser, pooled
from mlf.io.records import JsonObject, ParsedFile, Records, json_objects
from mlf.io.settings import Settings

logger = logging.getLogger(__name__)

FORMAT = "label-studio"
TOOL_KEYS = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time"}
TOOL_KEYS |= {"agreement", "was_cancelled", "reviews", "state", "history"}
# Holds a record's answers by control, or None where nobody has annotated it.
_ANSWERS = "annotations"


def fits(record: JsonObject, settings: Settings) -> bool:
    if isinstance(record.get("data"), dict):
        is_to_import = settings.streaming and record.keys() <= {"id", "data", "meta", "predictions"}
        if is_to_import or isinstance(_annotations(record), list):
            return True
    return _is_stored_annotation(record) or record.keys() >= {"annotation_id", "annotator", "id"}


def read(records: Records, settings: Settings) -> ParsedFile:
    name = records.origin
    flat = ((line, _flattened(record, f"{name}:{line}")) for line, record in records.rows)
    records = json_objects(FORMAT, name, flat, settings)
    records = records.mapped(lambda record: {key: spoken(x) for key, x in record.items()})
    records = records if settings.streaming else records.with_sample(None)
    sample = [record for _, record in records.sample]
    controls = _controls(name, sample, settings)
    # In JSON-MIN and CSV, each control is a key beside the data.
    answer_keys = () if _ANSWERS in sample[0] else controls
    reserved = {*TOOL_KEYS, _ANSWERS, *answer_keys}
    decoder = Decoder(replace(records, labels=answer_keys, reserved=reserved), settings)
    schema = replace(decoder.schema, labels=controls)
    return ParsedFile(schema, _documents(decoder, controls, settings))


def _documents(decoder: Decoder, controls: Sequence[str], settings: Settings) -> Iterator[Document]:
    """Yield one document for each task, labelled by its newest annotation that is not cancelled."""
    rows = (
        ((str(record.get("id") or "") or position, document.text), document, record)
        for position, (document, record) in enumerate(decoder.with_records())
    )
    if settings.streaming:
        yield from (next(task_rows)[1] for _, task_rows in groupby(rows, key=lambda row: row[0]))
        return
    tasks: dict[object, tuple[Document, list[JsonObject]]] = {}
    for task, document, record in rows:
        tasks.setdefault(task, (document, []))[1].append(record)
    for document, annotations in tasks.values():
        if given := [x for x in map(_answers, sorted(annotations, key=_age)) if x is not None]:
            document.labels = _labels(given[-1], controls, document.origin, decoder.parser)
        yield document


def respell(documents: Sequence[Document], exported: Sequence[Document]) -> None:
    """Spell the `exported` documents' labels as the other files do.

    A config may offer Tennis as "tennis", or as a step of a path, and the export then says so.
    """
    exported_ids = set(map(id, exported))
    exported_labels = {label for document in exported for label in document.labels or ()}
    other_labels = {
        label for d in documents if id(d) not in exported_ids for label in d.labels or ()
    }
    # These load SciPy, which `predict` reads without.
    from mlf.data.codes import is_path, path_steps
    from mlf.data.label_space import LabelSpace

    by_last_step = any(map(is_path, exported_labels)) != any(map(is_path, other_labels))

    def comparable(label: str) -> str:
        return path_steps(label)[-1] if by_last_step else label

    free = tuple(sorted(other_labels - exported_labels))
    space = LabelSpace(free, names=tuple(map(comparable, free)))
    found = {
        label: space.find(comparable(label)).labels
        for label in sorted(exported_labels - other_labels)
    }
    claims = Counter(found.values())
    new = {label: free[at[0]] for label, at in found.items() if at and claims[at] == 1}
    for document in exported if new else ():
        document.labels = document.labels and tuple(new.get(x, x) for x in document.labels)
    if new:
        more = (
            f", and {len(new) - 1:,} more labels are respelt in the same way"
            if len(new) > 1
            else ""
        )
        logger.info(
            "Label Studio's %r is read as %r, to match the other files%s",
            *next(iter(new.items())),
            more,
        )


def _annotations(task: JsonObject) -> Any:
    return task.get("annotations", task.get("completions"))


def _is_stored_annotation(record: JsonObject) -> bool:
    """Return whether a record is one annotation with its task inside, as in cloud storage."""
    return "result" in record and isinstance(task := record.get("task"), dict) and "data" in task


def _age(annotation: JsonObject, key: str = "annotation_id") -> float:
    """Return a sort key. Ids rise with time, and a spreadsheet does not reformat them."""
    with suppress(TypeError, ValueError, OverflowError):
        return float(annotation.get(key, 0))
    return 0


def _flattened(task: JsonObject, origin: str) -> JsonObject:
    if _is_stored_annotation(task):
        task = task["task"] | {"annotations": [task]}
    if not isinstance(task.get("data"), dict) or "annotation_id" in task:
        return {key: _decoded(value) for key, value in task.items()}
    record = task["data"] | {key: task[key] for key in task if key == "id" or "." in key}
    record[_ANSWERS] = None
    try:
        for annotation in sorted(_annotations(task) or (), key=lambda x: _age(x, "id")):
            if not (annotation.get("was_cancelled") or annotation.get("skipped")):
                answers: dict[str, list[Any]] = {}
                record[_ANSWERS] = answers
                for result in annotation.get("result") or ():
                    value = result.get("value") or {}
                    if _lists_choices(value):
                        answers.setdefault(str(result.get("from_name")), []).append(value)
    except (AttributeError, TypeError):
        raise DataError(
            f"{origin}: the annotations are not in Label Studio's format; export the project again"
        ) from None
    return record


def _decoded(cell: Any) -> Any:
    """Return the list or object that a table's cell holds as JSON, or else the cell."""
    if isinstance(cell, str) and cell.startswith(('{"', '["', "[{", "[[")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


def _answers(record: JsonObject) -> JsonObject | None:
    if _ANSWERS in record:
        return record[_ANSWERS] if isinstance(record[_ANSWERS], dict) else None
    is_cancelled = as_flag(str(record.get("was_cancelled")))
    return None if is_cancelled or record.get("annotation_id") in (None, "") else record


def _controls(name: str, sample: Sequence[JsonObject], settings: Settings) -> tuple[str, ...]:
    """Return the names of the controls whose answers are the labels."""
    answers = list(filter(None, map(_answers, sample)))
    options, trained = settings.options, settings.trained
    data = set() if _ANSWERS in sample[0] else _data_keys(sample)
    keys = Columns([x for x in dict.fromkeys(chain.from_iterable(answers)) if x not in data], name)
    recalled = keys.recall(trained.labels, partly=True)
    if any(map(keys.find, options.label_column)) and not settings.streaming:
        return keys.named(keys.require(options.label_column, "--label-column"))
    if settings.streaming or not answers or (recalled and trained.format == "label-studio"):
        return keys.named(recalled)

    given = (*options.text_column, *options.feature_column, *options.ignore_column, *settings.keep)
    taken = {at for column in given for at in keys.find(column)}
    free = [at for at in range(len(keys.names)) if at not in taken]
    listing = [at for at in free if any(_lists_choices(x.get(keys.names[at])) for x in answers)]
    # Where every answer is a single choice, a control looks like any other column.
    plain = [at for at in free if at not in keys.usual_text() and not looks_like_id(keys.names[at])]
    if len(free := listing or plain) == 1:  # --label-column may be meant for the other files.
        if data.intersection(options.label_column):
            settings.warn_once(
                name,
                "--label-column names imported data and not an annotation, so the labels are "
                f"read from {keys.listed(free)}",
            )
        return keys.named(free)
    keys.require(options.label_column, "--label-column")
    usual = [] if listing else keys.usual([ALL_LABEL_NAMES])
    likely = [at for at in free if at in recalled or at in usual]
    if free and not (likely if listing else len(likely) == 1):
        raise ConfigError(
            f"{name}: {keys.listed(free)} could each hold the labels; "
            "give --label-column, once for each that does"
        )
    if likely and not listing:
        others = keys.listed([at for at in free if at not in likely])
        problem = f"the labels may be in {keys.listed(likely)} alone, or also in {others}"
        settings.doubt(name, problem, {"--label-column": "once for each column that holds labels"})
    return keys.named(likely)


def _data_keys(rows: Sequence[JsonObject]) -> set[str]:
    """Return the columns of JSON-MIN or CSV that cannot be a control's."""
    data = {*TOOL_KEYS, "id"}
    for row in rows:
        keys = list(row)
        if row.get("annotation_id") in (None, ""):  # Nobody has answered it.
            data.update(key for key in keys if row[key] not in (None, ""))
        elif keys[-5:-3] == ["annotator", "annotation_id"] and "id" in keys:
            data.update(keys[: keys.index("id")])  # JSON-MIN's order: data, id, answers.
        data.update(key for key in keys if key.startswith("_data_") or isinstance(row[key], dict))
    return data - {k for row in rows if _answers(row) for k in row if _lists_choices(row[k])}


def _lists_choices(value: Any) -> bool:
    """Return whether a value lists choices for the whole text, and not for one span."""
    item = value[0] if isinstance(value, list) and value else value
    return isinstance(item, dict) and any(kind in item for kind in KINDS) and "start" not in item


def _labels(
    answers: JsonObject, controls: Sequence[str], origin: str, parser: LabelParser
) -> tuple[str, ...] | None:
    values = [value for control in controls if (value := answers.get(control)) not in (None, "")]
    # A single choice is one label, whatever commas it holds. Where choices nest, it is a path.
    values = [value if _lists_choices(value) else {"choices": [value]} for value in values]
    parts = (parser.parse(value, origin) for value in values)
    return pooled(parts)[0] if values else BLANK
