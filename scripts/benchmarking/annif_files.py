"""A corpus, its vocabulary and the projects, in Annif's formats."""

import csv
import json
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, unquote

from benchmarking.files import Record

_NAMESPACE = "urn:label:"
_SNOWBALL = {"de": "german", "fi": "finnish"}
# The Omikuji settings are those of Annif's documentation.
_PROJECTS = """
[DEFAULT]
language={language}
vocab=labels
analyzer=snowball({snowball})

[bonsai]
backend=omikuji
cluster_balanced=False
cluster_k=100
max_depth=3

[parabel]
backend=omikuji

[mllm]
backend=mllm
"""


def uri_of(label: str) -> str:
    return _NAMESPACE + quote(label)


def label_of(uri: str) -> str:
    return unquote(uri.removeprefix(_NAMESPACE))


def write_projects(path: Path, language: str) -> None:
    path.write_text(_PROJECTS.format(language=language, snowball=_SNOWBALL[language]))


def write_documents(path: Path, records: Iterable[Record]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for record in records:
            text = ". ".join(record[key] for key in ("title", "text") if key in record)
            uris = (f"<{uri_of(label)}>" for label in record["labels"])
            file.write(f"{' '.join(text.split())}\t{' '.join(uris)}\n")


def write_skos(path: Path, table: Path, language: str) -> None:
    """Annif's own tables have no room for synonyms and parents, which MLLM uses."""

    def literal(text: str) -> str:
        return f"{json.dumps(text, ensure_ascii=False)}@{language}"

    lines = ["@prefix skos: <http://www.w3.org/2004/02/skos/core#>"]
    with table.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            concept = f"<{uri_of(row['id'])}>"
            lines.append(f"{concept} a skos:Concept; skos:prefLabel {literal(row['name'])}")
            for synonym in filter(None, row["synonyms"].split("|")):
                lines.append(f"{concept} skos:altLabel {literal(synonym)}")
            for parent in filter(None, row["parent"].split("|")):
                lines.append(f"{concept} skos:broader <{uri_of(parent)}>")
                lines.append(f"<{uri_of(parent)}> skos:narrower {concept}")
    path.write_text("".join(f"{line} .\n" for line in lines), encoding="utf-8")
