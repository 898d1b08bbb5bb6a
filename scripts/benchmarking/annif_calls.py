"""The calls of annif_clients.py: annif_calls.py PORT TOKEN FOLDER. It needs Annif's environment."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import annif
import requests
import yaml
from annif_client import AnnifClient
from connexion.json_schema import Draft4ResponseValidator, resolve_refs

PORT, TOKEN, FOLDER = sys.argv[1:]
BASE, PROJECT, TEXT = f"http://:{TOKEN}@127.0.0.1:{PORT}/v1/", "things-en", "A swarm left the hive"
BEES = "http://example.org/beekeeping"
SPEC = resolve_refs(yaml.safe_load((Path(annif.__path__[0]) / "openapi/annif.yaml").read_bytes()))


def client() -> None:
    client = AnnifClient(BASE)
    assert client.api_info["title"] == "Annif REST API"
    assert client.projects == [client.get_project(PROJECT)]
    best, second = client.suggest(PROJECT, TEXT, limit=2)
    assert (best["uri"], best["label"]) == (BEES, "beekeeping")
    assert best["score"] > 0.5 > second["score"]
    batch = client.suggest_batch(PROJECT, [{"text": TEXT, "document_id": "a"}], threshold=0.5)
    assert batch == [{"results": [best], "document_id": "a"}]
    with suppress(ValueError):
        client.suggest("other", TEXT)
        raise AssertionError("a missing project was found")
    with suppress(requests.HTTPError):
        client.learn(PROJECT, [])
        raise AssertionError("it learnt")
    print("annif-client works")


def back_end() -> None:
    def run(*words: str) -> str:
        where = {"ANNIF_PROJECTS": str(projects), "ANNIF_DATADIR": f"{FOLDER}/annif"}
        command = [Path(sys.executable).with_name("annif"), *words]
        return subprocess.check_output(command, input=TEXT, text=True, env=os.environ | where)

    projects, endpoint = Path(FOLDER) / "projects.cfg", f"{BASE}projects/{PROJECT}/suggest"
    projects.write_text(f"[remote]\nlanguage=en\nvocab=things\nbackend=http\nendpoint={endpoint}\n")
    run("load-vocab", "things", f"{FOLDER}/things.ttl")
    assert run("suggest", "remote").startswith(f"<{BEES}>\tbeekeeping")
    assert "Trained: True" in " ".join(run("show-project", "remote").split())
    print("Annif's http back end works")


def schema() -> None:
    own = "/projects/{project_id}"
    batch = {"documents": [{"text": TEXT, "metadata": {"title": "Bees"}}, {"text": ""}]}
    calls: list[tuple[str, str, int, dict[str, Any]]] = [
        *((path, PROJECT, 200, {}) for path in ("/", "/vocabs", "/projects", own)),
        (own, "other", 404, {}),
        (f"{own}/suggest", PROJECT, 200, {"data": {"text": TEXT, "language": "fi"}}),
        (f"{own}/suggest", PROJECT, 400, {"data": {"text": TEXT, "language": "de"}}),
        (f"{own}/suggest", PROJECT, 400, {"data": {"limit": 1}}),
        (f"{own}/suggest", PROJECT, 413, {"data": {"text": "a" * 11_000_000}}),
        (f"{own}/suggest", "other", 404, {"data": {"text": TEXT}}),
        (f"{own}/suggest-batch", PROJECT, 200, {"json": batch}),
        (f"{own}/suggest-batch", PROJECT, 400, {"json": {"documents": [{"text": TEXT}] * 33}}),
        (f"{own}/suggest-batch", "other", 404, {"json": batch}),
        (f"{own}/learn", PROJECT, 403, {"json": []}),
        (f"{own}/learn", "other", 404, {"json": []}),
    ]
    for path, project, status, sent in calls:
        ((method, operation),) = SPEC["paths"][path].items()
        answer = requests.request(method, BASE + path[1:].format(project_id=project), **sent)
        assert answer.status_code == status, (path, answer.text)
        kind = answer.headers["Content-Type"].partition(";")[0]
        shape = operation["responses"][str(status)]["content"][kind]["schema"]
        Draft4ResponseValidator(shape).validate(answer.json() if "json" in kind else answer.text)
    print(f"{len(calls)} answers pass Annif's schema")


if __name__ == "__main__":
    client()
    back_end()
    schema()
