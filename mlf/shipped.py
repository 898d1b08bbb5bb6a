"""The data and configs that come with mlf: inside the package in a wheel, beside it in a clone."""

from pathlib import Path

_PACKAGE = Path(__file__).parent


def shipped_folder(name: str) -> Path:
    """Return the folder "data" or "configs"."""
    installed = _PACKAGE / f"shipped_{name}"
    return installed if installed.is_dir() else _PACKAGE.parent / name
