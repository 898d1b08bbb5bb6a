"""The source of a `Model`'s promises. It reads the run's held-out scores on first use."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from mlf.arrays import Target
from mlf.errors import RunError
from mlf.model.promise import Promise

if TYPE_CHECKING:
    from mlf.training.run import Run
    from mlf.workflows.promises.promises import Promises

log = logging.getLogger(__name__)


@dataclass
class Promiser:
    # The run, or the folder of the model's version, which may no longer be the current one.
    run: "Run | Path"
    _by_target: dict[Target | None, "Promises"] = field(default_factory=dict)

    def __call__(self, precision: float, target: Target | None, each_label: bool) -> Promise:
        from mlf.training.run import read_run_folder
        from mlf.workflows.promises.promises import Promises, shortfall

        if isinstance(self.run, Path):
            if not self.run.is_dir():
                raise RunError(
                    f"{self.run}, which this model was loaded from, no longer exists; "
                    "load the model again with mlf.load"
                )
            self.run = read_run_folder(self.run, with_held_out=True)
        if target not in self._by_target:
            self._by_target[target] = Promises(self.run, target)
        promise = self._by_target[target].at(precision, each_label=each_label)
        if warning := shortfall(promise, len(self.run.pipeline.trained_labels)):
            log.warning("%s", warning)
        return promise
