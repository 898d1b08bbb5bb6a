"""`mlf serve` and Annif's service, each started here on a free port of this machine."""

import http.client
import json
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from statistics import median
from typing import IO, Any
from urllib.parse import urlencode

import mlf
from benchmarking.annif_bench import Annif
from benchmarking.bench import MLF, Bench, Figures
from benchmarking.files import read_records
from benchmarking.process import Command, MeasurementError, fastest

_HOST = "127.0.0.1"
_BATCH, _COPIES = 100, 5
_CLIENTS, _RETRAINS, _DOCUMENTS_OF_A_RETRAIN = 16, 20, 500
_SECONDS_TO_START = 600


class Client:
    """One connection, kept open."""

    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection(_HOST, port)

    def post(self, path: str, body: str, kind: str = "application/json") -> Any:
        self._connection.request("POST", path, body.encode(), {"Content-Type": kind})
        response = self._connection.getresponse()
        content = response.read()
        if response.status != 200:
            raise MeasurementError(f"{path} gave {response.status}: {content[:200]!r}")
        return json.loads(content)

    def predict(self, texts: list[str], **options: Any) -> Any:
        body = {"documents": [{"text": text} for text in texts], **options}
        return self.post("/predict", json.dumps(body))


def batches(bench: Bench) -> Figures:
    """One client waits for each answer."""
    texts = _trained_on_reuters(bench)
    with serving(*MLF, "serve", bench.out) as port:
        client, started = Client(port), time.perf_counter()
        for start in range(0, len(texts), _BATCH):
            client.predict(texts[start : start + _BATCH])
        return {"seconds": time.perf_counter() - started}


def batches_by_predict(bench: Bench) -> Figures:
    file = bench.scratch / "input.jsonl"
    file.write_text("".join(json.dumps({"text": x}) + "\n" for x in _trained_on_reuters(bench)))
    return {"seconds": fastest((*MLF, "predict", "--quiet", bench.out, file), 2)}


def while_retraining(bench: Bench) -> Figures:
    """Each answer must be just what its version of the model gives on its own."""
    records = read_records(bench.files("reuters").train)
    texts, expected = [record["text"] for record in records[:5]], {}

    def retrain(n: int) -> None:
        own = records[n * 100 :][:_DOCUMENTS_OF_A_RETRAIN]
        mlf.save(run := mlf.train([(r["text"], r["labels"]) for r in own], jobs=1), folder)
        version = json.loads((folder / "mlf-run.json").read_bytes())["current"]
        expected[version] = [found.scores for found in run.model.predict(texts)]

    def ask(port: int) -> list[Any]:
        client, answers = Client(port), list[Any]()
        while not finished.wait(0.1):
            try:
                answers.append(client.predict(texts))
            except (MeasurementError, OSError, http.client.HTTPException):
                client = Client(port)
                answers.append(None)
        return answers

    folder, finished = bench.scratch / "retrained", threading.Event()
    retrain(0)
    with serving(*MLF, "serve", folder) as port, ThreadPoolExecutor(_CLIENTS) as pool:
        asked = [pool.submit(ask, port) for _ in range(_CLIENTS)]
        try:
            for n in range(1, 1 + _RETRAINS):
                retrain(n)
            time.sleep(1)
        finally:
            finished.set()
        every = [answer for each in asked for answer in each.result()]
    answers = list(filter(None, every))
    mixed = [
        [found["scores"] for found in each["predictions"]] != expected[each["model_version"]]
        for each in answers
    ]
    return {
        "requests": len(every),
        "failed": len(every) - len(answers),
        "mixed": sum(mixed),
        "versions": len({each["model_version"] for each in answers}),
    }


def one_by_mlf(bench: Bench, *, with_vocabulary: bool) -> Figures:
    """With the vocabulary it also matches names in the text, which Annif's Parabel does not."""
    files = bench.files("makupalat")
    flags = ("--vocabulary", bench.vocabulary("makupalat")) * with_vocabulary
    bench.train(MLF, files.train, "--language", files.language, *flags)
    with serving(*MLF, "serve", bench.out) as port:
        client = Client(port)
        return _median(bench, lambda text: client.predict([text], top_k=10))


def one_by_annif(bench: Bench) -> Figures:
    """Its fastest model that learns from the documents. The ensemble would be slower."""
    (annif := Annif(bench, "makupalat")).back_end("parabel")
    path, form = "/v1/projects/parabel/suggest", "application/x-www-form-urlencoded"
    with serving(*annif.command("run", "--host", _HOST)) as port:
        client = Client(port)
        return _median(bench, lambda text: client.post(path, urlencode({"text": text}), form))


def _median(bench: Bench, ask: Callable[[str], object]) -> Figures:
    seconds = []
    for record in read_records(bench.files("makupalat").test):
        started = time.perf_counter()
        ask(record["text"])
        seconds.append(time.perf_counter() - started)
    return {"seconds": median(seconds)}


def _trained_on_reuters(bench: Bench) -> list[str]:
    files = bench.files("reuters")
    bench.train(MLF, files.train)
    return [record["text"] for record in read_records(files.test)] * _COPIES


@contextmanager
def serving(*command: object, log: IO[bytes] | int = subprocess.DEVNULL) -> Iterator[int]:
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    words: Command = [*command, "--port", port]
    with subprocess.Popen(list(map(str, words)), stdout=log, stderr=log) as server:
        try:
            _await(server, port)
            yield port
        finally:
            server.terminate()


def _await(server: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + _SECONDS_TO_START
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(ConnectionError):
            connection = http.client.HTTPConnection(_HOST, port)
            connection.request("GET", "/health")
            connection.getresponse().read()
            return
        time.sleep(0.1)
    raise MeasurementError("the server did not start")
