"""The commands, grouped as in `mlf --help`. This module imports none of them."""

from typing import NamedTuple


class Entry(NamedTuple):
    # As "module:function", in this package.
    source: str
    summary: str
    # What follows the command's name.
    examples: list[str]
    # The flags that `--help` shows. Empty means all.
    usual_flags: str = ""


SECTIONS = {
    "Train and use a model": {
        "stats": Entry(
            "stats:stats",
            "Show how a data file is read, and what it contains.",
            ["news.csv", "tickets.xlsx --text-column Body --label-column Topics"],
            "--test --text-column --label-column --label-separator --vocabulary --language "
            "--config --format",
        ),
        "train": Entry(
            "train:train",
            "Train a model, save it, and say how good it is.",
            [
                "news.csv --out model",
                "train.jsonl --test test.jsonl --effort high --out model",
                "--vocabulary labels.csv --unlabelled unlabelled.csv --effort high",
            ],
            "--out --test --text-column --label-column --language --effort --target --vocabulary "
            "--unlabelled --machine-tags --config --fail-under --force --quiet",
        ),
        "predict": Entry(
            "predict:predict",
            "Label documents with a trained model.",
            [
                "model new.csv --out labelled.csv",
                "model new.csv --precision 0.9",
                "model answers.xlsx --out coded.xlsx",
            ],
            "--out --format --layout --top-k --threshold --precision --target --text-column "
            "--id-column --keep-column --force --quiet",
        ),
        "count": Entry(
            "count:count",
            "Estimate each label's share of the documents.",
            ["model answers.xlsx --sample sample.xlsx --by region --out counts.png"],
            "--sample --by --weight-column --format --out --force --text-column --id-column",
        ),
        "explain": Entry(
            "explain:explain",
            "Show the words that lead the model to give a label.",
            ["model --label wheat", 'model --text "Wheat prices rose"'],
            "--label --text --data --id --terms --format",
        ),
    },
    "Improve the training data": {
        "suggest": Entry(
            "suggest:suggest",
            "Choose the documents that are most useful to label next.",
            [
                "model unlabelled.csv --count 100 --out batch-1.csv",
                "model unlabelled.csv --label cocoa",
                "answers.xlsx --random --count 200 --out sample.xlsx",
            ],
            "--count --random --out --label --format --vocabulary --label-config --text-column "
            "--id-column",
        ),
        "ask": Entry(
            "ask:ask",
            "Have a large language model (LLM) label documents.",
            [
                "model unlabelled.csv --dry-run",
                "model unlabelled.csv --llm MODEL --base-url URL --out answers.jsonl",
            ],
            "--llm --base-url --count --out --instructions --dry-run --parameter --concurrency "
            "--text-column",
        ),
        "audit": Entry(
            "audit:audit",
            "List training labels that are probably missing or wrong.",
            ["model --count 50 --out audit.csv"],
        ),
    },
    "Evaluate and compare": {
        "eval": Entry(
            "eval:evaluate",
            "Evaluate a model, or another tool's predictions.",
            ["model --data test.csv --per-label", "--truth test.csv --predictions theirs.jsonl"],
            "--data --truth --predictions --per-label --intervals --metric --target --precision "
            "--fail-on-broken-promise --fail-under --format",
        ),
        "report": Entry(
            "report:report",
            "Write an HTML report on a model's metrics and mistakes.",
            ["model --out report.html"],
        ),
        "compare": Entry(
            "compare:compare",
            "Compare several methods on the same data.",
            ["train.csv --test test.csv --method svm --method stack --seeds 3"],
            "--method --run --test --baseline --seeds --train-size --predictions --config "
            "--text-column --label-column --out --format",
        ),
        "features": Entry(
            "features:features",
            "Export feature matrices, labels and folds for other tools.",
            ["train.csv --test test.csv --out matrices --format libsvm"],
            "--out --format --view --test --folds --seed --config --text-column --label-column",
        ),
    },
    "Deploy and maintain": {
        "serve": Entry(
            "serve:serve", "Serve a model's predictions over HTTP.", ["model --port 8000"]
        ),
        "drift": Entry(
            "drift:drift",
            "Check whether new documents differ from the training data.",
            ["model today.csv --fail-on-drift"],
            "--fail-on-drift --format --text-column --quiet",
        ),
        "history": Entry(
            "history:history", "List the saved versions of a model, with their metrics.", ["model"]
        ),
        "rollback": Entry(
            "history:rollback", "Go back to an earlier version of a model.", ["model"]
        ),
        "cache": Entry(
            "cache:cache", "Show or clear the cache of intermediate results.", ["clear"]
        ),
    },
    "Reproduce the F-score paper": {
        "reproduce-table1": Entry(
            "reproduce:table1", "Table 1: the statistics of the corpora.", ["--format latex"]
        ),
        "reproduce-table2": Entry(
            "reproduce:table2", "Table 2: the comparison of all methods.", ["--format latex"]
        ),
        "reproduce-table3": Entry(
            "reproduce:table3", "Table 3: two base models against one.", ["--format latex"]
        ),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}
