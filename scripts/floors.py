"""Print each dependency in pyproject.toml pinned to its floor, as a pip requirements file."""

import tomllib
from pathlib import Path

PYPROJECT = Path(__file__).parents[1] / "pyproject.toml"


def main() -> None:
    for dependency in tomllib.loads(PYPROJECT.read_text("utf-8"))["project"]["dependencies"]:
        if ">=" not in dependency:
            raise SystemExit(f"{dependency} has no floor; give it one, as in {dependency}>=1.0")
        print(dependency.replace(">=", "==", 1))


if __name__ == "__main__":
    main()
