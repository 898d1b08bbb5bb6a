"""The made-up survey of bus passengers in docs/guides/survey.md, and a stand-in for its coder.

python scripts/example_survey.py write answers.xlsx
python scripts/example_survey.py code sample.xlsx
"""

import argparse
import random
from datetime import date, timedelta
from pathlib import Path

import openpyxl

PHRASES = {
    "Delays": (
        "the bus is always late",
        "I waited forty minutes",
        "stick to the timetable",
        "I keep missing my connection",
        "too many cancellations",
        "it never comes when it should",
    ),
    "Fares": (
        "tickets cost too much",
        "the fare went up again",
        "a cheaper monthly pass",
        "let me pay by card",
        "the ticket machine is broken",
    ),
    "Cleanliness": ("the seats are sticky", "litter on the floor", "it smells", "wash the windows"),
    "Drivers": ("the driver was rude", "they brake too hard", "friendlier staff"),
    "Routes": ("nothing runs on Sundays", "a stop at the hospital", "a night service"),
}
# The share of each region's passengers who mention each theme.
SHARES = {
    "North": (0.50, 0.20, 0.15, 0.10, 0.10),
    "South": (0.25, 0.45, 0.15, 0.10, 0.05),
    "West": (0.25, 0.20, 0.10, 0.15, 0.35),
}
OTHER = ("nothing", "all fine", "no idea", "keep it up")
OPENINGS = ("", "", "honestly, ", "well, ", "on my line ", "most days ")
HEADER = ("Respondent", "Date", "Region", "Weight", "What could we do better?")


def codes_of(answer: str) -> list[str]:
    return [code for code, phrases in PHRASES.items() if any(x in answer for x in phrases)]


def write(path: Path, size: int = 2000) -> None:
    draw, workbook = random.Random(0), openpyxl.Workbook()
    workbook.active.append(HEADER)
    for number in range(1, size + 1):
        region = draw.choice(list(SHARES))
        themes = zip(PHRASES.values(), SHARES[region], strict=True)
        parts = [draw.choice(phrases) for phrases, share in themes if draw.random() < share]
        answer = draw.choice(OPENINGS) + (", and ".join(parts) or draw.choice(OTHER))
        day, weight = date(2026, 3, 1) + timedelta(number // 70), round(draw.uniform(0.5, 1.5), 2)
        row = f"R{number:04}", day, region, weight, answer if draw.random() < 0.95 else None
        workbook.active.append(row)
    workbook.save(path)


def code(path: Path) -> None:
    workbook = openpyxl.load_workbook(path)
    for _, answer, labels, *_ in workbook.active.iter_rows(min_row=2):
        labels.value = "; ".join(codes_of(answer.value))
    workbook.save(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("action", choices=("write", "code"))
    parser.add_argument("file", type=Path)
    given = parser.parse_args()
    {"write": write, "code": code}[given.action](given.file)
