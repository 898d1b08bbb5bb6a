"""Fine-tunes a transformer with Hugging Face's `transformers`, from files to predictions.

    transformer_peer.py TRAIN TEST FOLDER [--language CODE]

It follows the usual recipe: all weights, AdamW, warm-up and linear decay, batches of similar
length, and bfloat16. A tenth of the training file chooses the epoch and the thresholds. FOLDER gets
predictions.jsonl. It does not use mlf.
"""

import argparse
import copy
import sys
from pathlib import Path

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from peer import CORES, read, texts, write
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MultiLabelBinarizer
from transformers.trainer_pt_utils import get_length_grouped_indices

_EPOCHS, _BATCH, _RATE, _WARM_UP_SHARE, _MAX_TOKENS = 5, 16, 4e-5, 0.06, 256
_THRESHOLDS = np.arange(0.02, 0.8, 0.02)
# A label with fewer held-out documents keeps the threshold that all labels share.
_MIN_FOR_A_THRESHOLD = 30

TokenIds = list[list[int]]


class FineTuned:
    def __init__(self, name: str, y: NDArray[np.int_]) -> None:
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self._model = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, num_labels=y.shape[1]
        )
        # Starting at the labels' base rates saves most of an epoch.
        rates = torch.tensor((y.sum(axis=0) + 0.5) / (len(y) + 1), dtype=torch.float32)
        self._model.classifier.out_proj.bias.data = rates.logit()

    def tokenized(self, strings: list[str]) -> TokenIds:
        return self._tokenizer(strings, truncation=True, max_length=_MAX_TOKENS)["input_ids"]

    def fit(
        self, x: TokenIds, y: NDArray[np.int_], x_held: TokenIds, y_held: NDArray[np.int_]
    ) -> NDArray[np.float32]:
        """Keep the epoch with the best average precision, and return its held-out scores."""
        n_steps = _EPOCHS * -(-len(x) // _BATCH)
        optimizer = torch.optim.AdamW(self._model.parameters(), _RATE, fused=True)
        schedule = transformers.get_linear_schedule_with_warmup(
            optimizer, _WARM_UP_SHARE * n_steps, n_steps
        )
        best, occur = -1.0, y_held.any(axis=0)
        for epoch in range(_EPOCHS):
            self._model.train()
            order = get_length_grouped_indices(list(map(len, x)), _BATCH)
            for start in range(0, len(order), _BATCH):
                rows = order[start : start + _BATCH]
                logits, truth = self._logits([x[row] for row in rows]), torch.tensor(y[rows])
                optimizer.zero_grad()
                torch.nn.BCEWithLogitsLoss()(logits, truth.float()).backward()
                torch.nn.utils.clip_grad_norm_(self._model.parameters(), 1.0)
                optimizer.step()
                schedule.step()
            scores = self.probabilities(x_held)
            precision = average_precision_score(y_held[:, occur], scores[:, occur])
            print(f"Epoch {epoch + 1}: average precision {precision:.3f}", file=sys.stderr)
            if precision > best:
                best, weights, held = precision, copy.deepcopy(self._model.state_dict()), scores
        self._model.load_state_dict(weights)
        return held

    @torch.inference_mode()
    def probabilities(self, x: TokenIds) -> NDArray[np.float32]:
        self._model.eval()
        order = np.argsort(list(map(len, x)))
        batches = np.array_split(order, -(-len(x) // (2 * _BATCH)))
        logits = torch.cat([self._logits([x[row] for row in rows]) for rows in batches])
        return logits.sigmoid().numpy()[order.argsort()]

    def _logits(self, x: TokenIds) -> torch.Tensor:
        inputs = self._tokenizer.pad({"input_ids": x}, return_tensors="pt")
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            return self._model(**inputs).logits.float()


def tuned_thresholds(scores: NDArray[np.float32], y: NDArray[np.int_]) -> NDArray[np.float64]:
    """Choose one threshold for micro and macro F1, and then each common label's for its F1."""

    def shared_f1(threshold: float) -> float:
        averages = "micro", "macro"
        return sum(f1_score(y, scores > threshold, average=x, zero_division=0) for x in averages)

    f1s = [f1_score(y, scores > x, average=None, zero_division=0) for x in _THRESHOLDS]
    by_label, shared = _THRESHOLDS[np.argmax(f1s, axis=0)], max(_THRESHOLDS, key=shared_f1)
    return np.where(y.sum(axis=0) >= _MIN_FOR_A_THRESHOLD, by_label, shared)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("train", "test", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--language", default="en")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(CORES)

    documents, binariser = read(arguments.train), MultiLabelBinarizer()
    y = binariser.fit_transform(row["labels"] for row in documents)
    name = "roberta-base" if arguments.language == "en" else "xlm-roberta-base"
    model = FineTuned(f"FacebookAI/{name}", y)
    x_fit, x_held, y_fit, y_held = train_test_split(
        model.tokenized(texts(documents)), y, test_size=0.1, random_state=0
    )
    thresholds = tuned_thresholds(model.fit(x_fit, y_fit, x_held, y_held), y_held)
    scores = model.probabilities(model.tokenized(texts(read(arguments.test))))
    chosen = scores > thresholds
    if y.any(axis=1).all():
        chosen[np.arange(len(scores)), scores.argmax(axis=1)] = True
    with (arguments.folder / "predictions.jsonl").open("w", encoding="utf-8") as file:
        write(file, binariser.classes_, [row.nonzero()[0] for row in chosen])


if __name__ == "__main__":
    main()
