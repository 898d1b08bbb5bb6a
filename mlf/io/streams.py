"""One input file: decompressed as it is read, checked against the limits, and decoded."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import select
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any, Protocol

from mlf.errors import DataError, MlfError
from mlf.io.options import ReadOptions

MB = 1_000_000
_CHUNK = 1 << 16
# A record is limited in lines too, since very short ones take long to reach a limit in bytes.
_LINES_PER_MB, _MIN_LINE_LIMIT = 12_500, 100_000
# Ordinary text packs three to ten times.
_SUSPECT_RATIO = 30
_READ_AHEAD_TIME_RATIO = 3
_MAX_BYTES_AHEAD = 100 * MB
_PIPE_WAIT_SECONDS = 0.05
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
        self.options = budget.options
        self.packed = packed
        # From --encoding, or set by the format's reader. None is UTF-8.
        self.encoding = budget.options.encoding
        # Set for an xlsx file, which is read by seeking.
        self.workbook: io.BufferedIOBase | None = None
        # Called when a live pipe runs dry, before the wait for more.
        self.on_idle: Callable[[], None] | None = None
        self._gathering_until = 0.0
        self._line_bytes = 0
        # Chunks that were read ahead, compressed again, and the time of the reader's last call.
        self._ahead: deque[bytes] = deque()
        self._bytes_ahead = 0
        self._read_at = time.thread_time()
        self._source: _Replay | None = None
        self._unpacked = 0
        self._stream = stream
        self.head = self._read_head()
        for _ in range(budget.options.max_nesting):
            unpack = [use for magic, use in _DECOMPRESSORS.items() if self.head.startswith(magic)]
            if not unpack:
                return
            packed_bytes = _Replay(self.head, self._stream.read1)
            self._source = self._source or packed_bytes
            self._stream = unpack[0](packed_bytes)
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
        with self._decoded() as text:
            yield from text

    def text(self) -> str:
        """Return the whole of a file that holds one document."""
        limit = int(self.options.max_document_mb * MB)
        with self._decoded() as stream:
            parts = iter(partial(stream.read, _CHUNK), "")
            text = "".join(islice(parts, limit // _CHUNK + 1))
        if len(text) > limit:
            raise too_large(self.name, self.options)
        return text

    def check_record(self, start: int, end: int, size: int) -> None:
        """Check the size of an unfinished record that spans the lines `start` to `end`."""
        if size > _CHUNK:
            options, self._read_at = self.options, math.inf  # No need to read ahead.
            if size > options.max_document_mb * MB:
                raise too_large(f"{self.name}:{start}", options)
            if (
                end - start > _LINES_PER_MB * options.max_document_mb
                and end - start > _MIN_LINE_LIMIT
            ):
                raise DataError(
                    f"{self.name}:{start}: the document that starts here has not ended after "
                    f"{end - start - 1:,} lines; look for a quote or bracket that is not closed "
                    "or, if it really is that long, raise --max-document-mb"
                )

    def chunks(self) -> Iterator[bytes]:
        yield self.head
        while chunk := self._read(_CHUNK):
            yield chunk

    def in_memory(self) -> io.BytesIO:
        """Return the bytes for a reader that has to seek."""
        content = io.BytesIO()
        content.writelines(self.chunks())
        content.seek(0)
        return content

    def for_seeking(self) -> Any:
        """Return the file itself if it lies unpacked on disk, and otherwise its bytes."""
        return self._stream if not self.packed and self._stream.seekable() else self.in_memory()

    @contextmanager
    def _decoded(self) -> Iterator[io.TextIOWrapper]:
        encoding = codecs.lookup(self.encoding or "utf-8").name
        stream = io.BufferedReader(_Replay(self._measured(self.head), self._read_lines), _CHUNK)
        try:
            yield io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding)
        except UnicodeError:
            raise DataError(
                f"{self.name}: is not {encoding.upper()} text; name its encoding with --encoding, "
                "such as cp1252, utf-16 or shift_jis"
            ) from None

    def _read_head(self) -> bytes:
        head = b""
        while len(head) < _CHUNK:
            if self.live and b"\n" in head.lstrip() and not self._has_more():
                break
            if not (chunk := self._read(_CHUNK)):
                break
            head += chunk
        return head

    def _has_more(self, seconds: float = _PIPE_WAIT_SECONDS) -> bool:
        try:
            return bool(select.select([self._stream], [], [], seconds)[0])
        except (OSError, ValueError):
            return False

    def _read(self, size: int) -> bytes:
        """Read a chunk. A very highly compressed file is also read ahead, to reach its limit soon.

        Reading ahead takes time in proportion to the reader's, which may meet another limit first.
        """
        if self._source and self._unpacked > _SUSPECT_RATIO * self._source.taken:
            now = time.thread_time()
            until = now + _READ_AHEAD_TIME_RATIO * (now - self._read_at)
            while time.thread_time() < until and self._bytes_ahead < _MAX_BYTES_AHEAD:
                if not (more := self._read_counted(_CHUNK)):
                    break
                self._ahead.append(zlib.compress(more, 1))
                self._bytes_ahead += len(self._ahead[-1])
        if self._ahead:
            self._bytes_ahead -= len(self._ahead[0])
        chunk = zlib.decompress(self._ahead.popleft()) if self._ahead else self._read_counted(size)
        self._read_at = time.thread_time() if self._source else 0
        return chunk

    def _read_counted(self, size: int) -> bytes:
        with read_errors(self.name):
            chunk = self._stream.read1(size)
        if self.packed:
            self._unpacked += len(chunk)
            self.budget.spent += len(chunk)
            self.budget.check(self.name)
        return chunk

    def _read_lines(self, size: int) -> bytes:
        timeout = max(0, self._gathering_until - time.monotonic())
        if not (self.live and self.on_idle) or self._has_more(timeout):
            return self._measured(self._read(size))
        self.on_idle()
        chunk = self._read(size)
        # Wait briefly next time, so that a short pause of a fast writer does not end a batch.
        self._gathering_until = time.monotonic() + _GATHERING_SECONDS
        return self._measured(chunk)

    def _measured(self, chunk: bytes) -> bytes:
        """Refuse an endless line before it fills the memory."""
        breaks = [at for at in (chunk.find(b"\n"), chunk.find(b"\r")) if at >= 0]
        self._line_bytes += min(breaks, default=len(chunk))
        if self._line_bytes > self.options.max_document_mb * MB:
            raise too_large(self.name, self.options)
        if breaks:
            self._line_bytes = len(chunk) - 1 - max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        return chunk


class _Replay(io.RawIOBase):
    """The bytes already taken from a stream, then the rest of it."""

    def __init__(self, head: bytes, read: Callable[[int], bytes]) -> None:
        self._head = io.BytesIO(head)
        self._read = read
        self.taken = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (chunk := self._head.read(len(buffer))):
            self._head = io.BytesIO(self._read(len(buffer)))  # It may give more than was asked.
            chunk = self._head.read(len(buffer))
        buffer[: len(chunk)] = chunk
        self.taken += len(chunk)
        return len(chunk)


@contextmanager
def open_file(path: str, options: ReadOptions) -> Iterator[File]:
    """Open a file that an option names."""
    with read_errors(path, OSError), Path(path).open("rb") as stream:
        yield File(path, stream, Budget(options))


@contextmanager
def read_errors(name: str, *kinds: type[Exception]) -> Iterator[None]:
    """Turn a library's errors into ours. By default, those of a broken file or archive."""
    try:
        yield
    except MlfError:
        raise
    except Exception as error:
        if not isinstance(error, kinds or _damage_errors()):
            raise
        raise unreadable(name, error) from None


