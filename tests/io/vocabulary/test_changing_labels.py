"""docs/reference/changing-labels.md, run as it is written."""

import csv
import json
import re
import shlex
from pathlib import Path

import mlf
from tests.support import call, news

PAGE = Path(__file__).parents[3] / "docs/reference/changing-labels.md"


def write(name, pairs):
    known = [(text, own) for text, own in pairs if not {"007", "日本語"} & set(own)]
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([("text", "labels"), *((x, ";".join(y)) for x, y in known)])


def test_labels_are_renamed_merged_added_and_left_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("news.csv", news(80))
    write("old-test.csv", news(30, seed=1))
    write("recent.csv", [(f"harbour dock {n}", ["shipping"]) for n in range(8)] + news(20, seed=2))
    page = PAGE.read_text("utf-8")
    for name, content in re.findall(r"```csv (\S+)\n(.*?)```", page, re.S):
        Path(name).write_text(content)
    for line in re.findall(r"^mlf (.*)", page, re.M):
        is_training = line.startswith("train")
        result = call(*shlex.split(line), *(("--jobs", 1) if is_training else ("--format", "json")))
        assert "Warning" not in result.stderr or "eval" in line
        assert is_training or json.loads(result.stdout)["micro_f1"] > 0.8

    def best(run, text):
        return mlf.load(run).predict([text], top_k=1)[0].labels[0]

    assert mlf.load("renamed").labels == ("commodities", "finance")
    assert mlf.load("merged").names["money"] == "Finance"
    assert best("merged", "wheat barley") == best("merged", "barrel refinery") == "commodities"
    assert "shipping" in mlf.load("merged").labels
    assert best("added", "harbour dock") == "shipping"
    assert mlf.load("smaller").labels == ("commodities", "shipping")
