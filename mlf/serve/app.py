"""The routes."""

import re
from typing import Annotated, Any

from fastapi import Body, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

import mlf
from mlf.errors import MlfError
from mlf.explanation.contributions import explain_document
from mlf.model.labelling import check_options, label
from mlf.monitoring.promises import shortfall
from mlf.report.explanations import document_as_json
from mlf.report.label_studio import Control
from mlf.report.records import Records
from mlf.serve.current import Current, Served
from mlf.serve.documents import FieldError, document_of
from mlf.serve.guard import Guard, answer, problem
from mlf.serve.schema import (
    AnyPredictRequest,
    ExplainRequest,
    Input,
    Predictions,
    PredictRequest,
    Problem,
    TasksRequest,
)


def make_app(current: Current, token: str | None = None) -> ASGIApp:
    # The pages that draw the schema would load scripts from elsewhere.
    problems: Any = {"4XX": {"model": Problem}}
    app = FastAPI(
        title="mlf", version=mlf.__version__, docs_url=None, redoc_url=None, responses=problems
    )

    @app.post("/predict", responses={200: {"model": Predictions}})
    def predict(body: Annotated[AnyPredictRequest, Body()]) -> Response:
        """Label documents, or Label Studio's tasks."""
        served = current.get()
        found = _tasks(served, body) if isinstance(body, TasksRequest) else _predict(served, body)
        return answer(found | {"model_version": served.version})

    @app.post("/explain")
    def explain(body: ExplainRequest) -> Response:
        """Show the terms behind one document's labels."""
        served = current.get()
        return answer(_explain(served, body) | {"model_version": served.version})

    @app.get("/labels")
    def labels() -> Response:
        """List the labels' ids, with any names."""
        served = current.get()
        names = {"names": served.model.names} if served.model.names else {}
        return answer({"labels": served.model.labels, **names, "model_version": served.version})

    @app.get("/health")
    def health() -> Response:
        """`stale` is true while the run on disk cannot be loaded. No token is needed."""
        version = current.get().version
        return answer({"status": "UP", "model_version": version, "stale": bool(current.problem)})

    @app.post("/setup")
    def setup() -> Response:
        """Label Studio calls this when it connects."""
        return answer({"model_version": current.get().version})

    @app.post("/webhook", status_code=201)
    def webhook() -> Response:
        """Label Studio reports annotations here. They are ignored: `mlf train` retrains."""
        return answer({"status": "ignored"}, 201)

    for kind in (RequestValidationError, HTTPException, MlfError):
        app.add_exception_handler(kind, _refusal)
    return Guard(app, token)


def _predict(served: Served, body: PredictRequest) -> dict[str, Any]:
    model, promise = served.model, None
    options = body.target, body.top_k, body.threshold
    check_options(model, *options, body.precision, body.each_label, spelt=str)
    if body.precision:
        promise = served.promises(body.target).at(body.precision, each_label=body.each_label)
    documents = [document_of(x, n, f"documents.{n}", model) for n, x in enumerate(body.documents)]
    records = Records((), model.names, has_review=bool(promise))
    rows = records.rows(label(model, documents, *options, promise), [None] * len(documents))
    found: dict[str, Any] = {
        "predictions": [dict(zip(records.columns, row, strict=True)) for row in rows]
    }
    warning = promise and shortfall(promise, len(model.trained_labels))
    return found | ({"warning": warning} if warning else {})


def _tasks(served: Served, body: TasksRequest) -> dict[str, Any]:
    model, documents = served.model, []
    try:
        control = Control.of(body.label_config, model.labels) if body.label_config else Control()
    except MlfError as error:
        raise FieldError("label_config", str(error)) from None
    for n, task in enumerate(body.tasks):
        # Label Studio files a plain list of texts under this key.
        text = task.data.get(control.key, task.data.get("$undefined$"))
        if not isinstance(text, str):
            raise FieldError(f"tasks.{n}.data.{control.key}", "must be a text")
        extra = {key: value for key, value in task.data.items() if key not in Input.model_fields}
        documents.append(document_of(Input(text=text, **extra), n, f"tasks.{n}.data", model))
    found = model.predict(documents)
    return {"results": [control.prediction(each, model.names, served.version) for each in found]}


def _explain(served: Served, body: ExplainRequest) -> dict[str, Any]:
    model, target, threshold = served.model, body.target, body.threshold
    if (body.text is None) == (body.documents is None):
        raise FieldError("text", "give either text, or documents with one document")
    check_options(model, target, None, threshold, spelt=str)
    document = document_of((body.documents or [Input(text=body.text)])[0], 0, "documents.0", model)
    try:
        column = None if body.label is None else model.label_space.one(body.label)
    except MlfError as error:
        raise FieldError("label", str(error)) from None
    every = explain_document(model, document, label=column, target=target, threshold=threshold)
    return document_as_json(model, every, body.terms)


def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return problem(
            error.status_code, error.detail, "body" if error.status_code == 400 else None
        )
    if isinstance(error, FieldError):
        return problem(422, str(error), error.field)
    if not isinstance(error, RequestValidationError):  # The options' own checks name them.
        words = re.findall(r"\w+", str(error))
        named = next((word for word in words if word in PredictRequest.model_fields), None)
        return answer({"error": str(error), "field": named}, 422)
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return problem(400, "is not valid JSON", "body")
    hidden = "body", "mlf", "label-studio", "str", "int"
    field = ".".join(str(step) for step in first["loc"] if step not in hidden) or "body"
    return problem(413 if first["type"] == "too_long" else 422, first["msg"], field)
