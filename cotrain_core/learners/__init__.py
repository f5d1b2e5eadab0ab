"""The built-in learners, by the names that specs use."""

from cotrain_core.learners.base import Learner
from cotrain_core.learners.naive_bayes import Bernoulli, Multinomial
from cotrain_core.learners.svm import LinearSvm

LEARNERS: dict[str, type[Learner]] = {
    "multinomial-nb": Multinomial,
    "bernoulli-nb": Bernoulli,
    "linear-svm": LinearSvm,
}
