"""Annif's REST API, following its OpenAPI specification. Each run is an Annif project."""

import json
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter
from starlette.requests import Request
from starlette.responses import Response

import mlf
from mlf.data.language_tags import are_kin
from mlf.io.columns import folded
from mlf.metrics.by_name import MAX_RANKS
from mlf.serve.current import Served
from mlf.serve.documents import RequestReader
from mlf.serve.metrics import count_labels
from mlf.serve.schema import MAX_KEYS, Refusal, from_body, only, validated

INFO = {"title": "Annif REST API", "version": mlf.__version__}

_MAX_BATCH_SIZE = 32
_FORM = "application/x-www-form-urlencoded"


class _Options(BaseModel):
    limit: int = Field(10, ge=0, le=2**31 - 1)
    threshold: float = Field(0.0, ge=0, le=1)
    language: str | None = None


class _Document(BaseModel):
    text: str
    document_id: str | None = None
    metadata: Annotated[dict[str, str], only(str)] = {}


class _Batch(BaseModel):
    documents: list[_Document] = Field(max_length=_MAX_BATCH_SIZE, fail_fast=True)


_OPTIONS, _DOCUMENT, _BATCH = TypeAdapter(_Options), TypeAdapter(_Document), TypeAdapter(_Batch)


def projects(runs: Sequence[Served]) -> dict[str, Any]:
    return {"projects": list(map(project, runs))}


def vocabs(runs: Sequence[Served]) -> dict[str, Any]:
    return {"vocabs": list({str(vocab): vocab for vocab in map(_vocab, runs)}.values())}


def project(served: Served, _: object = None) -> dict[str, Any]:
    schema = served.model.schema
    columns = (*schema.text, *(name for _, name in schema.fields))
    return {
        "project_id": served.project,
        "name": served.project,
        "language": _language(served),
        "backend": {"backend_id": f"mlf-{served.model.method}"},
        "vocab": _vocab(served),
        "vocab_language": _language(served),
        "is_trained": True,
        "modification_time": served.published,
        "metadata_fields": [x.removeprefix("metadata.") for x in columns if folded(x) != "text"],
    }


def suggest(served: Served, request: Request) -> dict[str, Any]:
    if request.headers.get("content-type", _FORM).partition(";")[0].strip().lower() != _FORM:
        raise Refusal("Content-Type", f"must be {_FORM}", 415)
    try:
        pairs = parse_qsl(request["body"].decode(), True, errors="strict", max_num_fields=MAX_KEYS)
    except ValueError:
        raise Refusal("body", f"must be a form in UTF-8 with at most {MAX_KEYS:,} fields") from None
    metadata = {
        key.removeprefix("metadata_"): value for key, value in pairs if key.startswith("metadata_")
    }
    document = validated(_DOCUMENT, dict(pairs) | {"metadata": metadata})
    return _suggestions(served, [document], validated(_OPTIONS, dict(pairs)))[0]


def suggest_batch(served: Served, request: Request) -> list[dict[str, Any]]:
    documents = validated(_BATCH, from_body(request["body"])).documents
    answers = _suggestions(served, documents, validated(_OPTIONS, dict(request.query_params)))
    return [
        answer | {"document_id": document.document_id}
        for answer, document in zip(answers, documents, strict=True)
    ]


def learn(served: Served, _: Request) -> None:
    raise Refusal(
        None, f"Project {served.project!r} cannot learn over HTTP; retrain it with mlf train", 403
    )


def refuse(refusal: Refusal) -> Response:
    """Format an error as Annif does. It answers 413 only to a long body, and never 422."""
    status = refusal.status
    if status == 413 and refusal.field == "body":
        return Response(str(refusal), status, media_type="text/plain")
    status = 400 if status in (413, 422) else status
    title, detail = HTTPStatus(status).phrase, str(refusal)
    problem = {"type": "about:blank", "title": title, "detail": detail, "status": status}
    return Response(json.dumps(problem), status, media_type="application/problem+json")


def _suggestions(
    served: Served, given: Sequence[_Document], options: _Options
) -> list[dict[str, Any]]:
    """Return each document's best labels with scores in (0, 1], ignoring the decision rule."""
    model, language, limit = served.model, options.language, min(options.limit, MAX_RANKS)
    if language and not any(are_kin(language, known) for known in _languages(served)):
        raise Refusal(None, f'language "{language[:40]}" not supported by vocabulary')
    reader = RequestReader(model)
    documents = [reader.read(_record(each), n, f"documents.{n}") for n, each in enumerate(given)]
    if not documents:
        return []
    decisions = model.decide(documents, width=max(limit, 1))
    scores = decisions.scores[:, :limit].astype(np.float64)
    if model.trained_labels and not model.classifier.combiner.gives_probabilities:
        scores = (1 + np.tanh(scores / 2)) / 2  # The logistic function of a margin.
    scores[np.isposinf(decisions.thresholds).all(axis=1)] = 0  # Nothing in the text is known.
    suggested = [
        {
            label: x
            for label, x in zip(labels, row, strict=False)
            if x > 0 and x >= options.threshold
        }
        for labels, row in zip(
            decisions.labels.tolist(), scores.clip(0, 1).round(6).tolist(), strict=True
        )
    ]
    count_labels(served, [[model.labels[label] for label in each] for each in suggested])

    def result(label: int, score: float) -> dict[str, Any]:
        uri, name, notation = model.label_space.subject(label, language)
        return {"uri": uri, "label": name, "notation": notation or None, "score": score}

    return [{"results": [result(*pair) for pair in each.items()]} for each in suggested]


def _record(document: _Document) -> Mapping[str, Any]:
    """Offer metadata both as `title` and as `metadata.title`: a model may have seen either."""
    return document.metadata | {"text": document.text, "metadata": document.metadata}


def _vocab(served: Served) -> dict[str, Any]:
    file = served.run.config.labels.vocabulary
    return {
        "vocab_id": Path(file).name.partition(".")[0] if file else served.project,
        "languages": _languages(served),
        "size": len(served.model.labels),
        "loaded": True,
    }


def _language(served: Served) -> str:
    return served.run.config.features.language


def _languages(served: Served) -> list[str]:
    return sorted({*served.model.label_space.languages, _language(served)} - {""})
