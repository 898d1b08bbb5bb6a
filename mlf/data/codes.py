"""Hierarchical codes, which spell out their ancestors: paths, patent and decimal classes."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple, TypeAlias

from mlf.data.hierarchy import MAX_LEVELS
from mlf.errors import DataError

Scheme: TypeAlias = Literal["none", "path", "ipc", "fi", "f-term", "decimal", "dewey"]

# Not the arrows -> and =>, nor >=.
_PATH_SEPARATOR = re.compile(r"\s*(?<![-=>])>(?![=>])\s*")
_IPC = re.compile(
    r"""(?P<section>[A-HY]) (?: (?P<class>\d\d) (?: \s* (?P<subclass>[A-Z]) (?: \s*
    (?: (?P<group>\d{1,4}) \s* / \s* (?P<subgroup>\d{1,6})
      | (?P<long>\d{4}) (?P<long_subgroup>\d{6})
      | (?P<short>\d{3}) (?P<short_subgroup>\d{2,6})
      | (?P<main>\d{1,4}) )
    (?: [\s,]+ (?P<extension>\d{3}) )? (?: [\s,@]* (?P<file>[A-Z]) )?
    )?)?)? (?: \s* \(\d{4}\.\d\d\) )?""",
    re.VERBOSE | re.IGNORECASE,
)
_F_TERM = re.compile(
    r"""(?P<theme>\d[A-Z]\d{3})?
    (?: [\s/-]* (?P<viewpoint>[A-Z]{2})
    (?: (?P<term>\d\d) (?: [\s.]* (?P<added>[A-Z\d]) )? )? )?""",
    re.VERBOSE | re.IGNORECASE,
)
_DECIMAL = re.compile(r"\d+(?:\.\d+)*")
_DEWEY = re.compile(r"\d{3}(?:\.\d+)?")


class Step(NamedTuple):
    """One class in the lineage of a label."""

    # Its standard spelling.
    standard: str
    # Its spelling in the label's style.
    typed: str


def lineage(label: str, scheme: Scheme) -> list[Step]:
    """Return the classes from the top down to `label` itself; none if it is not of the scheme."""
    text = label if scheme == "path" else unicodedata.normalize("NFKC", label)
    steps: dict[str, Step] = {}
    for step in _SCHEMES[scheme](text.strip()):
        steps.setdefault(step.standard, step)
    return list(steps.values())


def is_path(label: str) -> bool:
    return ">" in label and len(_path(label.strip())) > 1


def decimal_scheme(codes: Iterable[str]) -> Scheme:
    """Return "dewey" if 531 lies under 530 and 500, or "decimal" if under 53 and 5."""
    classes = filter(_DECIMAL.fullmatch, codes)
    return "dewey" if all(map(_DEWEY.fullmatch, classes)) else "decimal"


def path_steps(label: str) -> tuple[str, ...]:
    """Return a path's names from the top, or else the label alone."""
    return tuple(_PATH_SEPARATOR.split(label.strip())) if is_path(label) else (label,)


def _path(label: str) -> list[Step]:
    parts = _PATH_SEPARATOR.split(label)
    if not all(parts) or "<" in label:
        return []
    _refuse_too_deep(label, len(parts))
    ends = [*(match.start() for match in _PATH_SEPARATOR.finditer(label)), len(label)]
    return [Step(" > ".join(parts[: n + 1]), label[:end]) for n, end in enumerate(ends)]


def _refuse_too_deep(label: str, levels: int) -> None:
    if levels > MAX_LEVELS:
        raise DataError(
            f"the label {label[:40]!r}... is more than {MAX_LEVELS} levels deep; shorten its path, "
            "or give --hierarchy none"
        )


def _fi(label: str) -> list[Step]:
    if not (code := _IPC.fullmatch(label)):
        return []
    steps, standard = [], ""
    for part in ("section", "class", "subclass"):
        if code[part]:
            standard += code[part].upper()
            steps.append(Step(standard, label[: code.end(part)]))
    if code["main"]:
        standard += f" {int(code['main'])}/00"
        steps.append(Step(standard, label[: code.end("main")]))
    for group, part in (
        ("group", "subgroup"),
        ("long", "long_subgroup"),
        ("short", "short_subgroup"),
    ):
        if code[group]:
            standard += f" {int(code[group])}/"
            zeros = "0" * (6 if group == "long" else 2)
            steps.append(Step(standard + "00", label[: code.start(part)] + zeros))
            standard += code[part].rstrip("0").ljust(2, "0")
            steps.append(Step(standard, label[: code.end(part)]))
    for part in ("extension", "file"):
        if code[part]:
            standard += " " + code[part].upper()
            steps.append(Step(standard, label[: code.end(part)]))
    return steps


def _ipc(label: str) -> list[Step]:
    code = _IPC.fullmatch(label)
    return [] if not code or code["extension"] or code["file"] else _fi(label)


def _f_term(label: str) -> list[Step]:
    if not (code := _F_TERM.fullmatch(label)):
        return []
    theme, viewpoint = (code["theme"] or "").upper(), (code["viewpoint"] or "").upper()
    steps = [Step(theme, code["theme"])] if theme else []
    if viewpoint:  # The viewpoint itself is the term 00.
        steps.append(Step(f"{theme}{viewpoint}00", label[: code.end("viewpoint")] + "00"))
    if code["term"]:
        steps.append(Step(theme + viewpoint + code["term"], label[: code.end("term")]))
    if code["added"]:
        steps.append(Step(f"{steps[-1].standard}.{code['added'].upper()}", label))
    return steps


def _decimal(label: str) -> list[Step]:
    if not _DECIMAL.fullmatch(label):
        return []
    _refuse_too_deep(label, len(label.replace(".", "")))
    classes = [label[: n + 1] for n, digit in enumerate(label) if digit != "."]
    return [Step(code, code) for code in classes]


def _dewey(label: str) -> list[Step]:
    if not _DEWEY.fullmatch(label):
        return []
    classes = [step.standard.ljust(3, "0") for step in _decimal(label)]
    return [Step(code, code) for code in classes]


_SCHEMES: dict[Scheme, Callable[[str], list[Step]]] = {
    "none": lambda label: [],
    "path": _path,
    "ipc": _ipc,
    "fi": _fi,
    "f-term": _f_term,
    "decimal": _decimal,
    "dewey": _dewey,
}
