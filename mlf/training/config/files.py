"""Configs as YAML."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from mlf.errors import ConfigError, suggestion
from mlf.shipped import shipped_folder
from mlf.training.config.config import Config, anchored, merged, with_known_keys

_MAX_BYTES = 1_000_000


class _Loader(yaml.SafeLoader):
    """Leaves scalars as typed, for validation to convert: YAML would misread 1e3, 007 and no."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(":null")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # A few nested ones can stand for gigabytes.
            mark = self.peek_event().start_mark  # type: ignore[no-untyped-call]
            raise yaml.MarkedYAMLError(
                problem="YAML aliases (*name) are not supported; write the value out",
                problem_mark=mark,
            )
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for n, (key, _) in enumerate(node.value):
            if key.value in keys[:n]:
                problem = f"the key {key.value} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def load_config(name: str | Path | None, changes: Mapping[str, Any]) -> Config:
    """Read the config file `name`, if any, and lay `changes` over it."""
    if name is None:
        return Config.from_settings(changes)
    path = find_config(str(name))
    try:
        if "corpora" in (settings := read_settings(path)):
            raise ConfigError("this config is a study; run it with mlf compare --config")
        settings = anchored(with_known_keys(settings), path.parent)
        Config.from_settings(settings)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    return Config.from_settings(merged(settings, changes))


def find_config(name: str) -> Path:
    """Look at the path, then in ./configs, then among the installed configs."""
    folders = Path(), Path("configs"), shipped_folder("configs")
    for path in (folder / spelt for folder in folders for spelt in (name, f"{name}.yaml")):
        if path.exists() and not path.is_dir():
            return path
    installed = sorted(path.name for path in folders[-1].glob("*.yaml"))
    hint = suggestion(name, installed) or f"; the installed ones are {', '.join(installed)}"
    raise ConfigError(f"there is no config {name}{hint}")


def read_settings(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"cannot be read: {error.strerror}") from None
    if len(content) > _MAX_BYTES:
        raise ConfigError(
            "is larger than 1 MB, the limit for a config; check that this is the right file"
        )
    if bare := re.search(rb"^label.separator: *([#|>]) *\r?$", content, re.MULTILINE | re.I):
        raise ConfigError(f"YAML reads {bare[1].decode()} as nothing; put quotes around it")
    if hard := re.search(rb"^[ -]*([\w.-]+: *)?\xc2\xa0", content, re.MULTILINE):
        line = content.count(b"\n", 0, hard.end()) + 1
        raise ConfigError(f"line {line}: has a non-breaking space, where YAML needs a plain one")
    settings = _parsed(content)
    if not isinstance(settings, dict):
        raise ConfigError("must hold lines of the form key: value")
    return settings


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Read KEY=VALUE and options.KEY=VALUE. A value in [] or {} is YAML."""
    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise ConfigError(f"--set takes KEY=VALUE, not {assignment!r}")
        is_yaml = text.strip().startswith(("[", "{")) and "pattern" not in key
        value = _parsed(text) if is_yaml or text.strip() in ("", "null") else text
        group, dot, name = key.strip().partition(".")
        if dot and isinstance(settings.setdefault(group, {}), dict):
            settings[group][name] = value
        else:
            settings[group] = value
    return settings


def dump_config(config: Config) -> str:
    plain = json.loads(json.dumps(config.settings()))  # Tuples become lists.
    return yaml.safe_dump(plain, sort_keys=False, allow_unicode=True)


def _parsed(content: str | bytes) -> Any:
    try:
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        hint = "; indent with spaces" if "'\\t'" in str(error.problem) else ""
        if "expected the node content" in str(error.problem):
            hint = "; put quotes around a value that starts with a punctuation mark"
        raise ConfigError(f"{line}{error.problem}{hint}") from None
    except yaml.YAMLError as error:
        raise ConfigError(f"is not UTF-8 text: {str(error).splitlines()[0]}") from None
    except (RecursionError, ValueError):
        raise ConfigError(
            "is nested too deeply, or has a value that does not fit its `!!type`"
        ) from None
