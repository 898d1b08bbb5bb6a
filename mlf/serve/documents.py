"""A request's documents: read as a file's are, with what only a request can hold."""

import math
from collections.abc import Mapping
from typing import Any

from mlf.data.document import Document, FeatureRow
from mlf.errors import MlfError
from mlf.io.loader import RecordReader
from mlf.model.pipeline import Pipeline
from mlf.serve.schema import MAX_KEYS, Input, Refusal


class RequestReader:
    """Reads the documents of one request. Make a new one for each, so that no data is kept."""

    def __init__(self, model: Pipeline) -> None:
        self._model, self._records = model, RecordReader(model.read_options)

    def read(self, given: Input | Mapping[str, Any], n: int, where: str) -> Document:
        """Read record `n`, from 0. Only an `Input` has `features` and `scores`."""
        model, record, numbers, scores = self._model, dict(given), None, None
        if isinstance(given, Input):
            record = {key: value for key, value in given if key in given.model_fields_set}
            numbers, scores = given.features, given.scores
        if lacking := [name for name in model.external_names if name not in (scores or {})]:
            raise Refusal(
                f"{where}.scores", f"this model needs the external scores of {lacking[0]}"
            )
        for name, by_label in (scores or {}).items():
            if len(by_label) > 1 and not any(map(model.label_space.find, by_label)):
                raise Refusal(f"{where}.scores.{name}", "has none of the model's labels")
        if len(record) > MAX_KEYS:
            raise Refusal(
                where, f"has over {MAX_KEYS:,} keys; send only those that the model reads", 413
            )
        if reads_numbers := model.space.content == "numeric features":
            record["text"] = ""
            if numbers is None:
                raise Refusal(
                    f"{where}.features", "is required, since this model reads numeric features"
                )
        elif record.get("text", "") is None:
            del record["text"]
        try:
            document = self._records.read(record, n + 1)
        except MlfError as error:
            problem = str(error).partition(": ")[2].partition("; ")[0]  # Its advice names flags.
            place = f"{where}.text" if problem.startswith("no text") else where
            raise Refusal(place, problem) from None
        if reads_numbers and numbers is not None:
            values = [math.nan if value is None else value for value in numbers]
            document.text, document.features = None, FeatureRow(range(len(values)), values)
        document.scores, document.origin = scores, where
        return document
