"""Rewrites the generated ends of commands.md and config.md, in docs/reference, from the code.

    python scripts/reference.py

A test fails while they are out of date.
"""

import dataclasses
import re
import typing
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import click

from mlf.cli import mlf
from mlf.cli.commands import COMMANDS
from mlf.io.writers.escape import escape_markdown
from mlf.options import by_heading
from mlf.training.config.config import GROUPS, KEYS
from mlf.training.recipe import METHODS

DOCS = Path(__file__).parents[1] / "docs/reference"
MARK = "<!-- scripts/reference.py writes the rest of this page. -->\n"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def commands() -> Iterator[str]:
    root = click.Context(mlf, info_name="mlf")
    for name in COMMANDS:
        command = mlf.get_command(root, name)
        context = click.Context(command, root, info_name=name)
        yield f"## mlf {name}\n"
        yield f"```text\nmlf {name} {' '.join(command.collect_usage_pieces(context))}\n```\n"
        yield from (" ".join(part.split()) + "\n" for part in re.split(r"\n\s*\n", command.help))
        examples = "".join(f"mlf {name} {example}\n" for example in command.entry.examples)
        yield f"```text\n{examples}```\n"
        flags = command.flags
        records = [flag.get_help_record(context) for flag in flags if flag.name not in KEYS]
        rows = [[f"`{flag}`".replace("|", r"\|"), escape_markdown(help)] for flag, help in records]
        yield table(["Option", "Meaning"], rows)
        if keys := [f"`{flag.opts[0]}`" for flag in flags if flag.name in KEYS]:
            every = len(keys) >= len(KEYS) - 4
            listed = "Nearly every [config key](config.md) is also an option of this command."
            yield (
                listed if every else f"Also these [config keys](config.md): {', '.join(keys)}."
            ) + "\n"


def options(kind: Any, fields: Sequence[dataclasses.Field[Any]]) -> str:
    annotations = typing.get_type_hints(kind)
    rows = []
    for field in fields:
        choices = [f"`{choice}`" for choice in _choices(annotations[field.name])]
        meaning = escape_markdown(field.metadata["help"])
        if choices and field.name != "view":
            meaning += f" Choices: {', '.join(choices)}."
        rows.append([f"`{field.name}`", _shown(field.default), meaning])
    return table(["Key", "Default", "Meaning"], rows)


def config() -> Iterator[str]:
    for group in GROUPS:
        for heading, fields in by_heading(group).items():
            yield f"## {heading}\n"
            yield options(group, fields)
    yield "## Each method's options\n"
    for name, method in METHODS.items():
        yield f"### {name}\n"
        yield options(method, dataclasses.fields(method))


def _choices(annotation: Any) -> list[Any]:
    if typing.get_origin(annotation) is Literal:
        return list(typing.get_args(annotation))
    return [choice for argument in typing.get_args(annotation) for choice in _choices(argument)]


def _shown(default: Any) -> str:
    if default is None or default == ():
        return ""
    if isinstance(default, tuple):
        return f"`{', '.join(map(str, default))}`"
    return f"`{str(default).lower() if isinstance(default, bool) else default}`"


def pages() -> dict[Path, str]:
    generated = {DOCS / "commands.md": commands(), DOCS / "config.md": config()}
    return {
        path: "\n".join([path.read_text(encoding="utf-8").partition(MARK)[0] + MARK, *blocks])
        for path, blocks in generated.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
