"""Parquet, read in batches. A struct's fields are columns such as `data.body`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice
from typing import Any

from mlf.data.document import Document
from mlf.errors import DataError, MissingExtraError
from mlf.readers.columns import LABEL_NAMES, Columns, folded
from mlf.readers.context import ReadContext
from mlf.readers.files.streams import MB, File, too_large, unreadable
from mlf.readers.flags import as_flag
from mlf.readers.formats.parquet_size import check_size
from mlf.readers.tables.header import Row
from mlf.readers.tables.table import read_rows, sample_size
from mlf.readers.values import Typed

_BATCH_ROWS = 1000
_NULL = Typed("", None)
# Hugging Face numbers a hidden label so, as in the test split of a benchmark.
_HIDDEN = -1


def read(file: File, context: ReadContext) -> Iterator[Document]:
    rows = rows_of(file, context)
    _, names = next(rows)
    sample = list(islice(rows, sample_size(context)))
    return read_rows("parquet", Columns(names, file.name), sample, rows, context)


def rows_of(file: File, context: ReadContext) -> Iterator[Row]:
    """The columns' names come first, as a header does."""
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise MissingExtraError(f"{file.name}, a Parquet file,", "parquet") from None
    damage = (pa.ArrowException, OSError, ValueError, OverflowError)
    try:
        parquet = pq.ParquetFile(content := file.for_seeking())
        schema = parquet.schema_arrow
        check_size(file, content, parquet)
    except DataError:
        raise
    except damage as error:
        raise unreadable(file.name, error) from None
    whole = {*map(folded, context.options.label_column), *LABEL_NAMES[0], *LABEL_NAMES[1], "scores"}
    paths = [path for field in schema for path in _leaves(field, whole)]
    classes = [_class_names(schema.metadata or {}, path) for path in paths]
    limit = context.options.max_document_mb * MB
    # pandas saves its index under such a name.
    yield Row(0, ["#" if path == ("__index_level_0__",) else ".".join(path) for path in paths])
    numbers = count(1)
    try:
        for batch in parquet.iter_batches(_BATCH_ROWS, use_threads=False):
            columns = [_cells(batch, *column) for column in zip(paths, classes, strict=True)]
            if max((max(map(len, cells), default=0) for cells in columns), default=0) > limit:
                raise too_large(file.name, context.options)
            for cells in zip(*columns, strict=True):
                yield Row(next(numbers), list(cells))
    except DataError:
        raise
    except damage as error:
        raise unreadable(file.name, error) from None


def _leaves(field: Any, whole: set[str]) -> Iterator[tuple[str, ...]]:
    """Yield the path of each column in a field. A struct of labels or scores stays whole."""
    import pyarrow as pa

    if pa.types.is_struct(field.type) and folded(field.name) not in whole:
        yield from ((field.name, *path) for inner in field.type for path in _leaves(inner, whole))
    else:
        yield (field.name,)


def _class_names(metadata: dict[bytes, bytes], path: tuple[str, ...]) -> list[str]:
    """Return the names of a Hugging Face ClassLabel column, or of a list of them."""
    with suppress(LookupError, TypeError, ValueError, AttributeError, RecursionError):
        feature = json.loads(metadata[b"huggingface"])["info"]["features"]
        for step in path:
            feature = feature[step]
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if feature["_type"] == "ClassLabel":
            return list(map(str, feature["names"]))
    return []


def _cells(batch: Any, path: tuple[str, ...], classes: list[str]) -> list[str]:
    import pyarrow as pa

    column = batch.column(batch.schema.names.index(path[0]))
    for step in path[1:]:
        column = column.flatten()[column.type.get_field_index(step)]
    values = column.to_pylist()
    if pa.types.is_map(column.type):
        values = [pairs and dict(pairs) for pairs in values]
    if classes:
        return [class_cell(value, classes) for value in values]
    return [value if type(value) is str else as_cell(value) for value in values]


def class_cell(value: Any, classes: list[str]) -> str:
    numbers = value if isinstance(value, list) else [value]
    if None in numbers or _HIDDEN in numbers:
        return _NULL
    if not all(type(number) is int and 0 <= number < len(classes) for number in numbers):
        raise ValueError(f"no class name for {str(value)[:40]}")
    names = [classes[number] for number in numbers]
    # A list keeps a name whole, but a column of "yes" and "no" must still look like one.
    is_flag = not isinstance(value, list) and as_flag(names[0]) is not None
    return names[0] if is_flag else as_cell(names)


def as_cell(value: Any) -> str:
    if value is None or value != value:
        return _NULL
    if isinstance(value, list | dict):
        return Typed(json.dumps(value, ensure_ascii=False, default=str), value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return Typed(str(value), value) if isinstance(value, int | float) else str(value)
