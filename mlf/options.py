"""How an option is declared: one dataclass field is a config key, a flag and a line of help."""

from dataclasses import field
from typing import Any, TypeVar

Value = TypeVar("Value")


def option(default: Value, help: str, **details: Any) -> Value:
    """Declare a field. `metavar` names its value in `--help`; `path=True` marks a file name."""
    return field(default=default, metadata={"help": help, **details})
