"""A run as one self-contained HTML page."""

import base64
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup

from mlf.arrays import Ints, Sparse
from mlf.data import Document
from mlf.data.document import excerpt
from mlf.data.hierarchy import Hierarchy
from mlf.ensemble.decisions import DEFAULT_WIDTH
from mlf.io.writers.escape import escape_terminal
from mlf.io.writers.tables import Percent
from mlf.metrics import (
    AVERAGES,
    LabelMetrics,
    bootstrap_intervals,
    per_label,
    ranked_hits,
    reliability,
)
from mlf.metrics.calibration import MIN_PROBABILITY
from mlf.metrics.mistakes import Mistake, confident_mistakes, confusions, precision_by_recall
from mlf.model.pipeline import Pipeline
from mlf.training.source_files import scored_documents, training_texts
from mlf.training.suspects import MAX_QUOTED, suspects
from mlf.workflows.explain.contributions import explain_document
from mlf.workflows.explain.passages import Passage
from mlf.workflows.promises.promises import CURVE, Promises, broken_note, outcome_on, why_no_promise
from mlf.workflows.promises.tables import SELF_SCORED
from mlf.workflows.report import plots
from mlf.workflows.report.scores import (
    AGREEMENT_ONLY,
    absent_labels_notes,
    caption,
    ceiling_notes,
    forward_notes,
    idle_labels_notes,
    machine_notes,
    overlap_notes,
    unknown_notes,
)

if TYPE_CHECKING:
    from mlf.training.evaluation.evaluation import Evaluation
    from mlf.training.run import Run

MAX_LABEL_ROWS = 5000

_MAX_BRANCHES = 2000
_MAX_CONFUSIONS = 12
_MAX_CHARACTERS = 400


class _Case(NamedTuple):
    """A mistake, as the page shows it."""

    id: str | int
    label: str
    score: str
    true_labels: list[str]
    given_labels: list[str]
    excerpt: str | None
    passages: Sequence[Passage]


class _Suspect(NamedTuple):
    """A training label that may be wrong or missing, as the page shows it."""

    id: str | int
    label: str
    problem: str
    score: str
    true_labels: list[str]
    excerpt: str | None


class _Branch(NamedTuple):
    # Counted as if each document also had the ancestors of its labels.
    metrics: LabelMetrics
    children: list["_Branch"]


def render_report(run: "Run", name: str, config_text: str, *, may_quote: bool = True) -> str:
    """Return the page. It quotes the run's input files if it `may_quote`, or else its excerpts."""
    evaluation = run.evaluation
    documents = scored_documents(run) if may_quote else [None] * len(evaluation.ids)
    truth, predicted = evaluation.truth, evaluation.predicted
    captions = [caption(label, evaluation.names) for label in evaluation.labels]
    metrics, hierarchy = per_label(truth, predicted, captions), evaluation.hierarchy
    trained = run.record["train"]["label_counts"]
    counts = np.array([trained.get(label, 0) for label in evaluation.labels])
    listed = sorted(evaluation.averaged_labels.tolist(), key=lambda k: -metrics[k].support)
    given, missed = confident_mistakes(truth, predicted, *evaluation.ranked)
    style, script = _asset("report.css"), _asset("report.js")
    return _template().render(
        name=name,
        run=run,
        documents=len(evaluation.ids),
        averages=AVERAGES,
        intervals=bootstrap_intervals(
            truth, predicted, groups=evaluation.groups, averaged=evaluation.averaged
        ),
        notes=list(_notes(run)),
        label_rows=[(metrics[k], int(counts[k])) for k in listed[:MAX_LABEL_ROWS]],
        n_labels=len(listed),
        tree=_label_tree(hierarchy, truth, predicted, captions) if hierarchy else [],
        depths=evaluation.by_depth(),
        max_branches=_MAX_BRANCHES,
        metrics=metrics,
        confusions=confusions(truth, predicted, _MAX_CONFUSIONS),
        given=[_case(x, evaluation, captions, documents[x.row], run.pipeline) for x in given],
        missed=[_case(x, evaluation, captions, documents[x.row]) for x in missed],
        suspects=_suspects(run, may_quote),
        may_quote=may_quote,
        **_promises(run),
        made={key: list(_flattened(value)) for key, value in _sections(run.record).items()},
        config=Markup("\n").join(map(_as_text, config_text.splitlines())),
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; img-src data:; base-uri 'none'; "
        f"style-src {_allowed(style)}; script-src {_allowed(script)}",
        **_plots(run, metrics, counts),
    )


