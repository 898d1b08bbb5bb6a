"""Runs Annif's back ends on one corpus, each once, and joins them as its ensemble does."""

import random
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from benchmarking import annif_files, environments
from benchmarking.bench import Bench, Figures
from benchmarking.files import megabytes, read_records
from benchmarking.process import Command, Cost, MeasurementError, measure, total
from benchmarking.results import CORES
from benchmarking.scoring import TOP_K, Labels, ndcg, ranking_figures

# Annif's documentation gives MLLM from 100 to 10,000 documents.
_MLLM_DOCUMENTS = 3000
# The ensemble's weight is tuned on training documents that neither back end has seen.
_TUNING_DOCUMENTS, _TUNING_SHARE = 1000, 1 / 30
_MLLM_WEIGHTS = [n / 20 for n in range(21)]

# For each document, the scores of a back end's 100 best subjects.
Suggestions = list[dict[str, float]]


class BackEnd(NamedTuple):
    cost: Cost
    model_mb: float
    suggestions: Suggestions


class Annif:
    def __init__(self, bench: Bench, corpus: str) -> None:
        self._bench, self._corpus = bench, corpus
        self._folder = bench.scratch / f"annif-{corpus}"
        self._projects, self._datadir = self._folder / "projects.cfg", self._folder / "data"
        self._measured: dict[str, BackEnd] = {}

    def back_end(self, project: str) -> Figures:
        """The cost is that of loading the vocabulary, training and suggesting."""
        loading = self._loading
        documents = self._folder / ("few.tsv" if project == "mllm" else "train.tsv")
        training = self._annif("train", "--jobs", CORES, project, documents)
        suggesting, suggestions = self._suggest(project, "test.tsv")
        saved = (self._datadir / "projects" / project).iterdir()
        model_mb = megabytes(path for path in saved if "-train." not in path.name)
        self._measured[project] = BackEnd(total(training, suggesting), model_mb, suggestions)
        return {
            **total(loading, training, suggesting)._asdict(),
            **self._scored([_best(scores) for scores in suggestions]),
            "model_mb": model_mb,
            "stages": {"train": training.seconds, "suggest": suggesting.seconds},
        }

    def ensemble(self, omikuji: str) -> Figures:
        """The cost is the sum of its parts', and of their suggestions for tuning."""
        projects = omikuji, "mllm"
        if not set(projects) <= set(self._measured):
            raise MeasurementError(f"it needs annif-{omikuji} and annif-mllm in the same command")
        parts = [self._measured[project] for project in projects]
        costs, tuning = zip(*(self._suggest(p, "tuning.tsv") for p in projects), strict=True)
        weight = max(
            _MLLM_WEIGHTS, key=lambda w: ndcg(self._tuning_truth, averaged(*tuning, w), TOP_K)
        )
        return {
            **total(self._loading, *costs, *(part.cost for part in parts))._asdict(),
            **self._scored(averaged(parts[0].suggestions, parts[1].suggestions, weight)),
            "model_mb": sum(part.model_mb for part in parts),
            "mllm_weight": weight,
        }

    @cached_property
    def _loading(self) -> Cost:
        """Write the files, which is not counted, and load the vocabulary."""
        files, skos = self._bench.files(self._corpus), self._folder / "vocabulary.ttl"
        records = read_records(files.train)
        random.Random(0).shuffle(records)
        held_out = min(_TUNING_DOCUMENTS, round(_TUNING_SHARE * len(records)))
        tuning, train = records[:held_out], records[held_out:]
        self._tuning_truth = [record["labels"] for record in tuning]
        self._folder.mkdir(exist_ok=True)
        for name, documents in (
            ("train.tsv", train),
            ("few.tsv", train[:_MLLM_DOCUMENTS]),
            ("tuning.tsv", tuning),
            ("test.tsv", read_records(files.test)),
        ):
            annif_files.write_documents(self._folder / name, documents)
        annif_files.write_projects(self._projects, files.language)
        annif_files.write_skos(skos, self._bench.vocabulary(self._corpus), files.language)
        return self._annif("load-vocab", "labels", skos)

    @cached_property
    def _bin(self) -> Path:
        return environments.install(self._bench.peers, "annif")

    def command(self, *arguments: object) -> Command:
        where = f"ANNIF_PROJECTS={self._projects}", f"ANNIF_DATADIR={self._datadir}"
        return "env", *where, self._bin / "annif", *arguments

    def _annif(self, *arguments: object) -> Cost:
        return measure(self.command(*arguments), self._bench.limit)

    def _suggest(self, project: str, documents: str) -> tuple[Cost, Suggestions]:
        script = self._bin / "python", Path(__file__).with_name("annif_suggest.py")
        output = self._folder / "suggestions.jsonl"
        arguments = self._projects, self._datadir, project, self._folder / documents, output
        return measure([*script, *arguments], self._bench.limit), read_records(output)

    def _scored(self, ranked: Labels) -> Figures:
        return ranking_figures(self._bench.files(self._corpus).truth, ranked)


def averaged(omikuji: Suggestions, mllm: Suggestions, weight: float) -> Labels:
    """Rank by (1 − weight) × Omikuji's score + weight × MLLM's, where a missing score is 0."""
    return [
        _best({uri: (1 - weight) * a.get(uri, 0) + weight * b.get(uri, 0) for uri in a | b})
        for a, b in zip(omikuji, mllm, strict=True)
    ]


def _best(scores: dict[str, float]) -> list[str]:
    best = Counter(scores).most_common(TOP_K)
    return [annif_files.label_of(uri) for uri, score in best if score > 0]
