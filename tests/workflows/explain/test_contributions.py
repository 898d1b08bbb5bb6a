from dataclasses import replace

import numpy as np
import pytest

import mlf
from mlf.io import read_documents
from mlf.workflows.arguments import as_pipeline
from mlf.workflows.explain.contributions import explain_document
from mlf.workflows.explain.evidence import evidence_of, pair_of, slopes_of, values_of
from tests.support import news
from tests.trained import SAVED_METHODS, news_run, numbers_file, numbers_run

TEXT = "Barley and wheat harvests: the millers report a barrel of grain?"


def explained(model, text=TEXT, **options):
    return explain_document(model, mlf.Document(1, text=text), **options)


def total(reasons):
    return reasons.baseline + sum(reasons.terms.values()) + reasons.not_in_terms


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize("method", sorted(SAVED_METHODS - {"kernel-ridge"}))
def test_the_parts_add_up_to_the_score_that_predict_gives(method):
    model = as_pipeline(news_run(method))
    for text in [TEXT, "", *(text for text, _ in news(5, seed=3))]:
        (ranked,), (chosen,) = (
            model.predict([mlf.Document(1, text=text)], top_k=5),
            mlf.Model(model).predict([text]),
        )
        for column, name in enumerate(model.labels):
            (reasons,) = explained(model, text, label=column)
            score = sigmoid(total(reasons)) if method == "stack" else total(reasons)
            assert score == pytest.approx(ranked.scores[name], abs=1e-4)
            assert reasons.score == pytest.approx(ranked.scores[name], abs=1e-5)
            assert (reasons.decision == "predicted") == (name in chosen.labels)
            assert reasons.share_not_in_terms == 0


def test_a_linear_models_contribution_is_weight_times_value():
    model = as_pipeline(news_run("svm"))
    (reasons,) = explained(model, "wheat wheat barrel the", label=model.labels.index("grain"))
    weights = model.classifier.bases[0].scorer.weights[:, model.labels.index("grain")]
    weights = weights if isinstance(weights, np.ndarray) else weights.toarray().ravel()
    by_term = dict(zip(model.space.views["terms"].vocabulary, weights, strict=True))
    expected = {"wheat": by_term["wheat"] * 2 / 3, "barrel": by_term["barrel"] / 3}
    assert reasons.terms == pytest.approx(expected)


def test_a_person_reads_the_texts_own_words():
    grain = explained(as_pipeline(news_run()))[0]
    assert grain.label == "grain"
    words = {word for term in grain.terms for word in term.split()}
    assert words <= set(TEXT.lower().replace(":", "").replace("?", " ?").split())
    # Neither is a training word: they count by their prefixes alone.
    assert min(grain.terms["harvests"], grain.terms["millers"]) > 0
    assert grain.terms["barley"] > 0 > grain.terms["barrel"]


def test_a_stem_is_shown_as_the_word_that_was_written():
    model = mlf.train(news(100), method="svm", stemmer="porter", ngrams=2, jobs=1).pipeline
    (reasons,) = explained(model, "harvesting wheat", label=model.labels.index("grain"))
    assert reasons.terms["harvesting"] > 0
    assert total(reasons) == pytest.approx(reasons.score, abs=1e-5)


def test_a_stacks_baseline_is_the_network_on_inputs_without_evidence():
    model = as_pipeline(news_run())
    stack, label = replace(model.classifier.combiner, uncertainty=0), model.labels.index("grain")
    table = model.classifier.table(model.read([mlf.Document(1, text=TEXT)]))
    evidence, described = evidence_of(model), stack.facts.with_context(table, stack.width)
    pair = pair_of(stack, table, label)
    assert values_of(pair, evidence)[-1] == pytest.approx(1)

    inputs = described.stacked(stack.inputs)[described.labels == label][0]
    baselines = np.array([each.baselines[label] for each in evidence])
    own = dict(zip(stack.inputs, inputs, strict=True))
    own |= dict(zip((each.signal for each in evidence), baselines, strict=True))
    own |= {"name_present": 0, "name_absent": stack.facts.recalls["name"][label]}
    expected = stack.network.logits(np.array([list(own.values())]))[0] + stack.offsets[label]
    found, _ = slopes_of(stack, pair, label, evidence, baselines)
    assert found == pytest.approx(expected, abs=1e-4)


def test_near_misses_follow_the_predicted_labels():
    model = as_pipeline(news_run())
    text = "wheat barley harvest barrel refinery"
    first, second = model.predict([mlf.Document(1, text=text)], top_k=2)[0].scores.items()
    found = explained(model, text, threshold=(first[1] + second[1]) / 2)
    assert [(r.label, r.decision) for r in found] == [
        (first[0], "predicted"),
        (second[0], "near miss"),
    ]
    assert [r.decision for r in explained(model, "wheat barley harvest silo")] == [
        "predicted",
        "not predicted",
    ]


def test_a_label_off_the_shortlist_is_explained_as_such():
    model = mlf.train(news(100), options={"candidates": 2}, jobs=1).pipeline
    (reasons,) = explained(model, "wheat silo barrel tanker", label=model.labels.index("007"))
    assert reasons.decision == "not shortlisted"
    assert sigmoid(total(reasons)) == pytest.approx(reasons.score, abs=1e-5)


def test_a_label_on_every_document_owes_nothing_to_terms():
    model = mlf.train([(text, [*labels, "all"]) for text, labels in news(60)], jobs=1).pipeline
    (reasons,) = explained(model, label=model.labels.index("all"))
    assert (reasons.decision, reasons.score, reasons.terms) == ("predicted", 1, {})


def test_a_kernels_share_is_set_apart_from_the_features():
    model = as_pipeline(numbers_run())
    documents = read_documents([str(numbers_file())], model.read_options)
    document = next(each for each in documents if "hot" in each.labels)
    (reasons,) = explain_document(model, document, label=model.labels.index("hot"))
    assert max(reasons.terms, key=reasons.terms.get) == "m0"
    assert 0 < reasons.share_not_in_terms < 1
    assert sigmoid(total(reasons)) == pytest.approx(reasons.score, abs=1e-5)
