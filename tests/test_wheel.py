"""An installed mlf works away from its checkout: no file is left out of the wheel."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Build a wheel from the source distribution, and unpack it as an installer would."""
    source, site = tmp_path_factory.mktemp("build") / "mlf", tmp_path_factory.mktemp("site")
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "*.so", "*.egg-info", "build", "dist")
    )
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", source], check=True)
    (wheel,) = source.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    return site


def test_it_trains_predicts_and_reports_in_an_empty_folder_with_an_empty_home(site, tmp_path):
    def python(*arguments, input=None):
        environment = {"PATH": os.defpath, "HOME": str(tmp_path), "PYTHONPATH": str(site)}
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=environment,
            input=input,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert python("-c", "import mlf; print(mlf.__file__)").startswith(str(site))
    table = json.loads(python("-m", "mlf", "reproduce-table1", "--format", "json"))
    assert table[0]["label_sets"] == table[0]["published"]["label_sets"] == 468

    figures = python("-m", "mlf", "train", "builtin:reuters", "--out", "run", "--format", "json")
    assert json.loads(figures)["micro_f1"] > 0.885
    labelled = python("-m", "mlf", "predict", "run", input="Drought cuts the wheat harvest\n")
    assert "wheat" in json.loads(labelled)["labels"]
    python("-m", "mlf", "report", "run")
    assert "wheat" in (tmp_path / "run/report.html").read_text("utf-8")
