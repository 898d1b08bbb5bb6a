"""mlf and its peers side by side: accuracy, seconds and peak memory, each as a whole process.

    python scripts/benchmark.py DATA_FOLDER --parts accuracy finna --skip 'libmultilabel*'

Each measurement is saved in OUT/benchmark.json as it ends, in place of the same one from before.
OUT/benchmark.md is rebuilt from all that is saved. A measurement that fails stops no other.
It needs Linux, GNU time, and mlf's extras. Keep the machine idle meanwhile.
"""

import argparse
import compileall
import json
import sys
import tempfile
import traceback
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from benchmarking import environments
from benchmarking.bench import CHECKOUT, Bench
from benchmarking.parts import PARTS, Job
from benchmarking.results import Results, commit_of
from benchmarking.summary import write_summary


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("data", type=Path, help="a folder with a subfolder for each corpus")
    add("--out", type=Path, default=Path("results"))
    add("--peers", type=Path, default=Path(".venv-peers"), help="where their environments are kept")
    add("--baseline", type=Path, metavar="FOLDER", help="another built checkout of mlf, as a peer")
    add("--parts", nargs="*", choices=PARTS, default=list(PARTS), help="none: only the summary")
    patterns = {"nargs": "+", "metavar": "PATTERN"}
    add("--corpora", **patterns, default=["*"], help="only these corpora")
    add("--tools", **patterns, default=["*"], help="only these tools, such as 'mlf*'")
    add("--skip", **patterns, default=[], help="not these tools, or CORPUS/TOOL pairs")
    add("--seeds", type=int, nargs="+", metavar="N", help="only these seeds")
    add("--list", action="store_true", help="list the chosen measurements, and make none")
    add("--install", action="store_true", help="install the peers, and measure nothing")
    add("--same-run", action="store_true", help="join the last run, so that times are compared")
    add("--limit", type=float, metavar="SECONDS", help="give up on a process after this long")
    add("--sample", type=int, metavar="N", help="a trial on N documents, saved in OUT/sample")
    arguments = parser.parse_args()
    if arguments.baseline and not (arguments.baseline / "mlf/__main__.py").exists():
        parser.error(f"{arguments.baseline} is not a checkout of mlf")
    return arguments


def is_chosen(job: Job, arguments: argparse.Namespace) -> bool:
    def matches(name: str, patterns: Sequence[str]) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in patterns)

    return (
        matches(job.corpus, arguments.corpora)
        and matches(job.tool, arguments.tools)
        and job.seed in (arguments.seeds or [job.seed])
        and not matches(job.tool, arguments.skip)
        and not matches(f"{job.corpus}/{job.tool}", arguments.skip)
    )


def measure_all(jobs: Sequence[Job], arguments: argparse.Namespace) -> list[str]:
    """Return the names of the jobs that failed."""
    out = arguments.out / "sample" if arguments.sample else arguments.out
    out.mkdir(parents=True, exist_ok=True)
    results, failed = Results(out / "benchmark.json", same_run=arguments.same_run), []
    for job in jobs:
        commit = commit_of(arguments.baseline if job.tool == "baseline" else CHECKOUT)
        try:
            results.add(job.corpus, job.tool, job.seed, {"commit": commit, **job.measure()})
            print(json.dumps(results.rows[-1]), file=sys.stderr, flush=True)
        except Exception:
            traceback.print_exc(limit=-1)
            failed.append(f"{job.corpus}/{job.tool}")
    print(write_summary(results, out))
    return failed


def main() -> None:
    arguments = parse_arguments()
    if arguments.install:
        for name in environments.REQUIREMENTS:
            environments.install(arguments.peers, name)
        return
    for checkout in filter(None, (CHECKOUT, arguments.baseline)):
        compileall.compile_dir(checkout / "mlf", quiet=1)  # as pip has done for the peers
    options = {key: vars(arguments)[key] for key in ("peers", "baseline", "sample", "limit")}
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.data, Path(scratch), **options)
        jobs = [j for p in arguments.parts for j in PARTS[p](bench) if is_chosen(j, arguments)]
        if arguments.parts and not jobs:
            sys.exit("these parts have no measurement of such a corpus and tool")
        if arguments.list:
            print(*dict.fromkeys(f"{job.corpus}/{job.tool}" for job in jobs), sep="\n")
        elif failed := measure_all(jobs, arguments):
            sys.exit(f"not measured: {', '.join(dict.fromkeys(failed))}")


if __name__ == "__main__":
    main()
