"""The manual keeps up with the code."""

import re
import runpy
from pathlib import Path

import pytest

import mlf
from mlf.io import formats
from mlf.io.registry import FORMATS, Format
from mlf.learners.registry import LEARNERS
from mlf.signals.registry import SIGNALS
from mlf.training.recipe import METHODS
from tests.support import call_json

ROOT = Path(__file__).parents[1]
# Hidden folders, build/ and runs/ hold what tools have installed or written.
FOLDERS = [path for path in ROOT.glob("[!.]*/") if path.name not in {"build", "runs"}]
PAGES = sorted([*ROOT.glob("*.md"), *(page for path in FOLDERS for page in path.rglob("*.md"))])


def prose(page):
    """Return the page without its code blocks, where a comment looks like a heading."""
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_a_comment_in_a_code_block_is_not_a_heading(tmp_path):
    (page := tmp_path / "page.md").write_text("# One\n```bash\n# Two\n```\n## `mlf` three\n")
    assert anchors(page) == {"one", "mlf-three"}


def test_the_reference_is_what_its_script_writes():
    for path, text in runpy.run_path(ROOT / "scripts/reference.py")["pages"]().items():
        assert path.read_text("utf-8") == text, "run scripts/reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for link, anchor in re.findall(r"\]\((?!https?://)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / link if link else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), f"{link}#{anchor}"


def example(number):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.S)
    exec(blocks[number], defined := {"__name__": "builtins"})
    return defined


def test_the_example_of_a_new_column_works(tmp_path, monkeypatch):
    """Every text has every name, and only their case tells the label."""
    monkeypatch.setattr("mlf.signals.registry.SIGNALS", [*SIGNALS, example(1)["NameInCapitals"]])
    texts = "RED blue", "red BLUE"
    pairs = [(f"{texts[n % 2]} {n // 2}", [("red", "blue")[n % 2]]) for n in range(200)]
    mlf.save(mlf.train(pairs, jobs=1), tmp_path / "run")
    assert [p.labels for p in mlf.load(tmp_path / "run").predict(texts)] == [["red"], ["blue"]]


def test_the_example_of_a_new_learner_works(news_files, monkeypatch):
    defined = example(0)
    for table in (LEARNERS, METHODS):
        monkeypatch.setitem(table, "centroid", defined["Centroid"])
    train, test = news_files
    found = call_json("train", train, "--test", test, "--set", "method=centroid", "--jobs", 1)
    assert found["micro_recall"] > 0.8
    assert found["micro_precision"] > 0.25


def test_the_example_of_a_new_reader_works(tmp_path, monkeypatch):
    section = (ROOT / "docs/architecture.md").read_text().partition("## Adding a reader")[2]
    sample, module, line = re.findall(r"```\w+\n(.*?)```", section, re.S)[:3]
    (tmp_path / "toml.py").write_text(module)
    monkeypatch.setattr(formats, "__path__", [*formats.__path__, str(tmp_path)])
    monkeypatch.setitem(FORMATS, *eval(f"{{{line}}}", {"Format": Format}).popitem())
    (path := tmp_path / "news").write_text(sample)
    documents = mlf.read(path, label_pattern="[a-z]+").documents
    assert [(d.id, d.text, d.labels) for d in documents] == [
        (1, "Oil is up\nIt rose by a dollar.", ("oil", "prices")),
        (2, "Rain delays the harvest.", ("grain",)),
    ]
