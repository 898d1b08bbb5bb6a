"""Helpers of the study scripts: common arguments, parallel runs, and writing a page of tables."""

import argparse
import logging
import random
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from joblib import Parallel, delayed

from mlf.io.writers.tables import Table, render

Item = TypeVar("Item")


def parser_of(doc: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=doc.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with a subfolder for each corpus")
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--peers", type=Path, default=Path(".venv-peers"))
    return parser


def shuffled(items: Sequence[Item], seed: int) -> list[Item]:
    return random.Random(seed).sample(list(items), len(items))


def on_all_cores(function: Callable[..., Item], cases: Iterable[Sequence[Any]]) -> list[Item]:
    return Parallel(-1)(delayed(_quietly)(function, case) for case in cases)


def write_page(path: Path, title: str, script: str, tables: Iterable[Table], end: str = "") -> None:
    page = f"# {title}\n\nBy `scripts/{Path(script).name}`. Scores are in percent.\n\n"
    page += "\n".join(render(table, "markdown") for table in tables) + end
    path.write_text(page, encoding="utf-8")
    print(page)


def _quietly(function: Callable[..., Item], case: Sequence[Any]) -> Item:
    logging.disable(logging.WARNING)
    return function(*case)
