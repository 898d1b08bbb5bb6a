"""The manual, the help and the messages use the field's standard terms."""

import ast
import re
from pathlib import Path

import pytest

from mlf.cli import mlf
from mlf.cli.commands import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]

# A word that also has an ordinary meaning is matched only in the phrases that give it away.
INSTEAD = {
    r"(un|re|mis)?tag(s|ged|ging|gers?)?": "label",
    r"heaps?": "unlabelled documents",
    r"likeness(es)?": "similarity",
    r"(un)?settl(e|es|ed|ing)": "converge",
    r"roads?": "pipeline",
    r"figures": "metrics",
    r"units? of work": "task",
    r"(train|training|dev|test) sides?": "split",
    r"outside (scores?|models?|tools?)": "external",
    r"(terms|subwords|opening|fields|topics|encoder) views?": "feature set",
    r"columns? of the score table|score table's columns?": "signal",
}
NOT_PROSE = [
    r"^ *```.*?^ *```",
    r"(?<=\n\n)( {4}[^\n]*\n)+",  # an indented block of code
    r"`[^`]*`",
    r"\]\([^)]*\)",  # a link's target
    r"\\?\[default: [^\]]*\]",
    r"(?<![\w-])--[\w-]+",
    r"[\w-]+([./][\w-]+)+",  # a file name or a dotted key
    r"\b(HTML|XML|MARC|RIS|YAML|field|language|closing) tags?\b",
    r"'tag: value'",  # a line of an OBO file
    r"\bwith machine tags\Z",  # ends the name of a signal in saved runs
]


def private_words(text):
    prose = re.sub("|".join(NOT_PROSE), " ", text, flags=re.DOTALL | re.MULTILINE)
    prose = " ".join(prose.split())
    return [
        f"write {word!r} in: {prose[max(0, found.start() - 40) : found.end() + 40]}"
        for pattern, word in INSTEAD.items()
        for found in re.finditer(rf"\b(?:{pattern})\b", prose, re.IGNORECASE)
    ]


def messages(source):
    """Yield the strings that have a space, which keys lack. Docstrings are not messages."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        if is_text and " " in node.value and node not in docstrings:
            yield node.value


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_manual(page):
    assert private_words(page.read_text("utf-8")) == []


@pytest.mark.parametrize("name", COMMANDS)
def test_the_description_of_each_command(name):
    assert private_words(mlf.get_command(None, name).help) == []


def test_the_messages_and_the_help_of_options():
    found = [
        f"{path.relative_to(ROOT)}: {advice}"
        for path in sorted(ROOT.glob("mlf/**/*.py"))
        for message in messages(path.read_text("utf-8"))
        for advice in private_words(message)
    ]
    assert found == []


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Tag the heap.", 2),
        ("It has worse figures on the test\nside.", 2),
        ("Give --machine-tags, and read `tags` in [the page](tags.md#tagging).", 0),
        ("```\nmlf train heap\n```\nIt removes HTML tags, on either side.", 0),
    ],
)
def test_only_prose_is_checked(text, count):
    assert len(private_words(text)) == count


def test_a_message_is_found_inside_an_f_string():
    source = '"""The tags."""\nraise Error(f"{n} did not settle", row["tags"])'
    assert list(messages(source)) == [" did not settle"]
