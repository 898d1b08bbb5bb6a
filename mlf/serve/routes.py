"""mlf's own routes, for one run. Each docstring goes into the OpenAPI schema."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from pydantic import TypeAdapter

import mlf
from mlf.data.document import Document
from mlf.errors import MlfError
from mlf.io.writers.records import as_record
from mlf.model.labelling import check_options, label
from mlf.model.pipeline import Pipeline
from mlf.serve.current import Served
from mlf.serve.documents import RequestReader
from mlf.serve.label_studio import answer_tasks
from mlf.serve.metrics import count_labels
from mlf.serve.schema import (
    MAX_EXPLAINED,
    AnyPredictRequest,
    ExplainRequest,
    Input,
    Predictions,
    PredictRequest,
    Problem,
    Refusal,
    TasksRequest,
)
from mlf.workflows.explain.contributions import explain_document, passages_of
from mlf.workflows.explain.tables import document_as_json
from mlf.workflows.promises.promises import shortfall

Answer = dict[str, Any]


def predict(served: Served, body: PredictRequest | TasksRequest) -> Answer:
    """Label documents, or Label Studio's tasks."""
    if isinstance(body, TasksRequest):
        return answer_tasks(served, body)
    model, promise, names = served.model, None, _names(served, body.language)
    options = body.target, body.top_k, body.threshold
    with _blaming():
        check_options(model, *options, body.precision, body.each_label, spelt=str)
        if body.precision:
            promise = served.promises(body.target).at(body.precision, each_label=body.each_label)
    reader = RequestReader(model)
    documents = [reader.read(x, n, f"documents.{n}") for n, x in enumerate(body.documents)]
    predictions, warnings = label(model, documents, *options, promise)
    records = [as_record(each, names) for each in predictions]
    if body.passages:
        _add_passages(model, documents, records)
    n_review = sum(bool(record.get("review")) for record in records)
    count_labels(served, [record["labels"] for record in records], n_review)
    unsupported = shortfall(promise, len(model.trained_labels)) if promise else None
    warning = "; ".join(filter(None, [unsupported, *warnings]))
    return {"predictions": records} | ({"warning": warning} if warning else {})


def explain(served: Served, body: ExplainRequest) -> Answer:
    """Show the terms and passages behind one document's labels."""
    model, target, threshold = served.model, body.target, body.threshold
    if (body.text is None) == (body.documents is None):
        raise Refusal("text", "give either text, or documents as a list of one document")
    with _blaming():
        check_options(model, target, None, threshold, spelt=str)
    given = (body.documents or [Input(text=body.text)])[0]
    document = RequestReader(model).read(given, 0, "documents.0")
    with _blaming("label"):
        number = None if body.label is None else model.label_space.one(body.label)
    reasons = explain_document(model, document, label=number, target=target, threshold=threshold)
    return document_as_json(model, reasons, body.terms)


def labels(served: Served, query: Mapping[str, str]) -> Answer:
    """List the labels' ids, with any names, in the `language` of the query."""
    names = _names(served, query.get("language"))
    return {"labels": served.model.labels} | ({"names": names} if names else {})


def setup(*_: object) -> Answer:
    """Label Studio calls this when it connects."""
    return {}


def webhook(*_: object) -> Answer:
    """Label Studio reports annotations here. They are ignored: `mlf train` retrains."""
    return {"status": "ignored"}


def health(*_: object) -> Answer:
    """`stale` is true while the run on disk cannot be loaded. /health needs no token."""
    return {"status": "UP"}


class Operation(NamedTuple):
    """A route, whose path is its function's name. Without a `body`, that gets the query."""

    method: str
    function: Callable[[Served, Any], Answer]
    body: TypeAdapter[Any] | None = None
    answer: TypeAdapter[Any] | None = None
    status: int = 200


OPERATIONS = (
    Operation("POST", predict, TypeAdapter(AnyPredictRequest), TypeAdapter(Predictions)),
    Operation("POST", explain, TypeAdapter(ExplainRequest)),
    Operation("GET", labels),
    Operation("GET", health),
    Operation("POST", setup),
    Operation("POST", webhook, status=201),
)


def openapi() -> Answer:
    schemas: Answer = {}

    def content(shape: TypeAdapter[Any] | None) -> Answer:
        schema = shape.json_schema(ref_template="#/components/schemas/{model}") if shape else {}
        schemas.update(schema.pop("$defs", {}))
        if title := schema.get("title"):
            schemas[title], schema = schema, {"$ref": f"#/components/schemas/{title}"}
        return {"content": {"application/json": {"schema": schema}}}

    paths = {}
    for method, function, body, answer, status in OPERATIONS:
        name = function.__name__
        paths[f"/{name}"] = {
            method.lower(): {
                "operationId": f"{name}_{name}_{method.lower()}",
                "description": function.__doc__,
                **({"requestBody": {"required": True, **content(body)}} if body else {}),
                "responses": {
                    str(status): {"description": "The answer", **content(answer)},
                    "4XX": {"description": "An error", **content(TypeAdapter(Problem))},
                },
            }
        }
    info = {"title": "mlf", "version": mlf.__version__}
    return {"openapi": "3.1.0", "info": info, "paths": paths, "components": {"schemas": schemas}}


def _add_passages(model: Pipeline, documents: list[Document], records: list[Answer]) -> None:
    if sum(len(record["scores"]) for record in records) > MAX_EXPLAINED:
        raise Refusal(
            "passages",
            f"are limited to {MAX_EXPLAINED:,} labels per request; send fewer documents",
            413,
        )
    for document, record in zip(documents, records, strict=True):
        record["passages"] = {
            name: [passage._asdict() for passage in passages]
            for name, passages in passages_of(model, document, list(record["scores"])).items()
        }


def _names(served: Served, language: str | None) -> Mapping[str, str]:
    with _blaming("language"):
        return served.names(language)


@contextmanager
def _blaming(field: str | None = None) -> Iterator[None]:
    """Turn an error into a refusal of `field`, or else of the first field that it mentions."""
    try:
        yield
    except MlfError as error:
        refusal, words = Refusal(field, str(error)), re.findall(r"\w+", str(error))
        refusal.field = field or next((x for x in words if x in PredictRequest.model_fields), None)
        raise refusal from None
