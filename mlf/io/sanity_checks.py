"""Labels that could be read, but perhaps not as their owner meant."""

import logging
from collections.abc import Collection, Sequence

from mlf.data.corpus import Corpus
from mlf.io.flags import FILLERS, NONE_WORDS, filler_key
from mlf.io.labels.spellings import spelling_key
from mlf.io.settings import Settings

logger = logging.getLogger(__name__)

# Real corpora repeat a few documents. That is not worth a warning in every run.
_MAX_REPEAT_SHARE = 0.05
_MIN_DOCUMENTS = 20
# The space comes last, because it may only pad one of the others.
_RARE_SEPARATORS = ("::", "//", " - ", " and ", *"\t/+#&~:^*\\·•", " ")


def doubt_labels(corpus: Corpus, settings: Settings) -> None:
    """Report the first doubt of each kind about a corpus's label names."""
    options = settings.options
    # A label that has a column of its own is meant as it is written.
    columns = {name for schema in corpus.layouts if schema.flags for name in schema.labels}
    names = [name for name in corpus.label_names if name not in columns]
    if not options.fillers:
        _doubt_fillers(corpus, names, settings)
    if not (options.spellings or settings.has_vocabulary):
        _doubt_spellings(corpus, names, settings)
    has_cells = any(schema.row_per_label for schema in corpus.layouts)
    if has_cells and not (options.label_separator or options.label_pattern):
        _doubt_unsplit(corpus, names, settings)
    sizes = (len(d.labels) for d in corpus.documents if d.labels is not None)
    n_labels = len(corpus.label_names)
    if len(corpus) >= _MIN_DOCUMENTS and names and all(size == n_labels for size in sizes):
        shown = ", ".join(map(repr, corpus.label_names[:5]))
        origin, problem = (
            corpus.documents[0].origin,
            f"every document has the labels {shown}, so there is nothing to tell apart",
        )
        if options.label_column or not any(schema.labels for schema in corpus.layouts):
            settings.warn_once(origin, problem)
        else:
            settings.doubt(
                origin,
                problem,
                {"--label-column": "with the name of the column that holds the labels"},
            )


def warn_of_leak(train: Corpus, test: Corpus) -> None:
    if (seen := test.count_among(train.fingerprints())) > _MAX_REPEAT_SHARE * len(test):
        message = (
            "%d of the %d test documents are also training documents, so the test metrics may be "
            "too high; remove them from the training or the test data"
        )
        logger.warning(message, seen, len(test))


def _doubt_fillers(corpus: Corpus, names: Sequence[str], settings: Settings) -> None:
    # In an explicit list, "none" in lower case is a class like any other.
    has_cells = any(schema.styles and schema.width for schema in corpus.layouts)
    words = FILLERS | NONE_WORDS
    if fillers := [x for x in names if filler_key(x) in words and (has_cells or x != "none")]:
        readings = {
            "--fillers drop": "if it means no label",
            "--fillers keep": "if it is a real label",
        }
        settings.doubt(
            _rows_with(corpus, fillers),
            f"{fillers[0]!r} may be a placeholder for an empty cell",
            readings,
        )


def _doubt_spellings(corpus: Corpus, names: Sequence[str], settings: Settings) -> None:
    first: dict[str, str] = {}
    # A list is read as typed, and so may have a space at the end of a name.
    pairs = [
        (a, b) for b in names if (a := first.setdefault(spelling_key(b), b)).strip() != b.strip()
    ]
    if pairs:
        more = f" (there are {len(pairs) - 1:,} more such pairs)" if len(pairs) > 1 else ""
        rows = min((_rows_with(corpus, [name]) for name in pairs[0]), key=len)
        problem = f"{pairs[0][0]!r} and {pairs[0][1]!r} may be one label{more}"
        readings = {
            "--spellings merge": "if they are one label",
            "--spellings keep": "if they are two labels",
        }
        settings.doubt(rows, problem, readings)


def _doubt_unsplit(corpus: Corpus, names: Sequence[str], settings: Settings) -> None:
    """Notice "oil gas" beside "oil" and "gas", or many names that are made of a few words."""
    if any(len(document.labels or ()) > 1 for document in corpus.documents):
        return
    known = set(names)
    for separator in _RARE_SEPARATORS:
        lists = {name: [part.strip() for part in name.split(separator)] for name in names}
        words = {part for parts in lists.values() for part in parts}
        parts = words if separator == " " and len(names) > 2 * len(words) else known
        if found := [x for x in names if len(lists[x]) > 1 and parts.issuperset(lists[x])]:
            readings = {
                f"--label-separator {separator!r}": "if it is several labels",
                "--label-separator ';'": "if it is one label",
            }
            problem = f"{found[0]!r} may be one label or several"
            settings.doubt(_rows_with(corpus, found), problem, readings)
            return


def _rows_with(corpus: Corpus, labels: Collection[str]) -> list[str]:
    wanted = set(labels)
    return [d.origin for d in corpus.documents if not wanted.isdisjoint(d.labels or ())]
