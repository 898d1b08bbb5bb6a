"""The errors that a user can act on. Each message is one line that names the cause."""

from collections.abc import Iterable


class MlfError(Exception):
    """Base of every error that mlf raises on purpose."""

    exit_status = 1


class ConfigError(MlfError, ValueError):
    """A wrong call, option or config."""

    exit_status = 2


class DataError(MlfError, ValueError):
    """Input that cannot be read or learnt from."""


class RunError(MlfError):
    """A run folder that is missing, damaged, too new or in use."""


class BelowBarError(MlfError):
    """A check that a flag asked for has failed, such as `--fail-under` or `--unless-worse`."""

    exit_status = 3


class MissingExtraError(MlfError):
    """An optional dependency that is not installed."""

    def __init__(self, needed_by: str, extra: str) -> None:
        super().__init__(needed_by, extra)

    def __str__(self) -> str:
        needed_by, extra = self.args
        return (
            f"{needed_by} needs the {extra} extra (optional packages); in mlf's source folder, run "
            f"pip install '.[{extra}]'"
        )


def suggestion(given: str, known: Iterable[str]) -> str:
    """Return "; did you mean 'x'?" for the known name nearest to `given`, or nothing."""
    import difflib

    by_folded = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(given.casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
