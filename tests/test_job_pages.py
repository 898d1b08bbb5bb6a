"""The pages on surveys and databases, run as they are written."""

import os
import re
import runpy
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest

import mlf
from tests.support import call, news, unavailable

ROOT = Path(__file__).parents[1]
EXAMPLE = runpy.run_path(ROOT / "scripts/example_survey.py")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blocks(page):
    return re.findall(r"```bash\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)


def records(name):
    header, *rows = openpyxl.load_workbook(name).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def correct():
    workbook = openpyxl.load_workbook("coded.xlsx")
    assert workbook.active["G1"].value == "Delays"
    workbook.active["G2"] = 1
    workbook.save("coded.xlsx")


def split():
    workbook = openpyxl.load_workbook("coded-2.xlsx")
    sheet, n_recoded = workbook.active, 0
    sheet.insert_cols(11, 2)
    sheet["K1"], sheet["L1"] = "Price", "Payment"
    for *_, answer, _, _, _, fares, _, price, payment, coder in sheet.iter_rows(min_row=2):
        if fares.value and (n_recoded := n_recoded + 1) <= 80:
            payment.value = int("card" in answer.value or "machine" in answer.value)
            price.value, coder.value = 1 - payment.value, "Ann"
        elif fares.value:
            price.value = payment.value = "?"
    sheet.delete_cols(9)
    workbook.save("coded-2.xlsx")


def test_from_a_survey_export_to_a_chart_and_a_split_code():
    pytest.importorskip("matplotlib")
    EXAMPLE["write"](Path("answers.xlsx"), 700)
    steps, said = iter([lambda: EXAMPLE["code"](Path("sample.xlsx")), correct, split]), ""
    for line in "".join(blocks("guides/survey.md")).splitlines():
        if line.startswith("#"):
            next(steps)()
        else:
            said += call(*shlex.split(line)[1:]).stderr
    assert Path("counts.png").read_bytes().startswith(b"\x89PNG")
    answers, coded = records("answers.xlsx"), records("coded.xlsx")
    assert [{key: row[key] for key in answers[0]} for row in coded] == answers
    assert sum(row["coded_by"] == "person" for row in coded) == 200

    texts = [(row["Region"], row[EXAMPLE["HEADER"][-1]]) for row in answers]
    covered = []
    for row in records("counts.xlsx"):
        codes = [EXAMPLE["codes_of"](x) for region, x in texts if x and region == row["Region"]]
        share = sum(row["Label"] in each for each in codes) / len(codes)
        covered.append(row["Low"] - 1e-6 <= share <= row["High"] + 1e-6)
    assert len(covered) == 15
    assert sum(covered) >= 13

    assert re.search("changed 1 .* added 0|changed 0 .* added 1", said)
    assert records("coded-2.xlsx")[0]["Delays"] == 1
    predictions = mlf.load("model-2").predict(["let me pay by card", "the fare went up again"])
    assert [each.labels for each in predictions] == [["Payment"], ["Price"]]


def test_rows_go_from_sqlite_through_a_model_and_back():
    if not shutil.which("sqlite3"):
        unavailable("the sqlite3 client is not installed")
    pairs = [*news(100), ('wheat, "barley"\nand harvest silo', [])]
    with closing(sqlite3.connect("app.db")) as database:
        database.executescript(
            "CREATE TABLE tickets (id INTEGER, body);"
            "CREATE TABLE ticket_labels (ticket_id INTEGER, label);"
            "CREATE TABLE suggested (ticket_id INTEGER, label, score)"
        )
        for n, (text, labels) in enumerate(pairs):
            database.execute("INSERT INTO tickets VALUES (?, ?)", (n, text))
            rows = [(n, label) for label in labels]
            database.executemany("INSERT INTO ticket_labels VALUES (?, ?)", rows)
        database.commit()
        script = 'mlf() { "$PYTHON" -m mlf "$@"; }\n' + blocks("reference/databases.md")[0]
        subprocess.run(
            ["bash", "-c", script], env=os.environ | {"PYTHON": sys.executable}, check=True
        )
        suggested = database.execute("SELECT ticket_id, label, score > 0.5 FROM suggested")
        assert suggested.fetchall() == [(100, "grain", 1)]
