"""The one rule for writing a file that the user names.

An existing file is replaced only if it is mlf's own output of the same kind, unchanged since it was
written. To know that, mlf keeps a checksum of each output in the user's state folder. Where it has
none (an older release, another account, a new container), the file's content has to show it.
"""

import csv
import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from mlf.errors import ConfigError
from mlf.io.writers.atomic import is_stream, replacing_file
from mlf.model.runs.layout import refuse_part_of_run
from mlf.permissions import Restrictions, allowed_mode

# Earlier checksums of one path that stay valid, for jobs that are killed or run at the same time.
_CHECKSUMS_KEPT = 20
# What reading a file or a record of unknown content may raise.
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, csv.Error)


@dataclass(frozen=True)
class OutputFile:
    """Make it before the work starts: it raises at once if `path` may not be replaced."""

    path: Path
    # What it holds, in words for a message, such as "predictions".
    kind: str
    restrictions: Restrictions = frozenset()
    force: bool = False
    # Tells from its content alone whether a file is unedited output of this kind.
    recognise: Callable[[Path], bool] | None = None

    def __post_init__(self) -> None:
        refuse_part_of_run(self.path)
        self._check()

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """The file appears whole or not at all."""
        mode = allowed_mode(self.path, self.restrictions)
        with replacing_file(self.path, mode, before_replacing=self._check_and_record) as file:
            yield file

    def _check(self) -> None:
        if self.force or is_stream(self.path) or not self.path.is_file():
            return
        if self.path.stat().st_size and (reason := self._reason_to_keep()):
            raise ConfigError(
                f"{self.path} {reason}; name another file, or replace it with --force"
            )

    def _reason_to_keep(self) -> str | None:
        record = _read_record(self.path)
        # If another account has replaced the file since, this account's record is out of date.
        if record.get("owner") == self.path.stat().st_uid:
            kind = record["kinds"].get(_checksum(self.path))
            if kind is None:
                return "has been changed since mlf wrote it"
            return (
                None
                if kind == self.kind
                else f"holds {kind} from another mlf command, not {self.kind}"
            )
        with suppress(*_UNREADABLE):
            if self.recognise and self.recognise(self.path):
                return None
        return f"already exists, and is not unedited {self.kind} output of mlf"

    def _check_and_record(self, written: Path) -> None:
        self._check()  # Someone may have saved the file while the command ran.
        with suppress(*_UNREADABLE):  # Without a record, the next call relies on `recognise`.
            _write_record(self.path, written, self.kind)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _record_path(output: Path) -> Path:
    import platformdirs

    name = hashlib.sha256(os.fsencode(output.resolve())).hexdigest()
    folder = platformdirs.user_state_path("mlf", appauthor=False)
    if not folder.is_absolute():
        raise FileNotFoundError("the user has no home folder")
    return folder / "outputs" / name[:2] / f"{name[2:]}.json"


def _read_record(output: Path) -> dict[str, Any]:
    with suppress(*_UNREADABLE):
        return dict(json.loads(_record_path(output).read_bytes()))
    return {}


def _write_record(output: Path, written: Path, kind: str) -> None:
    import filelock

    path = _record_path(output)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with filelock.FileLock(path.parent / "lock", mode=0o600):
        earlier = _read_record(output).get("kinds", {}).items() if output.exists() else ()
        kinds = dict([*list(earlier)[-_CHECKSUMS_KEPT:], (_checksum(written), kind)])
        record = {"path": str(output.resolve()), "owner": written.stat().st_uid, "kinds": kinds}
        with replacing_file(path, 0o600) as file:
            json.dump(record, file)
        # Each call tidies one of the 256 folders, so the records of deleted files do not pile up.
        for other in set(path.parent.glob("*.json")) - {path}:
            if not Path(json.loads(other.read_bytes())["path"]).exists():
                other.unlink()
