"""Print the dependencies in pyproject.toml pinned to their floors, as a pip requirements file."""

import argparse
import tomllib
from pathlib import Path

PYPROJECT = Path(__file__).parents[1] / "pyproject.toml"
# The tools of development have no floors, and an old PyTorch is a download of several GB.
UNTRIED_EXTRAS = ("dev", "finetune")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--extras", action="store_true", help="add those of the extras")
    project = tomllib.loads(PYPROJECT.read_text("utf-8"))["project"]
    dependencies = project["dependencies"]
    if parser.parse_args().extras:
        for extra, needed in project["optional-dependencies"].items():
            if extra not in UNTRIED_EXTRAS:
                dependencies += [each for each in needed if not each.startswith("mlf[")]
    for dependency in dict.fromkeys(dependencies):
        if ">=" not in dependency:
            raise SystemExit(f"{dependency} has no floor; give it one, as in {dependency}>=1.0")
        print(dependency.replace(">=", "==", 1))


if __name__ == "__main__":
    main()
