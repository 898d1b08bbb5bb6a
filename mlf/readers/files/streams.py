"""One input file: unpacked as it is read, held to the limits, and decoded."""

import bz2
import codecs
import gzip
import io
import lzma
import select
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Protocol

from mlf.errors import DataError
from mlf.readers.options import ReadOptions

MB = 1_000_000
_CHUNK = 1 << 16
_IN_EMPTY_ROWS = b" \t\r\n,;\0"
_LONG_RUN = 1000
_PIPE_PATIENCE_SECONDS = 0.05
_GATHERING_SECONDS = 0.01
_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[Any], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d%s" % (level, block) for level in range(1, 10) for block in (b"1AY", b"\x17r")): (
        bz2.open
    ),
    (b"\xfd7zXZ\x00",): lzma.open,
}


@dataclass
class Budget:
    """What one named source may still unpack to, all its members and layers together."""

    options: ReadOptions
    spent: int = 0

    def check(self, name: str, more: int = 0) -> None:
        if self.spent + more > self.options.max_unpacked_mb * MB:
            raise DataError(
                f"{name}: unpacks to more than {self.options.max_unpacked_mb:g} MB; "
                "if that is right, raise --max-unpacked-mb"
            )


class Siblings(Protocol):
    """The files beside one, in its folder or archive."""

    @property
    def members(self) -> list[str]: ...

    def open(self, member: str) -> AbstractContextManager["File"]: ...


class File:
    """A stream of bytes that is read once. `head` is its start, for telling the format.

    `live` marks a pipe whose documents are wanted as they arrive. `packed` counts the bytes
    against the budget. `folder` and `member` say where to look for the files beside this one.
    """

    def __init__(
        self,
        name: str,
        stream: Any,
        budget: Budget,
        *,
        folder: Siblings | None = None,
        member: str = "",
        packed: bool = False,
        live: bool = False,
    ) -> None:
        self.name = name
        self.folder = folder
        self.member = member
        self.live = live
        self.budget = budget
        self.packed = packed
        # The user's or the format's own; None is UTF-8.
        self.encoding = budget.options.encoding
        # Set for an xlsx file, which is read by seeking.
        self.workbook: io.BufferedIOBase | None = None
        # Called when a live pipe runs dry, before the wait for more.
        self.on_idle: Callable[[], None] | None = None
        self._gathering_until = 0.0
        self._line_bytes = 0
        self._ahead: deque[bytes] = deque()
        self._stream = stream
        self.head = self._read_head()
        for _ in range(budget.options.max_nesting):
            unpack = [use for magic, use in _DECOMPRESSORS.items() if self.head.startswith(magic)]
            if not unpack:
                return
            self._stream = unpack[0](_Replay(self.head, self._stream.read1))
            self.packed = True
            self.live = False
            self.head = self._read_head()
        raise too_deep(name, budget.options)

    @property
    def suffix(self) -> str:
        return PurePosixPath(plain_name(self.name)).suffix.lower()

    @property
    def is_longer_than_head(self) -> bool:
        return len(self.head) >= _CHUNK

    def preview(self) -> str:
        """Return the head as text, for a look only: what cannot be decoded is replaced."""
        return self.head.decode(self.encoding or "utf-8", "replace").lstrip("\ufeff")

    def lines(self) -> Iterator[str]:
        """Yield the lines, each with its line break as a newline."""
        encoding = codecs.lookup(self.encoding or "utf-8").name
        stream = io.BufferedReader(_Replay(self._measured(self.head), self._read_lines), _CHUNK)
        try:
            yield from io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding)
        except UnicodeError:
            raise DataError(
                f"{self.name}: is not {encoding.upper()} text; name its encoding with --encoding, "
                "such as cp1252, utf-16 or shift_jis"
            ) from None

    def text(self) -> str:
        """Return the whole of a file that holds one document."""
        limit = self.budget.options.max_document_mb * MB
        text = io.StringIO()
        for line in self.lines():
            text.write(line)
            if text.tell() > limit:
                raise too_large(self.name, self.budget.options)
        return text.getvalue()

    def in_memory(self) -> io.BytesIO:
        """Return the bytes for a reader that has to seek."""
        content = io.BytesIO()
        content.write(self.head)
        while chunk := self._read(_CHUNK):
            content.write(chunk)
        content.seek(0)
        return content

    def for_seeking(self) -> Any:
        """Return the file itself if it lies unpacked on disk, and otherwise its bytes."""
        return self._stream if not self.packed and self._stream.seekable() else self.in_memory()

    def _read_head(self) -> bytes:
        head = b""
        while len(head) < _CHUNK:
            if self.live and b"\n" in head.lstrip() and not self._has_more():
                break
            if not (chunk := self._read(_CHUNK)):
                break
            head += chunk
        return head

    def _has_more(self, seconds: float = _PIPE_PATIENCE_SECONDS) -> bool:
        try:
            return bool(select.select([self._stream], [], [], seconds)[0])
        except (OSError, ValueError):
            return False

    def _read(self, size: int) -> bytes:
        if self._ahead:
            return zlib.decompress(self._ahead.popleft())
        chunk = more = self._read_counted(size)
        # Unpack a run of empty lines ahead of the reader, which would take minutes over it.
        while self.packed and len(more) > _LONG_RUN and not more.translate(None, _IN_EMPTY_ROWS):
            more = self._read_counted(size)
            self._ahead.append(zlib.compress(more, 1))
        return chunk

    def _read_counted(self, size: int) -> bytes:
        try:
            chunk = self._stream.read1(size)
        except DataError:
            raise
        except damage() as error:
            raise unreadable(self.name, error) from None
        if self.packed:
            self.budget.spent += len(chunk)
            self.budget.check(self.name)
        return chunk

    def _read_lines(self, size: int) -> bytes:
        patience = max(0, self._gathering_until - time.monotonic())
        if not (self.live and self.on_idle) or self._has_more(patience):
            return self._measured(self._read(size))
        self.on_idle()
        chunk = self._read(size)
        # A fast writer also lags now and then, which should not end every batch.
        self._gathering_until = time.monotonic() + _GATHERING_SECONDS
        return self._measured(chunk)

    def _measured(self, chunk: bytes) -> bytes:
        """Refuse an endless line before it fills the memory."""
        breaks = [at for at in (chunk.find(b"\n"), chunk.find(b"\r")) if at >= 0]
        self._line_bytes += min(breaks, default=len(chunk))
        if self._line_bytes > self.budget.options.max_document_mb * MB:
            raise too_large(self.name, self.budget.options)
        if breaks:
            self._line_bytes = len(chunk) - 1 - max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        return chunk


