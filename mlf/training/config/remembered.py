"""The options for reading that a run passes on to the next training into it."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from mlf.errors import ConfigError, DataError
from mlf.io import ReadOptions
from mlf.training.config.config import Config
from mlf.training.config.files import read_settings

log = logging.getLogger(__name__)

# The wrong encoding misreads in silence, and the others choose what is learnt and scored.
_NOT_REMEMBERED = {"encoding", "min_label_count", "test_size", "split_column", "split_by"}


@contextmanager
def remembering(config: Config, given: Collection[str], version: Path | None) -> Iterator[Config]:
    """Add the reading options of a run's `version`, for the keys that are not `given`.

    An error about the files then says which options were added.
    """
    defaults = old = vars(ReadOptions())
    if version:
        with suppress(ConfigError):  # The retraining check reports a damaged version.
            old = vars(Config.from_settings(read_settings(version / "config.yaml")).read_options)
    new = vars(config.read_options)
    added = {
        key: value
        for key, value in old.items()
        if key not in _NOT_REMEMBERED and key not in given and value != defaults[key] == new[key]
    }
    listed = ", ".join(f"--{key.replace('_', '-')}" for key in added)
    if added:
        log.info("Reusing the reading options of the previous training: %s", listed)
    try:
        yield replace(config, read_options=replace(config.read_options, **added))
    except (ConfigError, DataError) as error:
        if not added:
            raise
        hint = f"reused from the previous training: {listed}; give --forget-reading to drop them"
        raise type(error)(f"{error} ({hint})") from None
