"""Points Annif's own clients at `mlf serve` on 127.0.0.1, and holds each answer to Annif's schema.

    annif_clients.py [--peers DIR]

It installs Annif and annif-client from PyPI in an environment of their own.
"""

import argparse
import secrets
import subprocess
import tempfile
from pathlib import Path

from benchmarking import environments
from benchmarking.bench import MLF
from benchmarking.served import serving

SUBJECTS = {
    "beekeeping": ("mehiläishoito", "hive honey swarm queen"),
    "rowing": ("soutu", "oar regatta coxswain river"),
    "tort": ("vahingonkorvaus", "plaintiff damages hearing claim"),
}


def write_corpus(folder: Path) -> None:
    concepts, documents = ["@prefix skos: <http://www.w3.org/2004/02/skos/core#> ."], []
    for n, (name, (finnish, words)) in enumerate(SUBJECTS.items()):
        uri, notation = f"<http://example.org/{name}>", f'; skos:notation "{n}" ' * (n > 0)
        names = f'skos:prefLabel "{name}"@en, "{finnish}"@fi'
        concepts.append(f"{uri} a skos:Concept; {names} {notation}.")
        pairs = [(a, b) for a in words.split() for b in words.split()]
        documents += [f"On the {a} and the {b}\t{uri}" for a, b in pairs]
    (folder / "things.ttl").write_text("\n".join(concepts), encoding="utf-8")
    (folder / "train.tsv").write_text("\n".join(documents), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--peers", type=Path, default=Path(".venv-peers"), help="for environments")
    python = environments.install(parser.parse_args().peers, "annif") / "python"
    with tempfile.TemporaryDirectory() as where:
        write_corpus(folder := Path(where))
        files = folder / "train.tsv", "--vocabulary", folder / "things.ttl"
        training = *MLF, "train", *files, "--quiet", "--jobs", 1, "--out", folder / "things-en"
        subprocess.run(list(map(str, training)), check=True, stdout=subprocess.DEVNULL)
        token = secrets.token_hex(20)
        with serving("env", f"MLF_TOKEN={token}", *MLF, "serve", folder / "things-en") as port:
            script = Path(__file__).parent / "benchmarking/annif_calls.py"
            done = subprocess.run([python, script, str(port), token, folder], check=False)
    raise SystemExit(done.returncode)