def plain_name(name: str) -> str:
    """Return a file's name without its folders and its ending for compression."""
    path = PurePosixPath(name)
    return path.stem if path.suffix.lower() in (".gz", ".bz2", ".xz") else path.name


def _damage_errors() -> tuple[type[Exception], ...]:
    """Return what the standard library raises on a broken file or archive."""
    import tarfile
    import zipfile

    # zipfile raises RuntimeError for a password or an unknown compression method.
    of_archives = (tarfile.TarError, zipfile.BadZipFile, RuntimeError, ValueError)
    return (OSError, EOFError, zlib.error, lzma.LZMAError, *of_archives)


def unreadable(name: str, error: Exception) -> DataError:
    if isinstance(error, OSError) and error.strerror:
        return DataError(f"{name}: {error.strerror.lower()}")
    return DataError(
        f"{name}: is damaged or cut short ({' '.join(str(error).split())}); get a new copy of the "
        "file"
    )


def too_large(origin: str, options: ReadOptions) -> DataError:
    return DataError(
        f"{origin}: a document or line is larger than {options.max_document_mb:g} MB; "
        "if that is right, raise --max-document-mb"
    )


def too_deep(origin: str, options: ReadOptions) -> DataError:
    return DataError(
        f"{origin}: is nested more than {options.max_nesting} levels deep; if that is right, raise "
        "--max-nesting"
    )
