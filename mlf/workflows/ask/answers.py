"""The file of an LLM's answers. It grows by whole lines, so a stopped job can resume."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from mlf.data import Document
from mlf.errors import ConfigError, MlfError
from mlf.io.exports.ask import is_answer
from mlf.io.writers.atomic import replacing_file
from mlf.permissions import restrict
from mlf.workflows.ask.questions import Answer

if sys.platform != "win32":
    import fcntl

Record = dict[str, Any]

_LINE_START = b'{"llm": '


class AnswerFile:
    def __init__(self, path: Path, file: BinaryIO, force: bool) -> None:
        self._path, self._file = path, file
        file.seek(0)
        content = file.read()
        # Bytes past `_end` are half a line, or a file that --force replaces. They stay until the
        # first write, so a call that gets no answer destroys nothing.
        self.earlier, self._end = _parse(content, path, force)
        self._lacks_newline = self._end > 0 and not content[: self._end].endswith(b"\n")

    def add(self, document: Document, answer: Answer, llm: str) -> None:
        record = {
            "llm": llm,
            "position" if document.numbered else "id": document.id,
            "labels": answer.labels,
            **({"problem": answer.problem} if answer.problem else {}),
            **({"skipped": True} if answer.is_skipped else {}),
            **({"title": document.title} if document.title else {}),
            "text": document.text,
            **({"fields": dict(document.fields)} if document.fields else {}),
            "rejected": answer.rejected,
        }
        line = (json.dumps(record, ensure_ascii=False) + "\n").encode(errors="backslashreplace")
        self._append(b"\n" + line if self._lacks_newline else line)
        self._lacks_newline = False

    def drop_old_failures(self) -> None:
        """Remove each failure that was asked again, so that a document has one line."""
        self._file.seek(0)
        lines = [line for line in self._file.read()[: self._end].split(b"\n") if line.strip()]
        records = list(map(json.loads, lines))
        last = {record["text"]: record for record in records}
        remaining = [
            line + b"\n"
            for line, record in zip(lines, records, strict=True)
            if record["labels"] is not None or record is last[record["text"]]
        ]
        if len(remaining) < len(lines):
            # After a failure the file is still complete, and the next call tries again.
            with suppress(MlfError, OSError), replacing_file(self._path) as file:
                file.buffer.writelines(remaining)

    def _append(self, content: bytes) -> None:
        try:
            self._file.truncate(self._end)
            while content:
                content = content[self._file.write(content) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            with suppress(OSError):  # A full disk may have taken half of the line.
                self._file.truncate(self._end)
            raise MlfError(f"cannot write {self._path}: {error.strerror or error}") from error
        self._end = self._file.tell()


@contextmanager
def open_answers(path: Path, force: bool, mode: int) -> Iterator[AnswerFile]:
    """`mode` has the permission bits that the file may have."""
    _check_path(path, force)
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a+b", buffering=0, opener=partial(os.open, mode=0o666 & mode)) as file:
        if sys.platform != "win32":
            with suppress(OSError):  # Not every file system has locks.
                _lock(file, path)
        answers = AnswerFile(path, file, force)
        restrict(path.resolve(), mode)
        try:
            yield answers
        finally:
            answers.drop_old_failures()


def read_answers(path: Path, force: bool) -> list[Record]:
    """Read the records without changing or creating the file."""
    _check_path(path, force)
    return _parse(path.read_bytes(), path, force)[0] if path.exists() else []


def finished_documents(records: Sequence[Record], llm: str | None) -> list[Document]:
    """Return those that need no request: they have an answer, or this LLM's provider refused."""
    texts = dict.fromkeys(
        record["text"]
        for record in records
        if record["labels"] is not None or (record.get("skipped") and llm in (record["llm"], None))
    )
    return [Document(number, text=text) for number, text in enumerate(texts)]


def _lock(file: BinaryIO, path: Path) -> None:
    with suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The job that held the lock may have replaced the file since it was opened here.
        if os.path.samestat(os.fstat(file.fileno()), path.stat()):
            return
    raise MlfError(f"another mlf ask is writing to {path}; wait for it, or name another --out file")


def _check_path(path: Path, force: bool) -> None:
    if path.exists() and not path.is_file():
        raise ConfigError(f"--out {path}: is not a regular file; name a file *.jsonl")
    if path.suffix.lower() not in (".jsonl", ".ndjson", ".json") and not force:
        raise ConfigError(
            f"--out {path}: the answers are JSON Lines; name a file *.jsonl, or give --force"
        )


def _parse(content: bytes, path: Path, force: bool) -> tuple[list[Record], int]:
    """Return the records, and the offset at which the next one is to be written."""
    records, lines = list[Record](), content.split(b"\n")
    for number, line in enumerate(lines, 1):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            if number == len(lines) and _LINE_START.startswith(line[: len(_LINE_START)]):
                return records, len(content) - len(line)  # A kill left half a line.
            record = None
        if is_answer(record):
            records.append(record)
        elif line.strip() and force:
            return [], 0
        elif line.strip():
            raise ConfigError(
                f"--out {path}: line {number} is not an answer of mlf ask; "
                "name another file, or give --force to replace this one"
            )
    return records, len(content)
