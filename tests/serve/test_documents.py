"""One record gives one answer, from a file and over HTTP."""

import csv
import json

import pytest
from starlette.testclient import TestClient

from mlf.serve.app import make_app
from mlf.serve.current import Current
from tests.support import call, news


def tickets(size, seed):
    for n, (text, labels) in enumerate(news(size, seed)):
        subject, body = text[:20], f"<b>{text[20:]}</b>"
        own = {"subject": subject, "body": body, "Product Line": labels[0][:2]}
        yield {"uid": f"t{n}", **own, "labels": ";".join(labels)}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("doors"), list(tickets(120, 0))
    with (folder / "train.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    flags = "--feature-column", "product_line", "--strip-markup", "--jobs", 1
    call("train", folder / "train.csv", *flags, "--out", folder / "run")
    return folder / "run"


@pytest.mark.parametrize(
    "renamed",
    [
        {},
        {"subject": "title", "body": "text", "uid": "id"},
        {"subject": "SUBJECT", "Product Line": "product-line"},
        {"body": "text"},
        {"uid": "remark", "Product Line": "other"},
    ],
)
def test_a_request_is_read_as_a_file_is(run, renamed):
    records = [{renamed.get(key, key): x for key, x in row.items()} for row in tickets(12, 1)]
    printed = call("predict", run, input="\n".join(map(json.dumps, records))).stdout
    answer = TestClient(make_app(Current(run))).post("/predict", json={"documents": records})
    assert answer.json()["predictions"] == list(map(json.loads, printed.splitlines()))
