"""`mlf features`."""

import json
import logging
from pathlib import Path
from typing import Any

import click
from scipy.sparse import save_npz

from mlf.cli import flags
from mlf.cli.inputs import input_restrictions, refuse_to_replace
from mlf.cli.output_file import OutputFile
from mlf.features.options import FeatureOptions
from mlf.features.registry import VECTORIZERS
from mlf.io import ReadOptions
from mlf.io.vocabulary.options import LabelOptions
from mlf.training.config.config import RunOptions
from mlf.training.config.files import load_config, parse_assignments
from mlf.workflows.features import SPLITS, export_features

log = logging.getLogger(__name__)

_ENDINGS = {"npz": ("-features.npz", "-labels.npz"), "libsvm": (".svm",)}


@click.command()
@click.argument("train", nargs=-1, type=click.Path(readable=False))
@flags.config_flags
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, readable=False, path_type=Path),
    metavar="FOLDER",
    help="The folder to write the files to.",
)
@click.option(
    "--format",
    type=click.Choice(list(_ENDINGS), case_sensitive=False),
    default="npz",
    help="SciPy's sparse matrices, or multi-label LIBSVM text.  [default: npz]",
)
@click.option(
    "--view",
    type=click.Choice(list(VECTORIZERS), case_sensitive=False),
    default="terms",
    help="The feature set to export.  [default: terms]",
)
@flags.option_flags(RunOptions, only=["test", "dev", "unlabelled", "folds", "seed"])
@flags.force_flag
@flags.work_flags
@flags.quiet_flag
@flags.option_flags(LabelOptions)
@flags.option_flags(FeatureOptions)
@flags.option_flags(ReadOptions)
def features(
    config: str | None,
    assignments: tuple[str, ...],
    out: Path,
    format: str,
    view: str,
    force: bool,
    jobs: int | None,
    no_cache: bool,
    scheduler: str | None,
    **settings: Any,
) -> None:
    """Export the features, labels and folds that mlf trains on, for use in another tool.

    The file index.json names the rows and columns of the matrices, and gives the fold of each
    training document.
    """
    from sklearn.datasets import dump_svmlight_file

    resolved = load_config(config, parse_assignments(assignments) | flags.given(settings))
    restrictions = input_restrictions(resolved.inputs)
    files = {}
    for name in (
        "index.json",
        *(split + ending for split in SPLITS for ending in _ENDINGS[format]),
    ):
        refuse_to_replace(out / name, resolved.inputs)
        files[name] = OutputFile(out / name, "features", restrictions, force)
    with flags.executor_from(jobs, no_cache, scheduler) as executor:
        splits, index = export_features(resolved, view, executor)

    out.mkdir(parents=True, exist_ok=True)
    with files["index.json"].open() as file:
        json.dump(index, file)
    for split, matrices in splits.items():
        for ending, matrix in zip(_ENDINGS[format], matrices, strict=False):
            with files[split + ending].open() as file:
                if format == "npz":
                    save_npz(file.buffer, matrix)
                else:
                    dump_svmlight_file(*matrices, file.buffer, zero_based=False, multilabel=True)
    log.info("Wrote %s to %s", " and ".join(splits), out)
