import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mlf.errors import MlfError
from mlf.io.writers.atomic import replacing_file
from mlf.permissions import Restriction, allowed_mode
from tests.processes import Forked


@pytest.fixture
def path(tmp_path):
    (tmp_path / "labels.csv").write_text("old")
    return tmp_path / "labels.csv"


def write(path, text, meanwhile=lambda: None):
    with replacing_file(Path(path)) as file:
        file.write(text)
        file.flush()
        meanwhile()


def contents(folder):
    return [file.read_text(encoding="utf-8") for file in folder.iterdir()]


def test_the_file_changes_only_at_the_end_and_keeps_its_link_and_permissions(path):
    path.chmod(0o640)
    (link := path.with_name("link")).symlink_to(path)
    seen = []
    write(link, "日本語\r\n", lambda: seen.append(path.read_text()))
    assert (seen, path.read_bytes()) == (["old"], "日本語\r\n".encode())
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.fixture
def other_group(path):
    """Give the file a group that new files do not get."""
    groups = {*os.getgroups(), *([12345] if os.geteuid() == 0 else [])} - {path.stat().st_gid}
    if not groups:
        pytest.skip("the user is in only one group")
    os.chown(path, -1, min(groups))
    path.chmod(0o640)
    return min(groups)


def test_the_file_keeps_its_group(path, other_group):
    write(path, "new")
    assert (path.stat().st_gid, path.stat().st_mode & 0o777) == (other_group, 0o640)


@pytest.mark.parametrize(("before", "after"), [(0o640, 0o600), (0o664, 0o644)])
def test_a_group_that_cannot_be_kept_passes_no_rights_on(
    path, other_group, monkeypatch, before, after
):
    def refuse(*_):
        raise PermissionError

    path.chmod(before)
    monkeypatch.setattr(os, "chown", refuse)
    write(path, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", after)


def test_the_kept_group_has_access_only_if_it_may_read_the_inputs(path, other_group):
    assert allowed_mode(path, frozenset([Restriction(other_group)])) == 0o770
    assert allowed_mode(path, frozenset([Restriction(os.getegid())])) == 0o700


def test_a_callers_error_stays_its_own_and_changes_nothing(path):
    with pytest.raises(FileNotFoundError):
        write(path, "new", path.with_name("input").read_text)
    assert contents(path.parent) == ["old"]


def test_a_full_disk_is_named_and_changes_nothing(path):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        with pytest.raises(MlfError) as error:
            write(path, "new" * 100)
        return str(error.value)

    with Forked(fill) as child:
        assert child.result() == f"cannot write {path}: File too large"
    assert contents(path.parent) == ["old"]


def test_a_killed_writers_part_is_cleared_and_a_live_ones_is_not(path):
    with Forked(write, path, "torn", lambda: os.kill(os.getpid(), signal.SIGKILL)) as child:
        child.result()
    assert sorted(contents(path.parent)) == ["old", "torn"]
    write(path, "outer", lambda: write(path, "inner"))
    assert contents(path.parent) == ["outer"]


def test_a_pipe_is_written_through(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as reader:
        received = reader.submit(pipe.read_text)
        write(pipe, "new")
        assert received.result() == "new"
    assert pipe.is_fifo()


def test_folders_are_made_but_never_replaced(path):
    write(deep := path.parent / "a" / "b" / ("長" * 80), "new")
    assert deep.read_text() == "new"
    for wrong in (deep.parent, path / "inside"):
        with pytest.raises(MlfError, match="cannot write"):
            write(wrong, "new")
