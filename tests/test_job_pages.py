"""The page on databases, run as it is written."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import news, unavailable

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blocks(page):
    return re.findall(r"```bash\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)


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
