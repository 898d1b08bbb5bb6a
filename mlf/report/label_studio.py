"""Predictions as Label Studio takes them, in tasks to import or from a back end."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from xml.parsers import expat

from mlf.errors import DataError
from mlf.model.model import Prediction

_CONTROLS = ("choices", "taxonomy")


class Control(NamedTuple):
    """The part of a labelling config that takes the labels."""

    name: str = "labels"
    kind: str = "choices"
    to_name: str = "text"
    # The key of a task's data that it is about.
    key: str = "text"
    is_single: bool = False
    # Each choice as its path from the top, by its value and by any alias. Empty allows every label.
    paths: Mapping[str, tuple[str, ...]] = {}

    @classmethod
    def of(cls, config: str | bytes, labels: tuple[str, ...]) -> "Control":
        """Take the Choices or Taxonomy that offers the most of `labels`."""
        tags = _tags(config)
        values = {own["name"]: own.get("value", "") for _, own, _ in tags if "name" in own}
        controls = []
        for n, (kind, own, _) in enumerate(tags):
            if kind in _CONTROLS and "name" in own:
                to_name = own.get("toname", "")
                key = values.get(to_name, "").removeprefix("$") or "text"
                is_single = kind == "choices" and own.get("choice") != "multiple"
                controls.append(cls(own["name"], kind, to_name, key, is_single, _paths(tags, n)))
        if not controls:
            raise DataError("the labelling config has no Choices or Taxonomy")
        return max(controls, key=lambda control: len(control.paths.keys() & set(labels)))

    def prediction(
        self, found: Prediction, names: Mapping[str, str], version: str
    ) -> dict[str, Any]:
        paths = [
            self.paths.get(label) or self.paths.get(names.get(label, ""))
            if self.paths
            else (label,)
            for label in found.labels
        ]
        offered = [list(path) for path in paths if path][: 1 if self.is_single else None]
        value = offered if self.kind == "taxonomy" else [path[-1] for path in offered]
        result = {"from_name": self.name, "to_name": self.to_name, "type": self.kind}
        return {
            "model_version": version,
            "score": min(found.scores.values(), default=0.0),
            "result": [result | {"value": {self.kind: value}}] if value else [],
        }


# A tag's name and attributes, all in lower case, and the places of the tags around it.
_Tag = tuple[str, dict[str, str], tuple[int, ...]]


def _tags(config: str | bytes) -> list[_Tag]:
    tags: list[_Tag] = []
    around: list[int] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        own = {key.lower(): value for key, value in attributes.items()}
        tags.append((name.lower(), own, tuple(around[-20:])))
        around.append(len(tags) - 1)

    def refuse_doctype(*_: object) -> None:
        raise DataError("the labelling config has a DOCTYPE, which is not read")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: around.pop()
    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        parser.Parse(config, True)
    except expat.ExpatError as error:
        raise DataError(f"the labelling config is not XML: {error}") from None
    return tags


def _paths(tags: list[_Tag], control: int) -> dict[str, tuple[str, ...]]:
    paths: dict[str, tuple[str, ...]] = {}
    for n, (kind, own, around) in enumerate(tags):
        if kind == "choice" and control in around:
            steps = [tags[m][1] for m in (*around, n) if tags[m][0] == "choice"]
            path = tuple(step.get("alias") or step.get("value", "") for step in steps)
            paths |= dict.fromkeys((own.get("value", ""), path[-1], " > ".join(path)), path)
    return paths
