"""The Label Studio back end. Label Studio shows no errors to its user, so they are logged here."""

import logging
from typing import Any

from starlette.types import Scope

from mlf.errors import MlfError
from mlf.serve.current import Served
from mlf.serve.documents import RequestReader
from mlf.serve.metrics import count_labels
from mlf.serve.schema import Refusal, TasksRequest
from mlf.workflows.label_studio import Project

log = logging.getLogger(__name__)


def answer_tasks(served: Served, body: TasksRequest) -> dict[str, Any]:
    """Predict for each task. One that cannot be read gets an empty list."""
    try:
        project = Project(body.label_config, served.model)
    except MlfError as error:
        raise Refusal("label_config", str(error)) from None
    reader, documents, refusals = RequestReader(served.model), {}, []
    for n, task in enumerate(body.tasks):
        try:
            documents[n] = reader.read(project.record(task.data), n, f"tasks.{n}.data")
        except Refusal as refusal:
            refusals.append(refusal)
    if refusals:
        log.warning(
            "%d of %d tasks get no prediction, because they cannot be read; the first is %s. "
            "Check that the Label Studio config names the key that holds the text",
            len(refusals),
            len(body.tasks),
            refusals[0].field,
        )
        if not documents:
            raise refusals[0]
    results: list[Any] = [[] for _ in body.tasks]
    predictions = served.model.predict(documents.values())
    count_labels(served, [prediction.labels for prediction in predictions])
    for n, prediction in zip(documents, predictions, strict=True):
        results[n] = project.prediction(prediction, served.version, body.tasks[n].data)
    return {"results": results}


def instead_of(refusal: Refusal, scope: Scope) -> dict[str, Any] | None:
    """Return what Label Studio is to get in place of a refusal, if anything.

    It sends all its tasks in one request. Given one result for many, it sends each task alone.
    """
    if not dict(scope["headers"]).get(b"user-agent", b"").startswith(b"heartex/"):
        return None
    if refusal.status in (400, 413) and scope["path"].endswith("/predict"):
        log.warning(
            "a request from Label Studio was refused (%s); if it had several tasks, Label Studio "
            "will send them again one at a time",
            refusal,
        )
        return {"results": [[]]}
    if not (refusal.field or "").startswith("tasks"):  # Those are counted above.
        log.warning("a request from Label Studio was refused: %s", refusal)
    return None
