"""A request's documents, as the model reads them."""

import math
from collections.abc import Mapping
from typing import Any

from mlf.data.document import Document, FeatureRow
from mlf.errors import ConfigError, MlfError
from mlf.model.model import Model
from mlf.readers.markup import strip_markup
from mlf.readers.values import as_fields
from mlf.serve.schema import Input


class FieldError(ConfigError):
    def __init__(self, field: str, problem: str) -> None:
        super().__init__(problem)
        self.field = field


def document_of(given: Input, position: int, where: str, model: Model) -> Document:
    id = position + 1 if given.id is None else given.id
    if lacking := [x for x in model.space.outside_names if x not in (given.scores or {})]:
        raise FieldError(f"{where}.scores", f"this model needs the scores of {lacking[0]}")
    for name, own in (given.scores or {}).items():
        if len(own) > 1 and not any(map(model.label_space.meaning, own)):
            raise FieldError(f"{where}.scores.{name}", "has none of the model's labels")
    fields = _fields(given.model_extra or {}, where, model)
    if model.space.content == "numeric features":
        if given.features is None:
            raise FieldError(f"{where}.features", "is required, since this model reads numbers")
        values = [math.nan if value is None else value for value in given.features]
        row = FeatureRow(range(len(values)), values)
        return Document(id, features=row, fields=fields, scores=given.scores, origin=where)
    if given.text is None:
        raise FieldError(f"{where}.text", "is required")
    shaped = strip_markup if model.read_settings.get("strip_markup") else str
    title, text = shaped(given.title or ""), shaped(given.text)
    text = f"{title}\n{text}" if title else text
    return Document(id, text=text, title=title, fields=fields, scores=given.scores, origin=where)


def _fields(extra: Mapping[str, Any], where: str, model: Model) -> Mapping[str, str | float] | None:
    spellings = model.read_settings.get("trained_fields", ())
    given = {name: extra[key] for name, as_in in spellings for key in (as_in, name) if key in extra}
    try:
        return as_fields(given, where) if given else None
    except MlfError as error:
        raise FieldError(where, str(error).removeprefix(f"{where}: ")) from None
