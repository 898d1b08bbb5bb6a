"""What requests and answers hold. The OpenAPI schema is made from these."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag

from mlf.arrays import Target
from mlf.metrics.by_name import MOST_RANKS

MOST_DOCUMENTS = 1000
MOST_BYTES = 10_000_000


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Input(_Strict):
    """A document. Further keys are ignored, unless the model has a feature column of that name."""

    model_config = ConfigDict(extra="allow")

    id: str | int | None = Field(default=None, description="By default its position, from 1.")
    text: str | None = None
    title: str | None = None
    features: list[float | None] | None = Field(default=None, description="For a model of numbers.")
    scores: dict[str, dict[str, float]] | None = Field(
        default=None, description="Outside models' scores, by their name and then by label."
    )


class _Deciding(_Strict):
    target: Target | None = None
    threshold: float | None = None


class PredictRequest(_Deciding):
    documents: list[Input] = Field(max_length=MOST_DOCUMENTS)
    top_k: int | None = Field(None, ge=1, le=MOST_RANKS)
    precision: float | None = Field(None, gt=0, lt=1)
    each_label: bool = False


class ExplainRequest(_Deciding):
    documents: list[Input] | None = Field(None, max_length=1, min_length=1)
    text: str | None = Field(None, description="In place of documents.")
    label: str | None = None
    terms: int = Field(5, ge=1, le=1000)


class Task(BaseModel):
    data: dict[str, Any]


class TasksRequest(BaseModel):
    """As Label Studio sends it."""

    tasks: list[Task] = Field(max_length=MOST_DOCUMENTS)
    label_config: str | None = None


AnyPredictRequest = Annotated[
    Annotated[PredictRequest, Tag("mlf")] | Annotated[TasksRequest, Tag("label-studio")],
    Discriminator(
        lambda body: "label-studio" if isinstance(body, dict) and "tasks" in body else "mlf"
    ),
]


class Record(BaseModel):
    id: str | int
    labels: list[str]
    scores: dict[str, float]
    review: list[str] | None = Field(None, description="Only with precision.")
    names: dict[str, str] | None = Field(None, description="Only if labels have names.")


class Predictions(BaseModel):
    predictions: list[Record]
    model_version: str
    warning: str | None = None


class Problem(BaseModel):
    error: str
    field: str | None = None
