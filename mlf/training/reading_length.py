"""How many tokens of each text the encoder reads. The number is chosen on a sample."""

import logging
import zlib
from dataclasses import replace

import numpy as np

from mlf.arrays import Bools, Floats
from mlf.features.batch import Batch
from mlf.features.encoder.vectorizer import MAX_TOKENS, Encoder
from mlf.features.subwords import Subwords
from mlf.metrics import pooled_average_precision
from mlf.signals.base import Training

log = logging.getLogger(__name__)

_LENGTHS = (MAX_TOKENS, 512, 128, 64)
# With fewer documents, the trial would cost about as much as it could save.
_SAMPLE, _MIN_DOCUMENTS = 500, 2500
# A length is tried if it reads at most this share of the tokens that the next longer one does.
_MAX_SHARE = 0.75
# In average precision. The encoder counts for more on a sample than it will on the whole.
_TOLERANCE = 0.015
_PENALTY = 0.5


def with_reading_length(data: Training) -> Training:
    options, texts = data.options, data.batch.texts
    if not options.has_encoder or options.encoder_tokens or len(texts) < _MIN_DOCUMENTS:
        return data
    # The sample is drawn by hash, so that a few more documents seldom change it or the choice.
    hashes = [zlib.crc32(text.encode(errors="replace")) for text in texts]
    order = np.argsort(hashes, kind="stable")
    rows = np.sort(order[data.truth.unknown_by_document[order] == 0][:_SAMPLE])
    yes = data.truth.yes[rows]
    yes = yes[:, yes.getnnz(axis=0) > 1].toarray()
    encoder = Encoder.chosen(data.batch, options)
    sizes = np.array([encoder.count_tokens(texts[row]) for row in rows])
    lengths = [MAX_TOKENS]
    for length in _LENGTHS[1:]:
        if sizes.clip(max=length).sum() < _MAX_SHARE * sizes.clip(max=lengths[-1]).sum():
            lengths.append(length)
    if len(lengths) == 1 or not yes.size:
        return data

    sample = Batch([data.batch.documents[row] for row in rows], data.batch.tokenizer)
    words, precisions = Subwords.fit(sample)[1], {}
    for length in lengths:
        title, truncating = f"Trying {length} tokens a text", encoder.altered(max_tokens=length)
        vectors = truncating.encode(sample.texts, data.batch.executor, title).vectors
        precisions[length] = _average_precision(
            (words @ words.T).toarray() + vectors @ vectors.T, yes
        )
    chosen = min(
        length
        for length in precisions
        if precisions[length] >= max(precisions.values()) - _TOLERANCE
    )
    log.info(
        "The encoder reads the first %d tokens of a text; --encoder-tokens sets another number. "
        "On %d documents, the average precision is %s",
        *(
            chosen,
            len(rows),
            ", ".join(f"{precisions[n]:.1%} with {n}" for n in sorted(precisions)),
        ),
    )
    return replace(data, options=replace(options, encoder_tokens=chosen))


def _average_precision(kernel: Floats, yes: Bools) -> float:
    """Of all pairs (N, K), by leave-one-out kernel ridge regression: ŷᵢ = yᵢ − (G⁻¹y)ᵢ / G⁻¹ᵢᵢ."""
    inverse = np.linalg.inv(kernel + 1 + _PENALTY * np.eye(len(kernel)))
    scores = yes - inverse @ yes / inverse.diagonal()[:, None]
    return pooled_average_precision(scores, yes)
