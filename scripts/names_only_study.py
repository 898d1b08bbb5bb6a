"""What a vocabulary and unlabelled texts give, with no labelled document.

    python scripts/names_only_study.py DATA_FOLDER

It scores test splits, and so must choose no setting.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora
import studies

import mlf
from mlf.io.writers.tables import Cell, Percent, Table

CORPORA = ("ohsumed", "nlupp-banking", "goemotions", "esco")
_UNLABELLED, _LONG_TEXTS_SCORED = 1000, 1000


def unlabelled_and_test(name: str, data: Path) -> tuple[list[mlf.Document], list[mlf.Document]]:
    if name == "esco":
        texts, test = (mlf.read(data / name / f"{split}.jsonl.xz") for split in ("dev", "test"))
        return list(texts.documents), list(test.documents)
    train, scored = corpora.splits(name, data)
    if name == "nlupp-banking":  # Its training split is too small.
        both = studies.shuffled(train + scored, 0)
        return both[::2], both[1::2]
    scored = studies.shuffled(scored, 0)[: _LONG_TEXTS_SCORED if name == "ohsumed" else None]
    return studies.shuffled(train, 0)[:_UNLABELLED], scored


def vocabulary_of(name: str, data: Path, documents: list[mlf.Document], folder: Path) -> Path:
    """A corpus with none has its labels as their names."""
    if not (vocabulary := data / name / "vocabulary.tsv").exists():
        vocabulary = folder / "names.csv"
        labels = sorted({label for document in documents for label in document.labels or ()})
        vocabulary.write_text("\n".join(["id,name", *(f"{x},{x}" for x in labels)]))
    return vocabulary


def with_names_only(name: str, data: Path) -> list[Cell]:
    texts, test = unlabelled_and_test(name, data)
    row: list[Cell] = [name, len(texts), len(test)]
    with TemporaryDirectory() as folder:
        vocabulary = vocabulary_of(name, data, texts + test, Path(folder))
        given = {"vocabulary": vocabulary, "unlabelled": [replace(x, labels=None) for x in texts]}
        for effort in ("fast", "high"):
            run = mlf.train(test=test, effort=effort, jobs=1, **given)
            found = mlf.evaluate(run, test, metrics="rp@5") if name == "esco" else run
            row.append(Percent(found.metrics["rp@5" if name == "esco" else "macro_f1"]))
    return row


def main() -> None:
    given = studies.parser_of(__doc__).parse_args()
    rows = studies.on_all_cores(with_names_only, [(name, given.data) for name in CORPORA])
    title = "With no labelled document: macro F1, and on esco RP@5"
    table = Table(["Corpus", "Unlabelled", "Scored", "fast", "high"], rows, title=title)
    studies.write_page(given.out / "names-only.md", "Label names alone", __file__, [table])


if __name__ == "__main__":
    main()
