"""The run's newest whole model, which retraining may replace at any time."""

import logging
import threading
from pathlib import Path

from mlf.arrays import Target
from mlf.errors import MlfError
from mlf.evaluation.run import Run, read_run_folder
from mlf.monitoring.promises import Promises
from mlf.runs import read_run
from mlf.runs.layout import read_pointer

log = logging.getLogger(__name__)


class Served:
    """One version of the run. A request keeps to the one that it started with."""

    def __init__(self, folder: Path) -> None:
        self.version = folder.name
        self.run: Run = read_run_folder(folder, with_held_out=True)
        self.model = self.run.model
        self._promises: dict[Target | None, Promises] = {}
        if self.model.space.content != "numeric features" and not self.model.outside_names:
            self.model.predict(["a first text"])  # An encoder that cannot load must fail here.

    def promises(self, target: Target | None) -> Promises:
        if target not in self._promises:
            self._promises[target] = Promises(self.run, target)
        return self._promises[target]


class Current:
    def __init__(self, path: Path) -> None:
        self._path, self._loading = path, threading.Lock()
        self._served = read_run(path, Served)
        self._tried = self._served.version
        # Why the run on disk is not the one that is served.
        self.problem: str | None = None

    def get(self) -> Served:
        """While one request loads a new version, the others are answered by the old."""
        if self._loading.acquire(blocking=False):
            try:
                self._refresh()
            finally:
                self._loading.release()
        return self._served

    def _refresh(self) -> None:
        try:
            version = read_pointer(self._path).current
            if version == self._served.version:
                self._tried, self.problem = version, None
            if version == self._tried:
                return
            self._tried = version
            self._served, self.problem = read_run(self._path, Served), None
            log.info("Serving %s", self._served.version)
        except MlfError as error:
            if self.problem != str(error):
                log.warning("%s; still serving %s", error, self._served.version)
            self.problem = str(error)
