"""`mlf.drift`."""

from typing import Any

from mlf.api import Data, PathName, as_run
from mlf.errors import ConfigError
from mlf.evaluation.run import Run
from mlf.model.reading import documents_for
from mlf.monitoring.drift import measure_drift
from mlf.report.monitoring import drift_as_json, drift_tables
from mlf.report.result import Result


def drift(run: Run | PathName, data: Data, **reading: Any) -> Result:
    """Say whether new documents look like the training ones: a row for each sign of change."""
    saved = as_run(run, with_held_out=True)
    model = saved.model
    if not model.trained_labels:
        raise ConfigError(
            "the run was trained on no tagged document, so there is nothing to compare"
        )
    found = measure_drift(saved, documents_for(model, data, reading))
    details = drift_as_json(found)
    rows = [[name, *sign.values()] for name, sign in details["signs"].items()]
    header = "sign", "change", "limit", "alarm"
    return Result(header, rows, details, drift_tables(found, model.names))
