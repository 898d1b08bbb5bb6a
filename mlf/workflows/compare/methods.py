"""The rows of a comparison as `--method` writes them, and the sweeps that lists in them give."""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import product
from math import prod
from typing import Any, NamedTuple, get_args

from mlf.arrays import Target
from mlf.errors import ConfigError
from mlf.learners.estimator import literal
from mlf.training.config.config import Config
from mlf.training.config.files import parse_assignments
from mlf.workflows.compare.comparison import Experiment

DEFAULT_METHODS = ("tfidf-svm", "lrm-l", "svm", "mc", "stack")

_MAX_SWEEP_ROWS = 1000
_WITH_TARGET = re.compile(rf"(.+)-({'|'.join(get_args(Target))})", re.IGNORECASE)
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^\[{]*[\]}])(?=[^,=]*=)")


class Method(NamedTuple):
    """A row's name, and the config keys that it sets. The rest is as in `Experiment`."""

    name: str
    settings: Mapping[str, Any]
    needs_words: bool = False
    sweep: str = ""
    parameters: Mapping[str, Any] = {}

    def on(self, corpus: str, config: Config) -> Experiment:
        name = self.name or config.run.method
        return Experiment(corpus, name, config, None, self.needs_words, self.sweep, self.parameters)


def default_methods() -> list[Method]:
    """Return the default rows. The first, the baseline, is left out for numeric features."""
    baseline, *others = parse_methods(DEFAULT_METHODS)
    return [baseline._replace(needs_words=True), *others]


def parse_methods(texts: Sequence[str]) -> list[Method]:
    """Read NAME[-TARGET][:KEY=VALUE,...]. Plain names may share a text, with commas between."""
    specs = (
        spec.strip() for text in texts for spec in ([text] if ":" in text else text.split(","))
    )
    return [_method(spec) for spec in dict.fromkeys(specs)]


def expand(method: Method, common: Mapping[str, Any]) -> list[Method]:
    """Add the settings that are `common` to all rows, and return a row for each point of a sweep.

    A list as the value of an option, of the method or of a base learner, is swept. So are lists
    of targets and efforts.
    """
    settings = deepcopy({**common, **method.settings})
    if isinstance(common.get("options"), Mapping):
        settings["options"] = {**common["options"], **method.settings.get("options", {})}
    # By its name, the mapping that holds each list, and its key there.
    axes: dict[str, Any] = {key: (settings, key) for key in ("target", "effort") if key in settings}
    if isinstance(options := settings.get("options"), dict):
        axes |= {key: (options, key) for key in options}
    for learner in settings["learners"] if isinstance(settings.get("learners"), list) else ():
        if isinstance(learner, dict):
            axes |= {f"{learner.get('method')}.{key}": (learner, key) for key in learner}
    lists = {name: at[key] for name, (at, key) in axes.items() if isinstance(at[key], list)}
    if not lists:
        return [method._replace(settings=settings)]
    sweep = method.name or str(settings.get("method", ""))
    if not 0 < (size := prod(map(len, lists.values()))) <= _MAX_SWEEP_ROWS:
        raise ConfigError(
            f"the sweep {sweep} gives {size} rows; change its lists to give 1 to {_MAX_SWEEP_ROWS}"
        )

    head, _, rest = sweep.partition(":")
    fixed = [part for part in _COMMA_OUTSIDE_BRACKETS.split(rest) if part and "[" not in part]
    rows = []
    for values in product(*lists.values()):
        point = dict(zip(lists, values, strict=True))
        for name, (holder, key) in axes.items():
            holder[key] = point.get(name, holder[key])
        swept = [f"{key}={x if isinstance(x, str) else literal(x)}" for key, x in point.items()]
        name = f"{head}:{','.join([*fixed, *swept])}"
        rows.append(Method(name, deepcopy(settings), method.needs_words, sweep, literal(point)))
    return rows


def _method(spec: str) -> Method:
    name, _, rest = spec.partition(":")
    settings: dict[str, Any] = {"method": name.strip()}
    if match := _WITH_TARGET.fullmatch(name.strip()):
        settings = {"method": match[1], "target": match[2]}
    assignments = _COMMA_OUTSIDE_BRACKETS.split(rest) if rest.strip() else []
    if not all("=" in assignment for assignment in assignments):
        raise ConfigError(
            f"cannot read --method {spec!r}; write options as in lrm-l:C=10,target=macro"
        )
    row_name = spec
    options = {}
    for key, value in parse_assignments(assignments).items():
        if key.casefold() == "name":
            row_name = str(value).strip()
        elif key.casefold() in ("target", "learners", "effort"):
            settings[key.casefold()] = value
        else:
            options[key] = value
    return Method(row_name, settings | ({"options": options} if options else {}))
