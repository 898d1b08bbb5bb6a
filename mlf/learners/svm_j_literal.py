"""The reading of SVM-J that comes near the paper's row. It is here to explain that row."""

from dataclasses import dataclass

from mlf.learners.svm import Svm


@dataclass(frozen=True, kw_only=True)
class SvmJLiteral(Svm):
    """A negative costs n₊/n₋ times C, and a positive C."""

    name = "svm-j-literal"

    def class_costs(self, n_negatives: int, n_positives: int) -> tuple[float, float]:
        return n_positives / n_negatives, 1
