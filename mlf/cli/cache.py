"""`mlf cache`."""

import click

from mlf.cli import flags
from mlf.cli.output import print_result
from mlf.io.writers.tables import Table
from mlf.parallel import Cache


@click.command()
@click.argument(
    "action", type=click.Choice(["show", "clear"], case_sensitive=False), default="show"
)
@flags.format_flag
@flags.quiet_flag
def cache(action: str, format: str) -> None:
    """Show or clear the cache, where mlf keeps features and fitted models for reuse.

    MLF_CACHE_DIR sets the cache's folder, and MLF_CACHE_LIMIT_GB its size. Clearing it is safe
    while jobs are running, and deletes only files that mlf wrote.
    """
    stored = Cache()
    entries = stored.clear() if action == "clear" else stored.entries()
    size = sum(entry.size for entry in entries)
    table = Table(
        ["Folder", "Entries", "Size (MB)", "Limit (MB)"],
        [[str(stored.folder), len(entries), size / 1e6, round(stored.limit / 1e6)]],
        title="Deleted from the cache" if action == "clear" else "In the cache",
    )
    as_json = {
        "folder": str(stored.folder),
        "entries": len(entries),
        "bytes": size,
        "limit_bytes": stored.limit,
    }
    print_result(format, as_json, table)