def _plots(run: "Run", metrics: Sequence[LabelMetrics], counts: Ints) -> dict[str, Any]:
    evaluation = run.evaluation
    tested = [k for k, each in enumerate(metrics) if each.support and counts[k]]
    labels, scores = evaluation.ranked
    hits = ranked_hits(evaluation.truth, labels, scores)
    curve = precision_by_recall(scores, hits, evaluation.truth.nnz)
    operating_point = run.metrics["micro_recall"], run.metrics["micro_precision"]
    bins = None
    if run.pipeline.classifier.combiner.gives_probabilities:
        bins = reliability(scores[:, :DEFAULT_WIDTH], hits[:, :DEFAULT_WIDTH])
    return {
        "frequency": plots.frequency_plot([metrics[k] for k in tested], counts[tested]),
        "precision_recall": plots.precision_recall_plot(*curve, operating_point),
        "bins": bins,
        "calibration": plots.calibration_plot(bins) if bins and len(bins.sizes) else None,
        "min_probability": f"{MIN_PROBABILITY:.0%}",
    }


def _label_tree(
    hierarchy: Hierarchy, truth: Sparse, predicted: Sparse, captions: Sequence[str]
) -> list[_Branch]:
    """Return the roots of a tree of the most used labels, each under its deepest parent."""
    truth, predicted = hierarchy.closed(truth), hierarchy.closed(predicted)
    metrics, uses = per_label(truth, predicted, captions), (truth + predicted).getnnz(axis=0)
    # A parent is used at least as often as its child, so it comes first.
    shown = np.lexsort((hierarchy.depths, -uses))[: min(_MAX_BRANCHES, np.count_nonzero(uses))]
    below: defaultdict[int, list[_Branch]] = defaultdict(list)
    for label, parent in zip(shown.tolist(), hierarchy.main_parents[shown].tolist(), strict=True):
        below[-1 if parent == label else parent].append(_Branch(metrics[label], below[label]))
    return below[-1]


def _promises(run: "Run") -> dict[str, Any]:
    if why_no_promise(run):
        return {"promises": []}
    promises = Promises(run)
    curve = [outcome_on(run.evaluation, promises.at(precision)) for precision in CURVE]
    return {
        "promises": curve,
        "promise_plot": plots.promise_plot(curve),
        "self_scored": SELF_SCORED,
        "broken": broken_note(curve),
    }


def _suspects(run: "Run", may_quote: bool) -> list[_Suspect]:
    model, held_out = run.pipeline, run.held_out
    if not (held_out and held_out.ids and model.classifier.combiner.gives_probabilities):
        return []
    captions = [caption(label, model.names) for label in model.labels]
    listed = suspects(held_out, MAX_QUOTED)
    texts = [held_out.excerpts.get(str(each.row)) for each in listed]
    if may_quote and None in texts:
        texts = training_texts(run, held_out, [each.row for each in listed])
    return [
        _Suspect(
            held_out.ids[each.row],
            captions[each.label],
            each.problem,
            f"{each.score:.3f}",
            [captions[k] for k in held_out.truth.yes[each.row].indices],
            text and excerpt(text),
        )
        for each, text in zip(listed, texts, strict=True)
    ]


