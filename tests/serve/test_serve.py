"""Each server is started here, on 127.0.0.1."""

import base64
import http.client
import json
import re
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.testclient import TestClient

import mlf
from mlf.runs.layout import read_pointer
from mlf.serve.app import make_app
from mlf.serve.current import Current
from mlf.serve.schema import MOST_BYTES, MOST_DOCUMENTS
from tests.support import call, call_json, news, spawn, write_jsonl

TEXTS = [text for text, _ in news(20, seed=1)]
DOCUMENTS = [{"id": f"d{n}", "text": text} for n, text in enumerate(TEXTS)]
CONFIG = """<View><Text name="body" value="$article"/>
<Choices name="topic" toName="body" choice="multiple">
<Choice value="grain"/><Choice value="Oil" alias="crude oil"/></Choices></View>"""


def train(path, seed=0):
    mlf.save(run := mlf.train(news(200, seed), jobs=1), path)
    return run.model


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    train(path := tmp_path_factory.mktemp("serve") / "run")
    return path


@pytest.fixture(scope="module")
def client(run):
    return TestClient(make_app(Current(run)))


@pytest.mark.parametrize(
    "options", [{}, {"top_k": 3}, {"threshold": 0.01}, {"target": "macro"}, {"precision": 0.8}]
)
def test_it_gives_the_records_of_predict(client, run, options, tmp_path):
    file = write_jsonl(tmp_path / "new.jsonl", news(20, seed=1))
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    printed = list(map(json.loads, call("predict", run, file, *flags).stdout.splitlines()))
    answer = client.post("/predict", json={"documents": DOCUMENTS, **options}).json()
    assert answer["predictions"] == printed


def test_it_explains_as_the_command_does(client, run):
    answer = client.post("/explain", json={"text": TEXTS[0]}).json()
    assert answer["labels"] == call_json("explain", run, "--text", TEXTS[0], "--terms", 5)["labels"]


def test_labels_health_and_schema(client):
    assert "crude oil" in client.get("/labels").json()["labels"]
    assert client.get("/health").json()["status"] == "UP"
    assert {"/predict", "/explain", "/labels"} <= set(client.get("/openapi.json").json()["paths"])


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ({}, 422, "documents"),
        ({"documents": [{"text": 5}]}, 422, "documents.0.text"),
        ({"documents": [{"text": "a"}, {"txt": "b"}]}, 422, "documents.1.text"),
        ({"documents": [], "top_k": 0}, 422, "top_k"),
        ({"documents": [], "topk": 1}, 422, "topk"),
        ({"documents": [], "threshold": 2}, 422, "threshold"),
        ({"documents": [], "precision": 0.9, "top_k": 1}, 422, "top_k"),
        ({"documents": [], "target": "best"}, 422, "target"),
        ({"documents": [{"text": "a"}] * (MOST_DOCUMENTS + 1)}, 413, "documents"),
        ({"documents": [{"text": "a" * MOST_BYTES}]}, 413, "body"),
        ({"tasks": [{"data": {}}]}, 422, "tasks.0.data.text"),
        ({"tasks": [], "label_config": "<View"}, 422, "label_config"),
        ("{", 400, "body"),
    ],
)
def test_a_bad_request_names_its_field(client, body, status, named):
    answer = client.post("/predict", content=body if isinstance(body, str) else json.dumps(body))
    assert answer.status_code == status
    assert named in answer.json()["error"]
    assert answer.json()["field"] in answer.json()["error"]


def test_it_is_a_label_studio_back_end(client):
    version = client.post("/setup", json={"project": "1.0", "schema": CONFIG}).json()
    tasks = [{"id": 7, "data": {"article": "tanker barrel refinery pipeline"}}]
    body = {"tasks": tasks, "project": "1.0", "label_config": CONFIG, "params": {"context": None}}
    (found,) = client.post("/predict", json=body).json()["results"]
    assert found["model_version"] == version["model_version"]
    value = {"choices": ["crude oil"]}
    assert found["result"] == [
        {"from_name": "topic", "to_name": "body", "type": "choices", "value": value}
    ]


def test_a_token_guards_all_but_health(run):
    client = TestClient(make_app(Current(run), "s3cret"))
    password = "Basic " + base64.b64encode(b"anyone:s3cret").decode()
    for given, status in (("", 401), ("Bearer no", 401), ("Bearer s3cret", 200), (password, 200)):
        assert client.get("/labels", headers={"Authorization": given}).status_code == status
    assert client.get("/health").status_code == 200


def test_another_host_is_refused_without_a_token_before_anything_listens(run, monkeypatch):
    monkeypatch.delenv("MLF_TOKEN", raising=False)
    monkeypatch.setattr(socket, "create_server", pytest.fail)
    assert "MLF_TOKEN" in call("serve", run, "--host", "0.0.0.0", status=2).stderr


def test_a_damaged_run_leaves_the_old_model_in_service(tmp_path):
    train(run := tmp_path / "run")
    client = TestClient(make_app(Current(run)))
    before = client.post("/predict", json={"documents": DOCUMENTS}).json()
    train(run, seed=2)
    next(run.glob("*/model.npz")).write_bytes(b"cut off")
    assert client.post("/predict", json={"documents": DOCUMENTS}).json() == before
    assert client.get("/health").json()["stale"]
    train(run, seed=3)
    health = client.get("/health").json()
    assert (health["stale"], health["model_version"]) == (False, read_pointer(run).current)


@pytest.fixture
def server(tmp_path):
    train(tmp_path / "run")
    with spawn("serve", tmp_path / "run", "--port", 0) as process:
        try:
            yield process, int(re.search(r"127\.0\.0\.1:(\d+)", process.stderr.readline())[1])
        finally:
            process.kill()


def test_requests_during_retraining_are_each_answered_by_one_model(server, tmp_path):
    def ask():
        connection, answers = http.client.HTTPConnection("127.0.0.1", server[1]), []
        while not finished.wait(0.02):
            connection.request("POST", "/predict", json.dumps({"documents": DOCUMENTS}))
            answers.append(json.loads(connection.getresponse().read()))
        connection.close()
        return answers

    run, finished = tmp_path / "run", threading.Event()
    expected = {read_pointer(run).current: mlf.load(run).predict(TEXTS)}
    with ThreadPoolExecutor(4) as pool:
        asked = [pool.submit(ask) for _ in range(4)]
        try:
            for seed in range(2, 7):
                found = train(run, seed).predict(TEXTS)
                expected[read_pointer(run).current] = found
        finally:
            finished.set()
    answers = [answer for each in asked for answer in each.result()]
    assert len({answer["model_version"] for answer in answers}) > 1
    for answer in answers:
        scores = [record["scores"] for record in answer["predictions"]]
        assert scores == [found.scores for found in expected[answer["model_version"]]]


def test_sigterm_lets_a_request_finish_and_the_log_holds_no_text(server):
    process, port = server
    body = json.dumps({"documents": [{"text": "confidential wheat"}]}).encode()
    with socket.create_connection(("127.0.0.1", port)) as connection:
        head = f"Host: 127.0.0.1\r\nContent-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
        connection.sendall(f"POST /predict?confidential HTTP/1.1\r\n{head}".encode())
        assert b"100 Continue" in connection.recv(1000)
        process.send_signal(signal.SIGTERM)
        connection.sendall(body)
        assert b'"predictions"' in b"".join(iter(lambda: connection.recv(1000), b""))
    assert "confidential" not in "".join(process.communicate())
    assert process.returncode == 0
