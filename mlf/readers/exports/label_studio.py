"""Label Studio's exports of choices and taxonomies.

Its JSON has a record for each task, with `data` and `annotations`, oldest first. JSON-MIN and CSV
have one for each annotation, newest first, with the data and each control's answer side by side.
There, an `id` in the data hides the task's own, and a single choice is written bare.
"""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby
from typing import Any

from mlf.data.document import Document
from mlf.errors import ConfigError, DataError
from mlf.readers.columns import LABEL_NAMES, Columns, looks_like_id
from mlf.readers.context import ReadContext
from mlf.readers.flags import as_flag
from mlf.readers.keys import KeyChooser
from mlf.readers.label_config import KINDS, spoken
from mlf.readers.labels import pooled
from mlf.readers.objects import Record, Records, first_records, unlabelled, with_nested_keys

logger = logging.getLogger(__name__)

OWN_KEYS = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time"}
OWN_KEYS |= {"agreement", "was_cancelled", "reviews", "state", "history"}
# Holds a record's answers by control, or None where nobody has annotated it.
_ANSWERS = "annotations"


def fits(record: Record, context: ReadContext) -> bool:
    if isinstance(record.get("data"), dict):
        is_to_import = context.streaming and record.keys() <= {"id", "data", "meta", "predictions"}
        if is_to_import or isinstance(_annotations(record), list):
            return True
    return _is_stored_annotation(record) or record.keys() >= {"annotation_id", "annotator", "id"}


def read(name: str, records: Records, context: ReadContext) -> Iterator[Document]:
    """Yield one document for each task, labelled by its newest annotation that stands."""
    flat = ((number, _flattened(record, f"{name}:{number}")) for number, record in records)
    flat = (
        (number, {key: spoken(value) for key, value in record.items()})
        for number, record in with_nested_keys(flat, context)
    )
    first = first_records(flat, context) if context.streaming else list(flat)
    sample = [record for _, record in first]
    controls = _controls(name, sample, context)
    is_minimal = _ANSWERS not in sample[0]
    own = {*OWN_KEYS, _ANSWERS, *(controls if is_minimal else ())}
    chooser = KeyChooser(name, sample, context, labels=controls if is_minimal else (), own=own)
    context.understood(chooser.layout("label-studio", controls))

    def rows() -> Iterator[tuple[object, Document, Record]]:
        for position, (number, record) in enumerate(chain(first, flat)):
            keys = chooser.choose(tuple(record))
            document = unlabelled(record, keys, f"{name}:{number}", context)
            task = str(record.get("id") or "") or position
            yield (task, document.text), document, record

    if context.streaming:
        yield from (next(own)[1] for _, own in groupby(rows(), key=lambda row: row[0]))
    else:
        tasks: dict[object, tuple[Document, list[Record]]] = {}
        for task, document, record in rows():
            tasks.setdefault(task, (document, []))[1].append(record)
        for document, own_records in tasks.values():
            given = [x for x in map(_answers, sorted(own_records, key=_age)) if x is not None]
            if given:
                document.labels = _labels(given[-1], controls, document.origin, context)
            context.exported.append(document)
            yield document
    context.check_text_columns(name, chooser.text_keys)


def respell(documents: Sequence[Document], exported: Sequence[Document]) -> None:
    """Spell the `exported` documents' labels as the other files do.

    A config may offer Tennis as "tennis", or as a step of a path, and the export then says so.
    """
    own = set(map(id, exported))
    ours = {label for document in exported for label in document.labels or ()}
    theirs = {label for d in documents if id(d) not in own for label in d.labels or ()}
    # These load SciPy, which `predict` reads without.
    from mlf.data.codes import is_path, path_steps
    from mlf.data.label_space import LabelSpace

    by_last_step = any(map(is_path, ours)) != any(map(is_path, theirs))

    def spelt(label: str) -> str:
        return path_steps(label)[-1] if by_last_step else label

    free = tuple(sorted(theirs - ours))
    space = LabelSpace(free, names=tuple(map(spelt, free)))
    found = {label: space.find(spelt(label)).labels for label in sorted(ours - theirs)}
    claims = Counter(found.values())
    new = {label: free[at[0]] for label, at in found.items() if at and claims[at] == 1}
    for document in exported if new else ():
        document.labels = document.labels and tuple(new.get(x, x) for x in document.labels)
    if new:
        more = f", and {len(new) - 1:,} more likewise" * (len(new) > 1)
        logger.info("Label Studio's %r is read as %r%s", *next(iter(new.items())), more)


def _annotations(task: Record) -> Any:
    return task.get("annotations", task.get("completions"))


