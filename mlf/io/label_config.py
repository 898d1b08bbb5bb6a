"""Label Studio's labelling config: its controls, what they offer, and the data that it shows."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from mlf.errors import DataError

KINDS = ("choices", "taxonomy")
VARIABLE = re.compile(r"\$([\w\[\].{}]*[\w\]}])")

# A tag is its attributes in lower case, with its name as "tag" and its "children". A task that
# brings its own choices has them in the same form.
Tag: TypeAlias = Mapping[str, Any]

_MAX_LEVELS = 100


class Choice(NamedTuple):
    """The steps from the top: as a person sees them, and as they are stored, with any aliases."""

    shown: tuple[str, ...] = ()
    stored: tuple[str, ...] = ()


def read_tags(config: str | bytes) -> list[Tag]:
    """Return every tag, in the order of the file."""
    from defusedxml import DefusedXmlException, ElementTree

    try:
        root = ElementTree.fromstring(config, forbid_dtd=True)
    except DefusedXmlException:
        raise DataError(
            "the labelling config has a DOCTYPE, which mlf does not read; remove it"
        ) from None
    except ElementTree.ParseError as error:
        raise DataError(f"the labelling config is not XML: {error}") from None
    return _tags_in(root, depth=1)


def _tags_in(element: Any, depth: int) -> list[Tag]:
    """Return an element's tag, and then all those inside it."""
    if depth > _MAX_LEVELS:
        raise DataError(f"the labelling config is nested over {_MAX_LEVELS} levels deep")
    inside = [_tags_in(child, depth + 1) for child in element]
    tag = {key.lower(): value for key, value in element.attrib.items()}
    tag |= {"tag": element.tag.rpartition("}")[2].lower(), "children": [x[0] for x in inside]}
    return [tag, *chain.from_iterable(inside)]


def controls_in(tags: list[Tag]) -> list[Tag]:
    """Return the controls that label a whole document."""
    named = (tag for tag in tags if tag["tag"] in KINDS and "name" in tag)
    if not (controls := [tag for tag in named if tag.get("perregion") != "true"]):
        raise DataError(
            "the labelling config has no Choices or Taxonomy element; add one that offers the "
            "labels"
        )
    return controls


def has_paths(control: Tag) -> bool:
    return control["tag"] == "taxonomy" or control.get("allownested") == "true"


def choices_in(children: Any, with_paths: bool, above: Choice | None = None) -> Iterator[Choice]:
    for tag in children if isinstance(children, list) else ():
        if isinstance(tag, dict) and tag.get("tag") not in KINDS:
            choice = None
            if tag.get("tag", "choice") == "choice" and "value" in tag:
                shown, stored = above if above and with_paths else Choice()
                value = str(tag["value"])
                yield (choice := Choice((*shown, value), (*stored, str(tag.get("alias") or value))))
            yield from choices_in(tag.get("children"), with_paths, choice or above)


def spoken(value: Any, key: str = "text") -> Any:
    """Join the paragraphs of a dialogue. Any other value stays."""
    parts = value if isinstance(value, list) else ()
    if parts and all(isinstance(part, dict) and isinstance(part.get(key), str) for part in parts):
        return "\n".join(part[key] for part in parts)
    return value


def aliases_in(config: str) -> dict[str, str]:
    """Map each choice that an export holds by an alias to what a person saw."""
    return {
        " > ".join(choice.stored): " > ".join(choice.shown)
        for control in controls_in(read_tags(config))
        for choice in choices_in(control["children"], has_paths(control))
        if choice.stored != choice.shown
    }
