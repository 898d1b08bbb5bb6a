"""The file of an LLM's answers. It only grows, by whole lines, so a killed job can go on."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from mlf.data import Document
from mlf.errors import ConfigError, MlfError
from mlf.readers.exports.ask import is_answer
from mlf.teacher.questions import Tags

if sys.platform != "win32":
    import fcntl

_LINE_START = b'{"llm": '


class Answers:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file
        file.seek(0)
        content = file.read()
        # The documents that had been answered when the file was opened.
        self.earlier, end = _whole_records(content, path)
        file.truncate(end)
        if end and content[end - 1 : end] != b"\n":
            self._append(b"\n")

    def add(self, document: Document, tags: Tags, llm: str) -> None:
        record = {
            "llm": llm,
            "position" if document.numbered else "id": document.id,
            "labels": tags.labels,
            **({"problem": tags.problem} if tags.problem else {}),
            **({"title": document.title} if document.title else {}),
            "text": document.text,
            **({"fields": dict(document.fields)} if document.fields else {}),
            "rejected": tags.rejected,
        }
        line = json.dumps(record, ensure_ascii=False) + "\n"
        self._append(line.encode(errors="backslashreplace"))

    def _append(self, content: bytes) -> None:
        try:
            while content:
                content = content[self._file.write(content) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            raise MlfError(f"cannot write {self._path}: {error.strerror or error}") from error


@contextmanager
def open_answers(path: Path) -> Iterator[Answers]:
    _check_name(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b", buffering=0) as file:
        if sys.platform != "win32":
            with suppress(OSError):  # Not every file system has locks.
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise MlfError(f"another mlf ask is writing to {path}") from None
        yield Answers(path, file)


def answered_in(path: Path) -> list[Document]:
    """Look without a change."""
    _check_name(path)
    return _whole_records(path.read_bytes(), path)[0] if path.exists() else []


def _check_name(path: Path) -> None:
    if path.suffix.lower() not in (".jsonl", ".ndjson", ".json") or path.is_fifo():
        raise ConfigError(f"--out {path}: the answers are JSON Lines; name a file *.jsonl")


def _whole_records(content: bytes, path: Path) -> tuple[list[Document], int]:
    """Return the documents, and where they end: a kill may have left half a line after them."""
    documents, lines = list[Document](), content.split(b"\n")
    for number, line in enumerate(lines, 1):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            if number == len(lines) and _LINE_START.startswith(line[: len(_LINE_START)]):
                return documents, len(content) - len(line)
            record = None
        if is_answer(record):
            documents.append(Document(number, text=record["text"]))
        elif line.strip():
            raise ConfigError(
                f"--out {path}: line {number} is not an answer of mlf ask; name another file"
            )
    return documents, len(content)
