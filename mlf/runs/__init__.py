"""Run folders that are replaced atomically, and files that appear whole or not at all."""

from mlf.runs.layout import atomic_file
from mlf.runs.reader import newest_run, read_run
from mlf.runs.writer import RunWriter

__all__ = ["RunWriter", "atomic_file", "newest_run", "read_run"]