def _is_stored_annotation(record: Record) -> bool:
    """Cloud storage gets a file for each annotation, with its task inside."""
    return "result" in record and isinstance(task := record.get("task"), dict) and "data" in task


def _age(annotation: Record, key: str = "annotation_id") -> float:
    """Their ids rise with time, and outlast a spreadsheet, which their dates do not."""
    with suppress(TypeError, ValueError, OverflowError):
        return float(annotation.get(key, 0))
    return 0


def _flattened(task: Record, origin: str) -> Record:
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
        raise DataError(f"{origin}: its annotations are not as Label Studio writes them") from None
    return record


def _decoded(cell: Any) -> Any:
    """A table holds lists and objects as JSON."""
    if isinstance(cell, str) and cell.startswith(('{"', '["', "[{", "[[")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


def _answers(record: Record) -> Record | None:
    if _ANSWERS in record:
        return record[_ANSWERS] if isinstance(record[_ANSWERS], dict) else None
    is_cancelled = as_flag(str(record.get("was_cancelled")))
    return None if is_cancelled or record.get("annotation_id") in (None, "") else record


def _controls(name: str, sample: Sequence[Record], context: ReadContext) -> tuple[str, ...]:
    """Return the names of the controls whose answers are the labels."""
    answers = list(filter(None, map(_answers, sample)))
    options, trained = context.options, context.trained
    data = set() if _ANSWERS in sample[0] else _data_keys(sample)
    keys = Columns([x for x in dict.fromkeys(chain.from_iterable(answers)) if x not in data], name)
    recalled = keys.recall(trained.trained_labels, partly=True)
    if any(map(keys.find, options.label_column)) and not context.streaming:
        return keys.named(keys.demand(options.label_column, "--label-column"))
    if context.streaming or not answers or (recalled and trained.trained_format == "label-studio"):
        return keys.named(recalled)

    given = (*options.text_column, *options.feature_column, *options.ignore_column, *context.keep)
    taken = {at for column in given for at in keys.find(column)}
    free = [at for at in range(len(keys.names)) if at not in taken]
    listing = [at for at in free if any(_lists_choices(x.get(keys.names[at])) for x in answers)]
    # Where every answer is a single choice, a control looks like any other column.
    plain = [at for at in free if at not in keys.usual_text() and not looks_like_id(keys.names[at])]
    if len(free := listing or plain) == 1:  # --label-column may be meant for the other files.
        if data.intersection(options.label_column):
            context.warn_once(name, f"--label-column is imported data; {keys.listed(free)} is read")
        return keys.named(free)
    keys.demand(options.label_column, "--label-column")
    usual = [] if listing else keys.usual([set().union(*LABEL_NAMES)])
    likely = [at for at in free if at in recalled or at in usual]
    if free and not (likely if listing else len(likely) == 1):
        raise ConfigError(
            f"{name}: {keys.listed(free)} could each hold the labels; "
            "give --label-column, once for each that does"
        )
    if likely and not listing:
        others = keys.listed([at for at in free if at not in likely])
        told = f"takes {keys.listed(likely)} for the answers, not {others}; --label-column decides"
        context.warn_once(name, told)
    return keys.named(likely)


def _data_keys(rows: Sequence[Record]) -> set[str]:
    """Return the columns of JSON-MIN or CSV that cannot be a control's."""
    data = {*OWN_KEYS, "id"}
    for row in rows:
        keys = list(row)
        if row.get("annotation_id") in (None, ""):  # Nobody has answered it.
            data.update(key for key in keys if row[key] not in (None, ""))
        elif keys[-5:-3] == ["annotator", "annotation_id"] and "id" in keys:
            data.update(keys[: keys.index("id")])  # JSON-MIN's order: data, id, answers.
        data.update(key for key in keys if key.startswith("_data_") or isinstance(row[key], dict))
    return data - {k for row in rows if _answers(row) for k in row if _lists_choices(row[k])}


def _lists_choices(value: Any) -> bool:
    """A choice with a start is about one span of the text."""
    item = value[0] if isinstance(value, list) and value else value
    return isinstance(item, dict) and any(kind in item for kind in KINDS) and "start" not in item


def _labels(
    answers: Record, controls: Sequence[str], origin: str, context: ReadContext
) -> tuple[str, ...] | None:
    values = [value for control in controls if (value := answers.get(control)) not in (None, "")]
    # A single choice is one label, whatever commas it holds. Where choices nest, it is a path.
    values = [value if _lists_choices(value) else {"choices": [value]} for value in values]
    parts = (context.labels.parse(value, origin) for value in values)
    return pooled(parts)[0] if values else context.blank()
