"""Writes an Annif project's suggestions for each document of a file, as {URI: score}.

    annif_suggest.py PROJECTS DATADIR PROJECT DOCUMENTS OUTPUT

It works as `annif eval --jobs` does, which keeps no suggestions. It needs Annif's environment.
"""

import json
import multiprocessing
import os
import sys
from pathlib import Path
from typing import Any

from annif.corpus import DocumentFileTSV
from annif.registry import AnnifRegistry


def suggest(documents: list[Any]) -> str:
    scores = project.suggest(documents).array
    lines = []
    for start, end in zip(scores.indptr, scores.indptr[1:], strict=False):
        pairs = zip(scores.indices[start:end], scores.data[start:end].tolist(), strict=True)
        lines.append(json.dumps({project.subjects[k].uri: score for k, score in pairs}) + "\n")
    return "".join(lines)


if __name__ == "__main__":
    projects, datadir, name, path, output = sys.argv[1:]
    project = AnnifRegistry(projects, datadir, init_projects=False).get_project(name)
    project.initialize(parallel=True)
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        batches = DocumentFileTSV(path, project.subjects).doc_batches
        Path(output).write_text("".join(pool.imap(suggest, batches)))