class _Replay(io.RawIOBase):
    """The bytes already taken from a stream, then the rest of it."""

    def __init__(self, head: bytes, read: Callable[[int], bytes]) -> None:
        self._head = io.BytesIO(head)
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (chunk := self._head.read(len(buffer))):
            self._head = io.BytesIO(self._read(len(buffer)))  # It may give more than was asked.
            chunk = self._head.read(len(buffer))
        buffer[: len(chunk)] = chunk
        return len(chunk)


def plain_name(name: str) -> str:
    """Return a file's name without its folders and its ending for compression."""
    path = PurePosixPath(name)
    return path.stem if path.suffix.lower() in (".gz", ".bz2", ".xz") else path.name


def damage() -> tuple[type[Exception], ...]:
    """Return what the standard library raises on a broken file or archive."""
    import tarfile
    import zipfile

    # zipfile raises RuntimeError for a password or an unknown compression method.
    of_archives = (tarfile.TarError, zipfile.BadZipFile, RuntimeError, ValueError)
    return (OSError, EOFError, zlib.error, lzma.LZMAError, *of_archives)


def unreadable(name: str, error: Exception) -> DataError:
    if isinstance(error, OSError) and error.strerror:
        return DataError(f"{name}: {error.strerror.lower()}")
    return DataError(f"{name}: is damaged or cut short ({' '.join(str(error).split())})")


def too_large(origin: str, options: ReadOptions) -> DataError:
    return DataError(
        f"{origin}: a document or line is larger than {options.max_document_mb:g} MB; "
        "if that is right, raise --max-document-mb"
    )


def too_deep(origin: str, options: ReadOptions) -> DataError:
    return DataError(
        f"{origin}: is nested more than {options.max_nesting} deep; "
        "if that is right, raise --max-nesting"
    )
