"""The bodies of requests and responses, from which the OpenAPI schema is made."""

import json
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic_core import from_json

from mlf.arrays import Target
from mlf.errors import ConfigError
from mlf.metrics.by_name import MAX_RANKS

Body = TypeVar("Body")

MAX_DOCUMENTS = 1000
MAX_TASKS = 10_000
MAX_EXPLAINED = 2000
MAX_KEYS = 1000
MAX_BYTES = 10_000_000


class Refusal(ConfigError):
    """A request that gets an HTTP error. `field` names the part of it that is at fault."""

    def __init__(self, field: str | None, problem: str, status: int = 422) -> None:
        super().__init__(f"{field}: {problem}" if field else problem)
        self.field, self.status = field, status


def from_body(body: bytes) -> Any:
    """Read JSON of any content type, since curl -d calls every body a form."""
    try:  # Unlike json.loads, this refuses a lone surrogate, which nothing could encode.
        return from_json(body.decode(json.detect_encoding(body)))
    except ValueError as error:
        raise Refusal("body", f"is not valid JSON ({error})", 400) from None


def validated(shape: TypeAdapter[Body], given: Any) -> Body:
    """Return `given` as the type `shape`, or raise a refusal that names the first wrong field."""
    try:
        return shape.validate_python(given)
    except ValidationError as error:
        first = error.errors(include_url=False)[0]
    union_tags = "mlf", "label-studio", "str", "int"
    field = ".".join(str(step)[:100] for step in first["loc"] if step not in union_tags) or "body"
    raise Refusal(field, first["msg"], 413 if first["type"] == "too_long" else 422)


def only(*kinds: type) -> BeforeValidator:
    """Pass pydantic only an object's first value of a wrong type: reporting all takes seconds."""

    def first_wrong(given: Any) -> Any:
        pairs = given.items() if isinstance(given, dict) else ()
        return next(({key: x} for key, x in pairs if type(x) not in kinds), given)

    return BeforeValidator(first_wrong)


_Scores = Annotated[dict[str, Annotated[dict[str, float], only(int, float)]], only(dict)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_few_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and len(given) > MAX_KEYS:
            raise ValueError(f"has over {MAX_KEYS:,} keys")
        return given


class Input(_Strict):
    """A document. Further keys are ignored, unless the model has a feature column of that name."""

    model_config = ConfigDict(extra="allow")

    id: str | int | None = Field(default=None, description="By default its position, from 1.")
    text: str | None = None
    title: str | None = None
    features: Annotated[list[float | None], Field(fail_fast=True)] | None = Field(
        default=None, description="For a model of numeric features."
    )
    scores: _Scores | None = Field(
        default=None, description="External scores, by the name of their tool and then by label."
    )


class _Deciding(_Strict):
    target: Target | None = None
    threshold: float | None = None


class PredictRequest(_Deciding):
    documents: list[Input] = Field(max_length=MAX_DOCUMENTS, fail_fast=True)
    top_k: int | None = Field(None, ge=1, le=MAX_RANKS)
    precision: float | None = Field(None, gt=0, lt=1)
    each_label: bool = False
    passages: bool = Field(False, description="Add the passages behind each label.")
    language: str | None = Field(
        None, max_length=40, description="The language of the labels' names."
    )


class ExplainRequest(_Deciding):
    documents: list[Input] | None = Field(None, max_length=1, min_length=1)
    text: str | None = Field(None, description="A text, in place of documents.")
    label: str | None = None
    terms: int = Field(5, ge=1, le=1000)


class Task(BaseModel):
    data: dict[str, Any]


class TasksRequest(BaseModel):
    """As Label Studio sends it."""

    tasks: list[Task] = Field(max_length=MAX_TASKS, fail_fast=True)
    label_config: str | None = None


AnyPredictRequest = Annotated[
    Annotated[PredictRequest, Tag("mlf")] | Annotated[TasksRequest, Tag("label-studio")],
    Discriminator(
        lambda body: "label-studio" if isinstance(body, dict) and "tasks" in body else "mlf"
    ),
]


class Passage(BaseModel):
    """The offsets count characters of the text. A title and a newline come first, if given."""

    start: int
    end: int
    text: str


class Record(BaseModel):
    id: str | int
    labels: list[str]
    scores: dict[str, float]
    review: list[str] | None = Field(None, description="Labels to review, if precision is given.")
    names: dict[str, str] | None = Field(None, description="Only if labels have names.")
    passages: dict[str, list[Passage]] | None = Field(None, description="Only if asked for.")


class Predictions(BaseModel):
    predictions: list[Record]
    model_version: str
    warning: str | None = None


class Problem(BaseModel):
    error: str
    field: str | None = None
