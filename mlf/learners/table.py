"""Every learner, by the name that `--method` and a config's `learners` use."""

from mlf.learners.base import Learner
from mlf.learners.kernel_ridge import KernelRidge
from mlf.learners.lrm_l import LrmL
from mlf.learners.selective_svm import SelectiveSvm

LEARNERS: dict[str, type[Learner]] = {
    learner.name: learner
    for learner in (
        LrmL,
        SelectiveSvm,
        KernelRidge,
    )
}
