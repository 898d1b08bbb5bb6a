"""The peers' own Python environments, which are made once and kept."""

import subprocess
import sys
from pathlib import Path

# Annif pins a scikit-learn of its own.
REQUIREMENTS = {
    "linear": (
        "libmultilabel==0.10.0",
        "napkinxc==0.7.2",
        "scikit-learn==1.9.1",
        "cleanlab",
        "fugashi",
        "ipadic",
    ),
    "annif": ("annif[omikuji]==1.4.3", "annif-client"),
    "label-studio": ("label-studio==1.23.*",),
}


def install(peers: Path, name: str) -> Path:
    """Return the environment's `bin` folder. pip runs only when the requirements have changed."""
    folder, wanted = peers.absolute() / name, "\n".join(REQUIREMENTS[name])
    installed = folder / "requirements.txt"
    if not installed.exists() or installed.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *REQUIREMENTS[name]], check=True)
        if name == "annif":
            _write_punkt(folder)
        installed.write_text(wanted)
    return folder / "bin"


def _write_punkt(environment: Path) -> None:
    """Annif's analyzers all split sentences by NLTK's English Punkt model, and would download it.

    This one is untrained: it knows no abbreviation. So the benchmark needs no network.
    """
    folder = environment / "nltk_data/tokenizers/punkt_tab/english"
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("abbrev_types.txt", "collocations.tab", "ortho_context.tab", "sent_starters.txt"):
        (folder / name).touch()
