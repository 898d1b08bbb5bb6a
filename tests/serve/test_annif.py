"""Annif's REST API. scripts/annif_clients.py tries its own clients and schema."""

import pytest
from starlette.testclient import TestClient

import mlf
from mlf.serve.app import make_app
from mlf.serve.current import Current
from mlf.serve.schema import MAX_BYTES
from mlf.serve.sites import AllowedSites
from tests.support import TOPICS, call, news, write_jsonl
from tests.trained import news_run, numbers_run

TEXT = "tanker barrel refinery pipeline wheat"
SUGGEST, BATCH = "/v1/projects/goods-en/suggest", "/v1/projects/goods-en/suggest-batch"
SKOS = "@prefix skos: <http://www.w3.org/2004/02/skos/core#> .\n" + "".join(
    f'<http://example.org/{n}> a skos:Concept; skos:prefLabel "{name}"@en, "aihe {n}"@fi'
    + (' ; skos:notation "33.8" .\n' if name == "crude oil" else " .\n")
    for n, name in enumerate(TOPICS)
)
OIL = {"uri": "http://example.org/1", "label": "crude oil", "notation": "33.8"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("annif")
    (folder / "goods.ttl").write_text(SKOS, encoding="utf-8")
    flags = "--vocabulary", folder / "goods.ttl", "--jobs", 1, "--out", folder / "goods-en"
    call("train", write_jsonl(folder / "train.jsonl", news(120)), *flags)
    return folder / "goods-en"


@pytest.fixture(scope="module")
def client(run):
    return TestClient(make_app([Current(run), Current(news_run("svm"))]))


def test_each_run_is_a_project(client):
    assert client.get("/v1/").json() == {"title": "Annif REST API", "version": mlf.__version__}
    first, second = client.get("/v1/projects").json()["projects"]
    assert (first["project_id"], first["language"], second["project_id"]) == (
        *("goods-en", "en", "svm"),
    )
    assert client.get("/v1/projects/svm").json() == second
    goods = {"vocab_id": "goods", "languages": ["en", "fi"], "size": 5, "loaded": True}
    assert client.get("/v1/vocabs").json()["vocabs"] == [goods, second["vocab"]]


def test_it_ranks_as_predict_does_and_cites_the_concepts(client, run):
    (found,) = mlf.load(run).predict([TEXT], top_k=3)
    results = client.post(SUGGEST, data={"text": TEXT, "limit": 3}).json()["results"]
    assert [(x["label"], x["score"]) for x in results] == list(found.scores.items())
    assert results[0] == OIL | {"score": found.scores["crude oil"]}
    assert results[1]["notation"] is None
    least = {"text": TEXT, "threshold": results[1]["score"]}
    assert client.post(SUGGEST, data=least).json()["results"] == results[:2]


@pytest.mark.parametrize("form", [{"text": ""}, {"text": TEXT, "limit": 0}])
def test_nothing_is_suggested(client, form):
    assert client.post(SUGGEST, data=form).json() == {"results": []}


def test_a_batch_gives_what_each_text_would(client):
    documents = [{"text": TEXT, "document_id": "a"}, {"text": "wheat harvest"}]
    options = {"limit": 2, "language": "fi"}
    answer = client.post(BATCH, json={"documents": documents}, params=options).json()
    assert [own.pop("document_id") for own in answer] == ["a", None]
    assert answer == [client.post(SUGGEST, data=x | options).json() for x in documents]
    assert answer[0]["results"][0]["label"] == "aihe 1"
    assert client.post(BATCH, json={"documents": []}).json() == []


def test_the_own_routes_take_a_language_too(client):
    body = {"documents": [{"text": TEXT}], "top_k": 1, "language": "fi"}
    assert client.post("/predict", json=body).json()["predictions"][0]["names"] == {
        "crude oil": "aihe 1"
    }
    assert client.get("/labels?language=fi").json()["names"]["grain"] == "aihe 0"
    assert client.post("/predict", json=body | {"language": "de"}).json()["field"] == "language"


def test_margins_become_scores_from_0_to_1(client):
    (found,) = mlf.load(news_run("svm")).predict([TEXT], top_k=5)
    results = client.post("/v1/projects/svm/suggest", data={"text": TEXT}).json()["results"]
    assert [x["uri"] for x in results] == found.labels
    assert all(0 < x["score"] < 1 for x in results)
    assert [x["score"] > 0.5 for x in results] == [x > 0 for x in found.scores.values()]


@pytest.mark.parametrize(
    ("path", "sent", "status", "named"),
    [
        (SUGGEST, {"data": {"limit": 1}}, 400, "text"),
        (SUGGEST, {"data": {"text": "a", "limit": -1}}, 400, "limit"),
        (SUGGEST, {"data": {"text": "a", "threshold": "nan"}}, 400, "threshold"),
        (SUGGEST, {"data": {"text": "a", "language": "de"}}, 400, '"de" not supported'),
        (SUGGEST, {"content": b"text=%ED%A0%80"}, 400, "UTF-8"),
        (SUGGEST, {"json": {"text": "a"}}, 415, "form"),
        (BATCH, {"json": {"documents": [{"text": "a"}] * 33}}, 400, "32"),
        (BATCH, {"json": {"documents": [{"text": 5}]}}, 400, "documents.0.text"),
        (BATCH, {"content": b"{"}, 400, "JSON"),
        ("/v1/projects/goods/suggest", {"data": {"text": "a"}}, 404, "goods-en"),
        ("/v1/projects/goods/learn", {"json": []}, 404, "not found"),
        ("/v1/projects/goods-en/learn", {"json": []}, 403, "mlf train"),
        ("/v1/projects", {}, 405, "Not Allowed"),
    ],
)
def test_a_refusal_is_a_problem_as_annif_words_it(client, path, sent, status, named):
    answer = client.post(path, **sent)
    assert answer.status_code == answer.json()["status"] == status
    assert answer.headers["content-type"] == "application/problem+json"
    assert named in answer.json()["detail"]


def test_a_model_of_numbers_says_that_it_reads_no_text():
    client = TestClient(make_app(Current(numbers_run())))
    answer = client.post("/v1/projects/numbers-stack/suggest", data={"text": "a"})
    assert (answer.status_code, "reads numeric features" in answer.text) == (400, True)


def test_the_token_and_the_size_limit_hold(run):
    client, form = TestClient(make_app(Current(run), "s3cret")), {"text": "a" * MAX_BYTES}
    assert client.get("/v1/projects").json()["status"] == 401
    assert client.get("/v1/projects", auth=("", "s3cret")).status_code == 200
    assert client.post(SUGGEST, data=form, auth=("", "s3cret")).status_code == 413


def test_only_an_allowed_origin_may_call_from_a_browser(run):
    site, allowed = "https://catalogue.example", "access-control-allow-origin"
    client = TestClient(make_app(Current(run), "s3cret", AllowedSites(origins=[site])))
    asking = {"Access-Control-Request-Method": "POST"}
    asking |= {"Access-Control-Request-Headers": "authorization"}
    assert client.options(SUGGEST, headers=asking | {"Origin": site}).status_code == 200
    assert client.get("/v1/projects", headers={"Origin": site}).headers[allowed] == site
    assert allowed not in client.get("/health", headers={"Origin": "https://x.example"}).headers
    closed = TestClient(make_app(Current(run)))
    assert allowed not in closed.get("/v1/projects", headers={"Origin": site}).headers
    assert "https://" in call("serve", run, "--allow-origin", "example.org", status=2).stderr
