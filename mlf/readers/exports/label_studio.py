"""Label Studio's exports of choices and taxonomies.

Its JSON has a record for each task, with `data` and `annotations`. JSON-MIN and CSV have one for
each annotation, with the data and each control's answer side by side.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import Any

from mlf.data.document import Document
from mlf.errors import ConfigError, DataError
from mlf.readers.columns import LABEL_NAMES, Columns
from mlf.readers.context import ReadContext
from mlf.readers.flags import as_flag
from mlf.readers.keys import KeyChooser
from mlf.readers.labels import pooled
from mlf.readers.objects import Record, Records, first_records, unlabelled

OWN_KEYS = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time"}
OWN_KEYS |= {"agreement", "was_cancelled", "reviews", "state"}
_KINDS = ("choices", "taxonomy")
# Holds a record's answers by control, or None where nobody has annotated it.
_ANSWERS = "annotations"


def fits(record: Record, context: ReadContext) -> bool:
    if isinstance(record.get("data"), dict):
        is_to_import = context.streaming and record.keys() <= {"id", "data", "meta", "predictions"}
        return is_to_import or isinstance(_annotations(record), list)
    return _is_stored_annotation(record) or record.keys() >= {"annotation_id", "annotator", "id"}


def read(name: str, records: Records, context: ReadContext) -> Iterator[Document]:
    """Yield one document for each task, labelled by its last annotation that was not cancelled."""
    flat = ((number, _flattened(record, f"{name}:{number}")) for number, record in records)
    first = first_records(flat, context) if context.streaming else list(flat)
    sample = [record for _, record in first]
    controls = _controls(name, sample, context)
    is_minimal = _ANSWERS not in sample[0]
    own = {*OWN_KEYS, _ANSWERS, *(controls if is_minimal else ())}
    chooser = KeyChooser(name, sample, context, labels=controls if is_minimal else (), own=own)
    context.understood(chooser.layout("label-studio", controls))
    # A task's annotations follow each other.
    numbered = enumerate(chain(first, flat))
    for _, rows in groupby(numbered, key=lambda row: row[1][1].get("id") or (row[0],)):
        _, (number, record) = next(rows)
        document = unlabelled(record, chooser.choose(tuple(record)), f"{name}:{number}", context)
        if not context.streaming:
            answers = [_answers(record), *(_answers(later) for _, (_, later) in rows)]
            given = [answer for answer in answers if answer is not None]
            if given:
                document.labels = _labels(given[-1], controls, document.origin, context)
        yield document
    context.check_text_columns(name, chooser.text_keys)


def _annotations(task: Record) -> Any:
    return task.get("annotations", task.get("completions"))


def _is_stored_annotation(record: Record) -> bool:
    """Cloud storage gets a file for each annotation, with its task inside."""
    return "result" in record and isinstance(task := record.get("task"), dict) and "data" in task


def _flattened(task: Record, origin: str) -> Record:
    if _is_stored_annotation(task):
        task = task["task"] | {"annotations": [task]}
    if not isinstance(task.get("data"), dict):
        return task
    record = task["data"] | {key: task[key] for key in task if key == "id" or "." in key}
    record[_ANSWERS] = None
    try:
        for annotation in _annotations(task) or ():
            if not (annotation.get("was_cancelled") or annotation.get("skipped")):
                answers: dict[str, list[Any]] = {}
                record[_ANSWERS] = answers
                for result in annotation.get("result") or ():
                    value = result.get("value") or {}
                    # A choice with a start is about one span of the text.
                    if any(kind in value for kind in _KINDS) and "start" not in value:
                        answers.setdefault(str(result.get("from_name")), []).append(value)
    except (AttributeError, TypeError):
        raise DataError(f"{origin}: its annotations are not as Label Studio writes them") from None
    return record


def _answers(record: Record) -> Record | None:
    if _ANSWERS in record:
        return record[_ANSWERS] if isinstance(record[_ANSWERS], dict) else None
    is_cancelled = as_flag(str(record.get("was_cancelled")))
    return None if is_cancelled or record.get("annotation_id") in (None, "") else record


def _controls(name: str, sample: Sequence[Record], context: ReadContext) -> tuple[str, ...]:
    """Return the names of the controls whose answers are the labels."""
    answers = list(filter(None, map(_answers, sample)))
    keys = Columns(list(dict.fromkeys(chain.from_iterable(answers))), name)
    if context.streaming or not answers:
        return keys.named(keys.recall(context.trained.trained_labels, partly=True))
    found = keys.demand(context.options.label_column, "--label-column")
    if found := found or keys.recall(context.trained.trained_labels, partly=True):
        return keys.named(found)
    options = context.options
    given = (*options.text_column, *options.feature_column, *options.ignore_column, *context.keep)
    taken = [at for column in given for at in keys.find(column)]
    if _ANSWERS not in sample[0]:
        taken += keys.recall([*OWN_KEYS, "id"], partly=True)
        listing = {key for row in answers for key, value in row.items() if _lists_choices(value)}
        if listing := listing.difference(keys.named(taken)):
            taken += [at for at, key in enumerate(keys.names) if key not in listing]
        taken += [] if listing else keys.usual_text()
    free = [at for at in range(len(keys.names)) if at not in taken]
    if len(free) > 1 and _ANSWERS not in sample[0] and len(keys.usual(LABEL_NAMES, taken)) == 1:
        free = keys.usual(LABEL_NAMES, taken)
    if len(free) > 1:
        raise ConfigError(
            f"{name}: {keys.listed(free)} could each hold the labels; "
            "give --label-column, once for each that does"
        )
    return keys.named(free)


def _lists_choices(value: Any) -> bool:
    if isinstance(value, str):
        return value.startswith(('{"choices"', '{"taxonomy"', '[{"choices"', '[{"taxonomy"'))
    item = value[0] if isinstance(value, list) and value else value
    return isinstance(item, dict) and any(kind in item for kind in _KINDS)


def _labels(
    answers: Record, controls: Sequence[str], origin: str, context: ReadContext
) -> tuple[str, ...] | None:
    values = [value for control in controls if (value := answers.get(control)) not in (None, "")]
    # A single choice is written bare, whatever commas it holds.
    values = [[v] if isinstance(v, str) and not v.startswith(("[", "{")) else v for v in values]
    parts = (context.labels.parse(value, origin) for value in values)
    return pooled(parts)[0] if values else context.blank()
