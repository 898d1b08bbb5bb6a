"""The pretrained encoders that mlf chooses. docs/reference/encoders.md gives the evidence."""

import logging
import re
from collections.abc import Sequence

from mlf.features.options import FeatureOptions

log = logging.getLogger(__name__)

E5_BASE = "intfloat/e5-base-v2@f52bf8ec8c7124536f0efb74aca902b2995e5bcd"
E5_SMALL = "intfloat/e5-small-v2@ffb93f3bd4047442299a41ebb6fa998a38507c52"
MINI_LM = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
MULTILINGUAL = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    "@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
ROBERTA = "FacebookAI/roberta-base@e2da8e2f811d1448a5b465c236feacd80ffbac7b"
XLM_ROBERTA = "FacebookAI/xlm-roberta-base@e73636d4f797dec63c3081bb6ed5c7b0bb3f2089"

# The most tokens that each English encoder is chosen for: a few minutes' work for two cores.
_BUDGETS = {E5_BASE: 500_000, E5_SMALL: 2_000_000}
_CHARACTERS_PER_TOKEN = 4.5
# With fewer labelled documents, the model rests on the labels' names. E5 matches those no better.
_MIN_LABELLED_FOR_E5 = 10

_COMMON_IN_ENGLISH = re.compile(r"\b(?:the|of|and|to|for|with|that|this|from|you|my|it|are|how)\b")
# In English prose there is one in about 35.
_CHARACTERS_PER_COMMON_WORD, _TEXTS_LOOKED_AT = 150, 1000


def default_encoder(
    language: str, labelled: Sequence[str], unlabelled: Sequence[str], max_tokens: int
) -> str:
    """Return the best frozen encoder that can read the labelled texts within its budget.

    English is also the default language, so the texts are checked.
    """
    if language != "en":
        return MULTILINGUAL
    texts = [*labelled, *unlabelled]
    if not _are_english(texts[:: 1 + len(texts) // _TEXTS_LOOKED_AT]):
        log.info("Not all the texts look English, so mlf uses the multilingual encoder")
        return MULTILINGUAL
    if len(labelled) < _MIN_LABELLED_FOR_E5:
        return MINI_LM
    n_tokens = sum(min(len(text) / _CHARACTERS_PER_TOKEN + 4, max_tokens) for text in labelled)
    return next((name for name, budget in _BUDGETS.items() if n_tokens <= budget), MINI_LM)


def encoder_to_tune(frozen: str, options: FeatureOptions) -> str | None:
    """Return the model to fine-tune beside the `frozen` one, or None if the user has named one.

    A masked language model adds more than the frozen encoder would if that were tuned, because
    their errors differ.
    """
    if options.encoder:
        return None
    return XLM_ROBERTA if MULTILINGUAL.startswith(f"{frozen}@") else ROBERTA


def _are_english(texts: Sequence[str]) -> bool:
    """Return whether common English words are frequent, and in nearly every longer text."""
    starts = [text[:1000].lower() for text in texts]
    counts = [len(_COMMON_IN_ENGLISH.findall(text)) for text in starts]
    in_longer = [count > 0 for count, text in zip(counts, starts, strict=True) if len(text) > 150]
    is_frequent = sum(counts) >= sum(map(len, starts)) // _CHARACTERS_PER_COMMON_WORD
    return is_frequent and sum(in_longer) >= 0.8 * len(in_longer)
