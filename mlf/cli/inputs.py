"""What the running command reads, and the guard that keeps it from writing over any of that."""

import copy
import os
import stat
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

import click

from mlf.errors import ConfigError
from mlf.options import Input, named_inputs

_DOCUMENTS = ("files", "paths", "train", "test", "dev", "unlabelled", "data")


def guarded(command: click.Command) -> click.Command:
    """Check `--out` and standard output against the command's other paths, before it runs."""
    own, run = copy.copy(command), command.callback
    assert run

    def callback(**given: Any) -> Any:
        refuse_to_replace(given.get("out"))
        return run(**given)

    own.callback = callback
    return own


def refuse_to_replace(out: Path | str | None, further: Iterable[Input] = ()) -> None:
    """`further` are what a config or a run names. Standard output is checked too."""
    context, inputs = click.get_current_context(), list(further)
    streamed: list[Input] = []
    for own in context.command.params:
        is_path = isinstance(own.type, click.Path) or "FILE" in (own.metavar or "")
        if own.name and own.name != "out" and (is_path or own.name in ("config", "configs")):
            named = named_inputs(own.name, context.params.get(own.name), own.metavar)
            # Documents may lie in a folder beside earlier output, which `Destination` tells apart.
            (streamed if isinstance(own, click.Argument) else inputs).extend(named)
    written = {identity(sys.stdout): "standard output goes into"}
    if path := out and Path(out):
        written[identity(path)] = f"--out {out} would replace"
    for role, source in streamed + inputs:
        file = identity(sys.stdin if source == "-" else Path(source))
        if path and (role, source) in inputs and identity(path) and _holds(Path(source), path):
            file = identity(path)
        if file and file in written:
            name = "standard input" if source == "-" else source
            what = "documents" if role in _DOCUMENTS else role.replace("_", " ")
            raise ConfigError(f"{written[file]} the {what} of {name}; name another file")


def identity(file: Path | TextIO | None) -> tuple[int, int] | None:
    """The same for every name of a regular file. A terminal or a socket can be both in and out."""
    if file is None:
        return None
    try:
        found = file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
    except (OSError, ValueError):
        return None
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None


def _holds(folder: Path, file: Path) -> bool:
    return file.resolve().is_relative_to(folder.resolve())
