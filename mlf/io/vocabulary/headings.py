"""What the columns of a vocabulary's table hold, by their headings."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from mlf.io.columns import ALL_LABEL_NAMES, folded
from mlf.io.levels import LEVEL, depth_of

_THING = "(?:unique|class|concept|category|term|topic|subject|label|tag|node|iab|newscode)"
# In the form that `folded` gives. Of several ids, the earliest here is the id, and the others are
# notations. Those of `_SECOND_CHOICES` count only where no heading is a first choice.
_FIRST_CHOICES = (
    *(("id", id) for id in ("id", "[ui]ri", "identifier", "code", "notation")),
    ("name", "name|label|pref(?:erred)?(?:label|name|term)"),
    ("synonyms", "synonyms?|(?:alt|alternative|hidden)labels?|alias(?:es)?|used?for"),
    ("description", "descriptions?|definitions?|scopenote"),
    ("parents", f"parents?|broader|parent{_THING}?ids?"),
    ("path", "(?:full|category)?path"),
    ("deprecated", "(?:is|date)?(?:deprecated|obsolete|retired)(?:date|on|at)?"),
    ("replacements", "(?:is)?replacedby|https?:.*(?:replacedby|iao0100001)"),
)
_SECOND_CHOICES = (
    ("id", f"{_THING}(?:id|[ui]ri|code)"),
    ("name", f"{_THING}name|iabcategory|title|term|concept|" + "|".join(sorted(ALL_LABEL_NAMES))),
    ("parents", f"(?:parent|broader){_THING}?(?:[ui]ri|code|name)?|subclassof"),
)
# IPTC's short form of a URI, which is a notation beside any other id.
_QCODE = re.compile(rf"{_THING}?qcode(?:\(flat\))?")
# What is dropped from a heading: a namespace, and the end of IPTC's "Level1/NewsCode".
_AFFIX = re.compile(r"^(?:skos|rdfs|owl|dc|dct|dcterms):|(?<=level\d)/.*")
_IN_LANGUAGES = ("name", "synonyms", "description")
_SUFFIXED = re.compile(r"(.+?) ?[_@ (-]([a-z]{2,3}(?:[_-](?:[a-z]{2,4}|\d{3}))?)\)?", re.IGNORECASE)
_ANY_HEADING = re.compile(
    "(?:[a-z]+:)?(?:{})|(?:name|label|preflabel)[@(]?[a-z]{{2}}(?:[a-z]{{2}})?\\)?".format(
        "|".join(pattern for _, pattern in (*_FIRST_CHOICES, *_SECOND_CHOICES))
    )
)


def is_heading(name: str) -> bool:
    return bool(_ANY_HEADING.fullmatch(name) or _QCODE.fullmatch(name) or LEVEL.fullmatch(name))


class Heading(NamedTuple):
    column: int
    language: str = ""


def roles_of(headings: Sequence[str]) -> defaultdict[str, list[Heading]]:
    """Return each role's columns, the main one first. Levels are ordered from the top."""
    roles: defaultdict[str, list[Heading]] = defaultdict(list)
    free = {at: _AFFIX.sub("", folded(heading)) for at, heading in enumerate(headings)}
    known = {at for at, name in free.items() for _, x in _SECOND_CHOICES if re.fullmatch(x, name)}
    for role, pattern in _FIRST_CHOICES:
        for at, name in list(free.items()):
            suffix = role in _IN_LANGUAGES and at not in known and _SUFFIXED.fullmatch(headings[at])
            if re.fullmatch(pattern, name):
                roles[role].append(Heading(at))
            elif suffix and re.fullmatch(pattern, _AFFIX.sub("", folded(suffix[1]))):
                roles[role].append(Heading(at, suffix[2]))
            else:
                continue
            del free[at]
    levels = [at for at, name in free.items() if LEVEL.fullmatch(name) and "parent" not in name]
    if levels and free[levels[0]].startswith("sub"):  # Above a subcategory stands a category.
        levels += [at for at, name in free.items() if free[levels[0]] == f"sub{name}"]
    for at in sorted(set(levels), key=lambda at: depth_of(free[at])):
        roles["level"].append(Heading(at))
        del free[at]
    for role, pattern in _SECOND_CHOICES:
        found = [Heading(at) for at, name in free.items() if re.fullmatch(pattern, name)]
        roles[role] = roles[role] or found[:1]
    roles["id"] += [Heading(at) for at, name in free.items() if _QCODE.fullmatch(name)]
    return roles
