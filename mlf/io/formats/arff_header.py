"""An ARFF file's attributes, and which of them are labels by Mulan's or MEKA's convention."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from mlf.errors import DataError
from mlf.io.columns import Columns
from mlf.io.records import ColumnType
from mlf.io.streams import File, plain_name

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_CELL = re.compile(rf"((?:{_QUOTED}|[^,%])*+)(,|%.*|$)")
_WORD = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,%{{}}]+")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS: dict[str, ColumnType] = {
    **dict.fromkeys(("numeric", "real", "integer"), "numeric"),
    "string": "string",
    "date": "date",
}
_MAX_LABEL_LISTS_TRIED = 8


class Attribute(NamedTuple):
    name: str
    kind: ColumnType
    values: tuple[str, ...] = ()


def read_header(name: str, lines: Iterator[tuple[int, str]]) -> tuple[str, list[Attribute]]:
    """Return the relation's name and the attributes, leaving `lines` after @data."""
    relation = ""
    attributes: list[Attribute] = []
    for number, line in lines:
        line = line.strip()
        if not line or line.startswith("%"):
            continue
        if line.lower().startswith("@data") and attributes:
            return relation, attributes
        if line.lower().startswith("@relation"):
            relation = line[len("@relation") :]
        elif attribute := _attribute(line):
            attributes.append(attribute)
        else:
            raise DataError(
                f"{name}:{number}: {line[:60]!r} is not a numeric, nominal, string or date "
                "attribute; correct or remove it"
            )
    raise DataError(f"{name}: has no @data line; check that the file is complete ARFF")


def split_cells(line: str) -> list[str]:
    """Split at the commas outside quotes, and drop a comment. The cells keep their quotes."""
    if "'" not in line and '"' not in line:
        return line.partition("%")[0].split(",")
    cells = []
    for match in _CELL.finditer(line):
        cells.append(match[1])
        if match[2] != ",":
            break
    return cells


def split_words(line: str) -> list[str]:
    """Split as Weka does: at white space and commas alike, with each brace a separate word."""
    return [word for word in _WORD.findall(line) if word[0] != "%"]


def unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
    return cell


def meka_labels(relation: str, columns: Columns) -> list[int]:
    """Follow "-C 6" (the first six attributes) or "-C -6" (the last six)."""
    match = re.search(r"-[Cc]\s+(-?[0-9]{1,9})", relation)
    count, everything = int(match[1]) if match else 0, list(range(len(columns.names)))
    if abs(count) >= len(everything):
        raise DataError(
            f"{columns.origin}: @relation says -C {count}, but there are only {len(everything)} "
            "attributes; correct it, or give --label-column"
        )
    return everything[:count] if count >= 0 else everything[count:]


def mulan_labels(file: File, columns: Columns, *, required: bool) -> list[int]:
    """Find the XML label list beside a file: yeast.xml for yeast-train.arff, or one that fits."""
    if file.folder is None:
        return []
    here = PurePosixPath(file.member).parent
    stem = PurePosixPath(plain_name(file.member)).stem.casefold()
    stems = {
        member: path.stem.casefold()
        for member in file.folder.members
        if member.lower().endswith(".xml") and (path := PurePosixPath(member)).parent == here
    }
    namesakes = [m for m in stems if re.match(rf"{re.escape(stems[m])}(?![^\W\d_])", stem)]
    namesakes.sort(key=len, reverse=True)
    for member in namesakes[:1] or list(stems)[:_MAX_LABEL_LISTS_TRIED]:
        try:
            with file.folder.open(member) as listing:
                names = _label_list(listing)
        except DataError:
            if namesakes:
                raise
            continue
        labels = columns.recall(names, partly=True)
        if names and (len(labels) == len(names) or (namesakes and not required)):
            return labels
        if namesakes:
            missing = [name for name in names if not columns.recall([name])]
            cause = f"lists {missing[0]!r}, which {file.name} lacks" if names else "lists no labels"
            raise DataError(
                f"{listing.name}: {cause}; correct this label list, or give --label-column"
            )
    return []


def _attribute(line: str) -> Attribute | None:
    if not (match := _ATTRIBUTE.fullmatch(line)):
        return None
    name, kind = unquoted(match[1]), match[2]
    if kind.startswith("{") and "}" in kind:
        listed = kind[1 : kind.rindex("}")]
        if len(values := split_cells(listed)) == 1:
            values = split_words(listed) or values
        return Attribute(name, "nominal", tuple(dict.fromkeys(map(unquoted, values))))
    known = _KINDS.get(re.split(r"[\s%]", kind)[0].lower())
    return Attribute(name, known) if known else None


def _label_list(file: File) -> list[str]:
    from defusedxml import ElementTree, EntitiesForbidden

    content = file.in_memory().getvalue()
    try:
        elements = ElementTree.fromstring(content.lstrip()).iter()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        has_entities = isinstance(error, EntitiesForbidden)
        cause = "it declares entities, which mlf does not expand" if has_entities else error
        raise DataError(
            f"{file.name}: is not a label list ({cause}); correct it, or give --label-column"
        ) from None
    labels = (element for element in elements if element.tag.rpartition("}")[2] == "label")
    return [label.attrib["name"] for label in labels if "name" in label.attrib]
