"""Every learner, by the name that `--method` and a config's `learners` use."""

from mlf.learners.base import Learner
from mlf.learners.kernel_ridge import KernelRidge
from mlf.learners.selective_svm import SelectiveSvm

LEARNERS: dict[str, type[Learner]] = {
    learner.name: learner
    for learner in (
        SelectiveSvm,
        KernelRidge,
    )
}
