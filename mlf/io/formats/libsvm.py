"""LIBSVM's multi-label format, "0,3 1:0.5 7:1", and the Extreme Classification Repository's,
which is the same below a line that counts the documents, features and labels.
"""

import math
import re
from array import array
from collections.abc import Iterator
from operator import lt

from mlf.data.document import Document, FeatureRow
from mlf.errors import DataError
from mlf.io.settings import Settings
from mlf.io.streams import File

_COUNTS = re.compile(r"\s*([0-9]{1,18})\s+[0-9]+\s+[0-9]+\s*")
_LABELS = re.compile(r"\s*+((?:[^\s:]++(?:\s++|\Z))*+)(?:qid:\S*)?")
_PAIRS = re.compile(r"\s*+(?:[0-9]++:[^\s:]++\s*+)*+")


def read(file: File, settings: Settings) -> Iterator[Document]:
    announced, count = None, 0
    for number, line in enumerate(file.lines(), 1):
        if count == 0 and announced is None and (counts := _COUNTS.fullmatch(line)):
            announced = int(counts[1])
            continue
        row = line.partition("#")[0]
        # Below the counts, a lone space is a document with neither labels nor features.
        if not row.strip() and not (line == " \n" and count < (announced or 0)):
            continue
        count += 1
        origin = f"{file.name}:{number}"
        start = _LABELS.match(row)
        assert start  # It matches the empty string.
        if re.search(r"[^,\s]\s+[^,\s]", start[1]):
            raise DataError(
                f"{origin}: is not a LIBSVM row like 0,3 1:0.5 7:1 (labels, then index:value pairs)"
            )
        labels = tuple(start[1].replace(",", " ").split())
        features = _features(row[start.end() :], origin, settings.options.max_feature_index)
        yield Document("", labels, features=features, origin=origin)
    if announced not in (None, count):
        raise DataError(
            f"{file.name}: its first line counts {announced:,} documents, but {count:,} follow; "
            "check that the file is complete"
        )


def _features(pairs: str, origin: str, max_index: int) -> FeatureRow:
    """Parse index:value pairs. Indices stay as typed, whether they start at 0 or at 1."""
    try:
        if not _PAIRS.fullmatch(pairs):
            raise ValueError(pairs)
        numbers = pairs.replace(":", " ").split()
        columns, values = list(map(int, numbers[::2])), list(map(float, numbers[1::2]))
    except ValueError:
        raise DataError(
            f"{origin}: the features are not index:value pairs like 1:0.5 7:1"
        ) from None
    if 0 in values or not all(map(lt, columns, columns[1:])):
        if len(set(columns)) < len(columns):
            raise DataError(
                f"{origin}: has the same feature index twice; keep one of the two values"
            )
        entries = sorted(entry for entry in zip(columns, values, strict=True) if entry[1])
        columns, values = [column for column, _ in entries], [value for _, value in entries]
    if columns and columns[-1] > max_index:
        raise DataError(
            f"{origin}: a feature index is above {max_index:,}; "
            "if that is right, raise --max-feature-index"
        )
    if any(map(math.isinf, values)):
        raise DataError(f"{origin}: has an infinite value; replace it with a finite number")
    return FeatureRow(array("i", columns), array("d", values))
