"""Documents and predictions in Label Studio's format: as tasks to import, or from a back end."""

import logging
import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache, reduce
from typing import Any

from mlf.data.codes import path_steps
from mlf.data.document import Document
from mlf.data.prediction import Prediction
from mlf.io.columns import TITLE_NAMES, folded
from mlf.io.label_config import (
    VARIABLE,
    Choice,
    Tag,
    choices_in,
    controls_in,
    has_paths,
    read_tags,
    spoken,
)
from mlf.model.pipeline import Pipeline

log = logging.getLogger(__name__)

_DEFAULT_CONFIG = """<View><Text name="text" value="$text"/>
<Choices name="labels" toName="text" choice="multiple"/></View>"""
_ALIAS_WARNING = (
    "Label Studio exports a choice's alias in place of its label; "
    "to train on such an export, give the labelling config as --label-names"
)


class Project:
    """Maps a model's labels to the controls of a labelling config.

    Predictions fill the controls that the model was trained on, or else the one that offers the
    most of its labels.
    """

    def __init__(self, config: str | bytes | None, model: Pipeline) -> None:
        self._model, self._find = model, cache(model.label_space.find)
        self._tags = read_tags(config or _DEFAULT_CONFIG)
        controls = {control["name"]: control for control in controls_in(self._tags)}
        self._offers = {
            name: self._offered(choices_in(control["children"], has_paths(control)))
            for name, control in controls.items()
            if control["children"]
        }
        # A control that gets its choices later, from a task or a URL, may offer any label.
        best = max(controls, key=lambda x: len(self._offers[x]) if x in self._offers else 0.5)
        trained = set(map(folded, model.schema.labels))
        names = [x for x in controls if folded(x) in trained and self._offers.get(x, True)]
        self._controls = [controls[name] for name in (names if best in names else [best])]
        object_name = _to_name(self._controls[0])
        self._object: Tag = next((tag for tag in self._tags if tag.get("name") == object_name), {})
        if self._offers.get(best) == {}:
            _warn_once(
                "the Label Studio config offers none of the model's labels, so tasks get no "
                "predictions; add the labels to its Choices or Taxonomy"
            )

    def record(self, data: Mapping[str, Any]) -> dict[str, Any]:
        """Turn a task's data into a record, whose text is the object that the control labels."""
        template = self._object.get("value") or "$text"
        keys = VARIABLE.findall(template)
        values = {key: spoken(_at(data, key), self._object.get("textkey", "text")) for key in keys}
        if keys and values[keys[0]] is None:  # A plain list of texts is filed under this key.
            values[keys[0]] = data.get("$undefined$")
        values = {key: value for key, value in values.items() if value is not None}
        if self._object.get("valuetype") == "url":  # mlf fetches nothing.
            return {key: value for key, value in data.items() if key not in keys}
        known = {*TITLE_NAMES, *map(folded, self._model.schema.text)}
        others = [key for key in values if folded(key) not in known]
        record = {key: value for key, value in (dict(data) | values).items() if key not in others}
        if len(others) > 1:
            return record | {"text": "\n".join(str(values[key]) for key in others)}
        return record | ({"text": values[others[0]]} if others else {})

    def task(self, document: Document, prediction: Prediction) -> dict[str, Any]:
        """Return a task to import. Label Studio needs every key that the config mentions."""
        data: dict[str, Any] = {"source_id": document.id, **(document.fields or {})}
        text, title = document.text or "", document.title
        uses = {key: tag for tag in self._tags for key in VARIABLE.findall(tag.get("value", ""))}
        titles = [key for key in uses if folded(key.rpartition(".")[2]) in TITLE_NAMES]
        shown = VARIABLE.findall(self._object.get("value", ""))
        bodies = (key for key in (*shown, *uses) if key not in titles and key not in data)
        body = next((key for key in bodies if uses[key] not in self._controls), None)
        if titles and body:
            text = text.removeprefix(title).removeprefix("\n")
        body = body or next(iter(shown), "text")
        for key, tag in ({body: self._object} | uses).items():
            value: Any = text if key == body else title if key in titles[:1] else data.get(key, "")
            if tag.get("tag") == "paragraphs":
                value = [{tag.get("namekey", "author"): "", tag.get("textkey", "text"): value}]
            elif tag in self._controls:
                value = _tree(self._path(label, tag) for label in self._model.labels)
            *outer, last = key.split(".")
            reduce(lambda inner, step: inner.setdefault(step, {}), outer, data)[last] = value
        return {"data": data, "predictions": [self.prediction(prediction, "mlf", data)]}

    def prediction(
        self, prediction: Prediction, version: str, data: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Return a prediction for the task that has this `data`."""
        results = []
        for control in self._controls:
            offers, kind = self._offers.get(control["name"]), control["tag"]
            if offers is None and (keys := VARIABLE.findall(control.get("value", ""))):
                offers = self._offered(choices_in(_at(data, keys[0]), has_paths(control)))
            paths = [
                self._path(label, control) if offers is None else offers.get(label)
                for label in prediction.labels
            ]
            values = [list(path) if has_paths(control) else path[0] for path in paths if path]
            if kind == "choices" and control.get("choice") != "multiple":
                values = values[:1]
            names = {"from_name": control["name"], "to_name": _to_name(control), "type": kind}
            results += [names | {"value": {kind: values}}] if values else []
        score = min(prediction.scores.values(), default=0.0)
        return {"model_version": version, "score": score, "result": results}

    def _offered(self, choices: Iterable[Choice]) -> dict[str, tuple[str, ...]]:
        """Map each label to the value that its choice stores. Whole paths are matched first."""
        offers: dict[str, Choice] = {}
        unmatched = list(choices)
        for part in (slice(None), slice(-1, None)):
            for way in ("stored", "shown"):
                choices, unmatched = unmatched, []
                for choice in choices:
                    meaning = self._find(" > ".join(getattr(choice, way)[part]))
                    if len(meaning.labels) != 1 or not meaning.is_exact:
                        unmatched.append(choice)
                        continue
                    offers.setdefault(self._model.labels[meaning.labels[0]], choice)
                    if way == "shown" and choice.stored[part] != choice.shown[part]:
                        _warn_once(_ALIAS_WARNING)
        return {label: choice.stored for label, choice in offers.items()}

    @staticmethod
    def _path(label: str, control: Tag) -> tuple[str, ...]:
        return path_steps(label) if has_paths(control) else (label,)


@lru_cache
def _warn_once(message: str) -> None:
    log.warning(message)


def _to_name(control: Tag) -> str:
    return control.get("toname", "").split(",")[0]


def _at(value: Any, path: str) -> Any:
    """Follow a path such as doc.parts[0].body."""
    if isinstance(value, Mapping) and path in value:
        return value[path]
    for step in re.findall(r"[^.\[\]]+", path):
        if isinstance(value, list):
            value = {str(n): item for n, item in enumerate(value)}
        value = value.get(step) if isinstance(value, Mapping) else None
    return value


def _tree(paths: Iterable[tuple[str, ...]]) -> list[dict[str, Any]]:
    """Nest the paths as the choices of a Taxonomy control."""
    below: dict[tuple[str, ...], list[dict[str, Any]]] = {(): []}
    for path in paths:
        for end in range(1, len(path) + 1):
            if path[:end] not in below:
                children = below[path[:end]] = []
                below[path[: end - 1]].append({"value": path[end - 1], "children": children})
    return below[()]
