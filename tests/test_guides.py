"""The README's first screen and the guides print what they show.

MLF_REFRESH_DOCS=1 writes the present output into the pages. Read the difference afterwards, because
the sentences around an output may need to change too.
"""

import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

import mlf
from tests.transcripts import matches, refreshed, replay

ROOT = Path(__file__).parents[1]
GUIDES = ROOT / "docs/guides"
REFRESH = bool(os.environ.get("MLF_REFRESH_DOCS"))


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder, but for a copy of the examples in the source folder `mlf`."""
    # Without its usual cache, matplotlib would index the fonts again, and might say so.
    monkeypatch.setenv("MPLCONFIGDIR", pytest.importorskip("matplotlib").get_cachedir())
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copytree(ROOT / "examples", tmp_path / "mlf/examples")
    return tmp_path


def follow(page, home, before=None, until=None):
    """Run the page's commands, down to the heading `until`, and check or refresh their output."""
    text = page.read_text("utf-8")
    end = text.index(until) if until else len(text)
    replayed, differences = replay(text[:end], home / "mlf", before)
    if REFRESH:
        page.write_text(replayed + text[end:], "utf-8")
    else:
        assert not differences, "\n\n".join([*differences, "MLF_REFRESH_DOCS=1 updates the page."])


def csv_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def workbook_rows(path):
    header, *rows = openpyxl.load_workbook(path).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_every_guide_has_a_test():
    assert {page.stem for page in GUIDES.iterdir()} == {
        "research",
        "survey",
        "tickets",
        "vocabulary",
    }


def test_the_first_screen_of_the_readme(home):
    follow(ROOT / "README.md", home, until="## Install")


def test_the_research_guide(home):
    follow(GUIDES / "research.md", home)

    written = {file.name for file in home.glob("mlf-examples/research/study-results/*")}
    assert {"table.csv", "table.json", "table.tex", "tests.md", "ranks.txt", "ranks.svg"} <= written


def test_the_vocabulary_guide(home):
    follow(GUIDES / "vocabulary.md", home)


def test_the_tickets_guide_and_its_cron_jobs(home):
    follow(GUIDES / "tickets.md", home)

    folder = home / "tickets"
    shutil.copy(folder / "new.csv", folder / "inbox/later.csv")
    crontab = (folder / "crontab.txt").read_text()
    path = re.search("PATH=(.*)", crontab)[1]
    path = path.replace("/home/you/mlf/.venv/bin", str(Path(sys.executable).parent))
    jobs = re.findall(r"^(?:[\d*]+ ){5}(.*)", crontab, re.MULTILINE)

    def run(job):
        environment = os.environ | {"PATH": path}
        done = subprocess.run(job, shell=True, cwd=home, env=environment, capture_output=True)
        return done.returncode, done.stdout + done.stderr

    assert [run(job) for job in jobs] == [(0, b""), (0, b"")]
    assert [len(csv_rows(file)) for file in folder.glob("labelled/*.csv")] == [6, 6]
    log = (folder / "train.log").read_text()
    assert re.search(r"^.*\d\d:\d\d.*\n(?s:.*)\nmicro (?s:.*)\nversion-\w+ +current", log)

    (folder / "inbox/broken.csv").write_bytes(b"id,text\n1,caf\xe9\n")
    (folder / "inbox/empty.csv").touch()
    shutil.copy(folder / "new.csv", folder / "inbox/good.csv")
    status, mail = run(jobs[0])
    assert status == 1
    assert b"broken.csv" in mail
    assert b"empty.csv is empty" in mail
    assert {file.name for file in folder.glob("inbox/*")} == {"broken.csv", "empty.csv"}


def correct_an_answer(folder):
    workbook = openpyxl.load_workbook(folder / "coded.xlsx")
    sheet = workbook.active
    assert (sheet["A6"].value, sheet["F1"].value, sheet["F6"].value) == ("R005", "Delays", 1)
    sheet["F6"] = 0
    workbook.save(folder / "coded.xlsx")


