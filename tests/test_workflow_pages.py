"""The reference pages on the workflows, run as they are written."""

import csv
import re
import shutil
from pathlib import Path

import pytest

from mlf.model.runs import read_run
from mlf.training.run import read_run_folder
from tests.support import call, news
from tests.transcripts import replay
from tests.workflows.ask.servers import chat_server

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "docs/reference"


@pytest.mark.parametrize("page", ["predictions", "labelling", "counting", "deployment"])
def test_the_examples_print_what_the_page_shows(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    text = (REFERENCE / f"{page}.md").read_text("utf-8")
    sessions = re.findall(r"```console\n.*?```\n", text, re.S)
    assert sessions
    _, differences = replay("".join(sessions), tmp_path)
    assert not differences, "\n\n".join(differences)


def test_the_labelling_loop_runs_as_it_is_written(tmp_path, monkeypatch):
    def write(name, rows):
        with Path(name).open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)

    def answer(name):
        rows = list(csv.DictReader(Path(name).read_text().splitlines()))
        if name == "audit.csv":
            write(name, [rows[0] | {"confirmed": "yes"}, *rows[1:]])
        else:
            write(name, [row | {"labels": ";".join(truth[row["text"]])} for row in rows])

    monkeypatch.chdir(tmp_path)
    truth = dict(news(300, seed=1))
    write("labelled.csv", [{"text": text, "labels": ";".join(labels)} for text, labels in news(40)])
    write("unlabelled.csv", [{"text": text} for text in truth])
    block, asking = re.findall(
        r"```bash\n(.*?)```", (REFERENCE / "labelling.md").read_text("utf-8"), re.S
    )
    for line in block.splitlines():
        if line.startswith("#"):
            answer(re.search(r"[\w-]+\.csv", line)[0])
        else:
            said = call(*line.split()[1:]).stderr
    assert "Applied 1 correction" in said
    assert "Training on 140 documents" in said

    pytest.importorskip("openai")
    with chat_server() as server:
        for line in asking.replace("URL", server.url).splitlines():
            call(*line.split()[1:])
    assert len(server.requests) == 100
    assert read_run(Path("model"), read_run_folder).record["machine"]["documents"] == 100