def _notes(run: "Run") -> Iterator[str]:
    """Yield what a reader must know before trusting the metrics."""
    evaluation = run.evaluation
    if evaluation.split == "out-of-fold":
        yield (
            "There was no test split, so the scores come from cross-validation: each training "
            "document was labelled by models that were fitted without it."
        )
    if evaluation.by_machine:
        yield AGREEMENT_ONLY
    yield from machine_notes(run.record.get("machine"))
    if evaluation.split == "dev":
        yield (
            "There was no test split. The thresholds were chosen on these development documents, "
            "so the scores may be too high."
        )
    if run.config.run.refit:
        yield "After it was scored, the model was trained again with these documents included."
    yield from (*overlap_notes(evaluation), *forward_notes(run.record.get("forward")))
    repeated = (run.record.get("test") or {}).get("also_in_train")
    if repeated and evaluation.overlap is None:
        yield f"Test documents that are also in the training data: {repeated}."
    yield from unknown_notes(evaluation.unknown_pairs, evaluation.untagged_documents)
    if unseen := len(evaluation.unseen_labels):
        yield f"Labels never seen in training count as missed: {unseen}."
    n_averaged = len(evaluation.averaged_labels)
    yield from idle_labels_notes(n_averaged, len(evaluation.labels))
    yield from absent_labels_notes(evaluation.n_absent, n_averaged)
    yield from ceiling_notes(float((evaluation.truth.getnnz(axis=1) > 0).mean()))


def _case(
    mistake: Mistake,
    evaluation: "Evaluation",
    captions: Sequence[str],
    document: Document | None,
    model: Pipeline | None = None,
) -> _Case:
    """Describe a mistake. With a `model`, also find the passages that support the label."""
    score, quote = mistake.score, evaluation.excerpts.get(str(mistake.row))
    passages: Sequence[Passage] = ()
    if document and document.text is not None:
        quote = excerpt(document.text)
        if model and not model.external_names:
            passages = explain_document(model, document, label=mistake.label)[0].passages
    return _Case(
        evaluation.ids[mistake.row],
        captions[mistake.label],
        f"≤ {np.ceil(score * 1000) / 1000:z.3f}" if mistake.is_bound else f"{score:z.3f}",
        [captions[k] for k in evaluation.truth[mistake.row].indices],
        [captions[k] for k in evaluation.predicted[mistake.row].indices],
        quote,
        passages,
    )


def _sections(record: Mapping[str, Any]) -> dict[str, Any]:
    def picked(*keys: str) -> dict[str, Any]:
        return {key: record.get(key) for key in keys}

    return {
        "Data": picked("train", "test"),
        "Model": {"": record.get("findings"), **picked("encoder")},
        "Run": {**picked("created", "seed", "jobs"), "seconds:": record.get("seconds")},
        "Versions": record.get("versions"),
    }


def _flattened(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Turn nested JSON into named lines, without the parts that have an entry for each label."""
    if isinstance(value, dict):
        for key, item in value.items():
            if key not in ("label_counts", "by_label"):
                yield from _flattened(item, f"{name} {key.replace('_', ' ')}".strip())
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for number, item in enumerate(value, start=1):
            line = ", ".join(f"{key} {text}" for key, text in _flattened(item))
            yield f"{name.removesuffix('s')} {number}", line
    elif isinstance(value, list):
        yield name, ", ".join(text for item in value for _, text in _flattened(item))
    elif isinstance(value, float):
        yield name, f"{value:.4g}"
    elif value is not None:
        yield name, value if isinstance(value, str) else json.dumps(value)


def _as_text(value: Any) -> Any:
    """Spell out control codes and shorten a long text. Jinja then escapes the markup."""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return escape_terminal(value[:_MAX_CHARACTERS]) + ("…" if len(value) > _MAX_CHARACTERS else "")


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "percent": Percent,
        "thousands": "{:,}".format,
        "across": plots.across,
        "down": plots.down,
    }
    environment.globals |= {"WIDTH": plots.WIDTH, "HEIGHT": plots.HEIGHT}
    return environment.get_template("report.html.j2")


def _asset(name: str) -> str:
    return files("mlf.workflows.report").joinpath(name).read_text(encoding="utf-8")


def _allowed(content: str) -> str:
    """Name the page's own style or script by its hash, so that a browser runs no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
