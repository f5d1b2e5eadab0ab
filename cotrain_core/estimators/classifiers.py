"""A scikit-learn classifier for each algorithm, generated from what the algorithm declares."""

from dataclasses import MISSING, dataclass, field, fields, make_dataclass
from typing import Any

from cotrain_core.algorithms import ALGORITHMS
from cotrain_core.algorithms.base import Algorithm
from cotrain_core.component import DataFacts
from cotrain_core.estimators.base import SemiSupervisedClassifier, check_choice
from cotrain_core.estimators.docstrings import estimator_docstring
from cotrain_core.learners.base import Learner

# For each axis that an algorithm may use: the estimator's parameter for it, and the default
AXIS_PARAMETERS: dict[str, tuple[str, Any]] = {
    "split": ("views", "random"),
    "m": ("m", 1),
    "quota": ("quota", "equal"),
    "pool": ("pool", None),
    "select": ("select", "confident"),
}
SCHEDULES = {"simultaneous": "co-training", "sequential": "co-training-sequential"}


def make_classifier(algorithm_name: str, class_name: str, learner: str | None = None) -> Any:
    """Return a new subclass of `SemiSupervisedClassifier` that runs an algorithm.

    Args:
        algorithm_name: The algorithm's key in `ALGORITHMS`.
        class_name: The name of the new class, which must be assigned to it in this module.
        learner: The name of its default learner, if that is not multinomial Naive Bayes.
    """
    algorithm = ALGORITHMS[algorithm_name]
    defaults = _parameter_defaults(algorithm)
    cls = make_dataclass(
        class_name,
        [(name, Any, field(default=default)) for name, default in defaults.items()],
        bases=(SemiSupervisedClassifier,),
        namespace={"algorithm_class": algorithm, "default_learner": learner},
        eq=False,
        repr=False,
        kw_only=True,
    )
    cls.__module__ = __name__  # where pickle will look for it
    cls.__doc__ = estimator_docstring(cls)
    return cls


def _parameter_defaults(algorithm: Any) -> dict[str, Any]:
    """Return the parameters that an algorithm's estimator adds to those of the base class."""
    defaults = {
        name: default for axis, (name, default) in AXIS_PARAMETERS.items() if axis in algorithm.axes
    }
    if algorithm.asks_oracle:
        defaults["oracle"] = None
    for parameter in fields(algorithm):
        # scikit-learn allows only plain values as defaults, so None stands for a default learner.
        is_plain = parameter.default is not MISSING and not isinstance(parameter.default, Learner)
        defaults[parameter.name] = parameter.default if is_plain else None
    return defaults


@dataclass(eq=False, repr=False, kw_only=True)
class CoTrainingClassifier(make_classifier("co-training", "_CoTraining")):  # type: ignore[misc]
    """The one estimator for two algorithms, between which `schedule` chooses."""

    schedule: str = "simultaneous"

    def _make_algorithm(self, facts: DataFacts) -> Algorithm:
        check_choice(self.schedule, "schedule", tuple(SCHEDULES))
        return ALGORITHMS[SCHEDULES[self.schedule]]()


CoTrainingClassifier.__doc__ = estimator_docstring(CoTrainingClassifier)

SelfTrainingClassifier = make_classifier("self-training", "SelfTrainingClassifier")
NoExchangeClassifier = make_classifier("no-exchange", "NoExchangeClassifier")
VCT1Classifier = make_classifier("vct-1", "VCT1Classifier")
VCT2Classifier = make_classifier("vct-2", "VCT2Classifier")
EMClassifier = make_classifier("em", "EMClassifier")
CoEMClassifier = make_classifier("co-em", "CoEMClassifier")
CoBoostClassifier = make_classifier("co-boost", "CoBoostClassifier")
CoTestingClassifier = make_classifier("co-testing", "CoTestingClassifier")
UncertaintyReductionClassifier = make_classifier(
    "uncertainty-reduction", "UncertaintyReductionClassifier"
)
TriTrainingClassifier = make_classifier("tri-training", "TriTrainingClassifier")
DemocraticClassifier = make_classifier("democratic", "DemocraticClassifier")
RascoClassifier = make_classifier("rasco", "RascoClassifier")
CoForestClassifier = make_classifier("co-forest", "CoForestClassifier")
ThresholdSelfTrainingClassifier = make_classifier(
    "threshold-self-training", "ThresholdSelfTrainingClassifier", learner="logistic"
)
LabelSpreadingClassifier = make_classifier(
    "label-spreading", "LabelSpreadingClassifier", learner="ridge"
)
SmoothedRidgeClassifier = make_classifier(
    "smoothed-ridge", "SmoothedRidgeClassifier", learner="ridge"
)
CoTrainingAfreshClassifier = make_classifier(
    "co-training-afresh", "CoTrainingAfreshClassifier", learner="ridge"
)