def split_fares(folder):
    workbook = openpyxl.load_workbook(folder / "coded-2.xlsx")
    sheet, n_relabelled = workbook.active, 0
    sheet.insert_cols(10, 2)
    sheet["J1"], sheet["K1"] = "Price", "Payment"
    for *_, answer, _, _, _, fares, _, price, payment, coded_by in sheet.iter_rows(min_row=2):
        if fares.value and (n_relabelled := n_relabelled + 1) <= 100:
            payment.value = int(bool(re.search("card|machine|pay", answer.value)))
            price.value, coded_by.value = 1 - payment.value, "analyst"
        elif fares.value:
            price.value = payment.value = "?"
    sheet.delete_cols(8)
    workbook.save(folder / "coded-2.xlsx")


def test_the_survey_guide_and_its_results(home):
    edits = {
        "mlf train sample.xlsx --corrections coded.xlsx --out model --quiet": correct_an_answer,
        "mlf train coded-2.xlsx --id-column Respondent --out model-2 --quiet": split_fares,
    }
    follow(GUIDES / "survey.md", home, before=edits)
    folder = home / "survey"
    if REFRESH:
        shutil.copy(folder / "counts.png", ROOT / "docs/images/counts.png")

    assert (folder / "counts.png").read_bytes().startswith(b"\x89PNG")
    answers, coded = csv_rows(folder / "answers.csv"), workbook_rows(folder / "coded.xlsx")
    expected = [row | {"Weight": float(row["Weight"])} for row in answers]
    assert [{key: row[key] or "" for key in answers[0]} for row in coded] == expected
    assert sum(row["coded_by"] == "person" for row in coded) == 200

    region = {row["Respondent"]: row["Region"] for row in answers}
    key = csv_rows(folder / "key.csv")
    covered = []
    for row in workbook_rows(folder / "counts.xlsx"):
        group = [each for each in key if region[each["Respondent"]] == row["Region"]]
        share = sum(row["Label"] in each["labels"].split(";") for each in group) / len(group)
        covered.append(row["Low"] - 1e-6 <= share <= row["High"] + 1e-6)
    assert len(covered) == 15
    assert sum(covered) >= 13

    corrected = workbook_rows(folder / "coded-2.xlsx")
    assert corrected[4]["Delays"] == 0
    assert sum(row["coded_by"] != "model" for row in corrected) >= 201
    model = mlf.load(folder / "model-2")
    predictions = model.predict(["let me pay by card", "the fare went up again"])
    assert [each.labels for each in predictions] == [["Payment"], ["Price"]]


@pytest.mark.parametrize(
    ("shown", "agrees"),
    [
        (["Read 240 rows in 0.1 s", "micro 86.2", "score 0.968"], True),
        (["Read 240 rows in 12.5 s", "micro    86.9", "score 0.975"], True),
        (["...", "micro 86.2", "..."], True),
        (["Read 241 rows in 0.1 s", "..."], False),
        (["...", "macro 86.2", "..."], False),
        (["...", "micro 88.2", "..."], False),
        (["...", "score 0.868"], False),
        (["...", "score 0.968", "...", "micro 86.2"], False),
        (["...", "micro 86.2"], False),
        ([], False),
    ],
)
def test_only_times_rounding_and_marked_omissions_may_differ(shown, agrees):
    assert matches(shown, ["Read 240 rows in 0.1 s", "micro 86.2", "score 0.968"]) is agrees


def test_refreshing_keeps_omissions():
    shown, printed = ["...", "F1 80.0", "old note"], ["progress", "F1 86.2", "new note"]
    assert refreshed(shown, printed) == ["...", "F1 86.2", "new note"]
    assert refreshed(["...", "old note"], printed) == ["...", "new note"]


def test_wrong_output_a_failed_command_and_an_unchecked_block_are_noticed(tmp_path):
    page, differences = replay("```console\n$ echo right\nwrong\n```", tmp_path)
    assert page == "```console\n$ echo right\nright\n```"
    assert len(differences) == 1
    with pytest.raises(AssertionError, match="false"):
        replay("```console\n$ false\n```", tmp_path)
    with pytest.raises(AssertionError, match="neither run nor compared"):
        replay("```bash\nmlf train\n```", tmp_path)
