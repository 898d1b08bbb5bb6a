"""The saved measurements. Each belongs to a run: one sitting at one machine."""

import json
import os
import platform
import subprocess
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any

CORES = len(os.sched_getaffinity(0))

Row = dict[str, Any]
# By corpus and tool.
Means = dict[tuple[str, str], Row]


class Results:
    """Rows that are added form a new run, or with `same_run` join the last one."""

    def __init__(self, path: Path, *, same_run: bool = False) -> None:
        self._path = path
        self.rows: list[Row] = json.loads(path.read_bytes())["rows"] if path.exists() else []
        last = max((row["run"] for row in self.rows), default=0)
        self._run = last if same_run and last else last + 1

    def add(self, corpus: str, tool: str, seed: int, figures: Row) -> None:
        """Save a row at once. It replaces its own seed's, and any seed's of an earlier run."""
        self.rows = [
            row
            for row in self.rows
            if (row["corpus"], row["tool"]) != (corpus, tool)
            or (row["run"] == self._run and row["seed"] != seed)
        ]
        row = {"corpus": corpus, "tool": tool, "seed": seed, "run": self._run}
        row |= {"date": f"{datetime.now(UTC):%Y-%m-%d}", "machine": _machine()}
        self.rows.append(
            row | {k: round(v, 5) if type(v) is float else v for k, v in figures.items()}
        )
        draft = self._path.with_suffix(".tmp")
        draft.write_text(json.dumps({"rows": self.rows}, indent=1) + "\n")
        draft.replace(self._path)

    def means(self) -> Means:
        """Average the figures over the seeds, and count those."""
        groups = defaultdict(list)
        for row in self.rows:
            groups[row["corpus"], row["tool"]].append(row)
        return {
            key: own[0]
            | {
                k: fmean(row[k] for row in own)
                for k, v in own[0].items()
                if type(v) in (int, float)
            }
            | {"run": own[0]["run"], "seeds": len(own)}
            for key, own in groups.items()
        }


def commit_of(checkout: Path) -> str:
    """It ends in + where mlf's code differs from the commit."""

    def git(*arguments: str) -> str:
        command = "git", "-C", checkout, *arguments
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()

    changed = git("status", "--porcelain", "mlf")
    return (git("rev-parse", "--short", "HEAD") or "unknown") + "+" * bool(changed)


def _machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.machine()
    return f"{CORES} cores of an {processor}, Python {platform.python_version()}"
