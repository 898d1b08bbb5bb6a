"""SVM-J: an SVM whose two classes cost the same in all (Morik et al. 1999)."""

from dataclasses import dataclass

from mlf.learners.svm import Svm


@dataclass(frozen=True, kw_only=True)
class SvmJ(Svm):
    """A positive costs n₋/n₊ times C."""

    name = "svm-j"

    def class_costs(self, n_negatives: int, n_positives: int) -> tuple[float, float]:
        return 1, n_negatives / n_positives
