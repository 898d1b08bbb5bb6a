"""What each frozen encoder adds to the default method, by cross-validation on training documents.

python scripts/encoder_study.py DATA_FOLDER
"""

from pathlib import Path

import corpora
import studies

import mlf
from mlf.io.writers.tables import Percent, Table

CORPORA = ("valueeval", "unfair-tos", "goemotions", "anes-parties", "cooking", "nlupp-banking")
ENCODERS = (
    None,
    "intfloat/e5-base-v2",
    "intfloat/e5-small-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/all-MiniLM-L6-v2",
    "ibm-granite/granite-embedding-small-english-r2",
    "FacebookAI/roberta-base",
    "answerdotai/ModernBERT-base",
)
_DOCUMENTS = 1500


def mean_f1(encoder: str | None, corpus: str, data: Path) -> Percent:
    sample = studies.shuffled(corpora.splits(corpus, data)[0], 0)[:_DOCUMENTS]
    metrics = mlf.train(sample, encoder=encoder, jobs=1).metrics
    return Percent((metrics["micro_f1"] + metrics["macro_f1"]) / 2)


def main() -> None:
    given = studies.parser_of(__doc__).parse_args()
    rows = [
        [name or "None", *studies.on_all_cores(mean_f1, [(name, x, given.data) for x in CORPORA])]
        for name in ENCODERS
    ]
    title = f"The mean of micro and macro F1, on up to {_DOCUMENTS:,} documents, with one seed"
    table = Table(["Encoder", *CORPORA], rows, title=title)
    studies.write_page(given.out / "encoders.md", "Encoders", __file__, [table])


if __name__ == "__main__":
    main()
