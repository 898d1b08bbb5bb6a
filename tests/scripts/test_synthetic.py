import json
from collections import Counter, defaultdict

import pytest
import synthetic


def corpus(*shape):
    return [json.loads(line) for line in synthetic.lines(*shape)]


def test_the_shape_is_as_asked_and_seeded():
    documents = corpus(300, 40, 10, 30)
    assert documents == corpus(300, 40, 10, 30)
    assert len(documents) == 300
    for number, document in enumerate(documents):
        assert len(document["text"].split(" ")) == 10
        assert len(set(document["labels"])) == 30
        assert f"L{number % 40}" in document["labels"]


def test_a_third_of_a_text_is_its_labels_cues():
    counts = defaultdict(Counter)
    for document in corpus(2000, 2, 30, 1):
        counts[document["labels"][0]].update(document["text"].split())
    cues = [n for word, n in counts["L0"].items() if n > 50 and word not in counts["L1"]]
    assert len(cues) == 3
    assert sum(cues) == 1000 * 10


def test_more_labels_on_a_document_than_exist_is_refused():
    with pytest.raises(ValueError, match="from 1 to 2 labels"):
        corpus(1, 2, 30, 3)
