"""An estimator for each algorithm, made from what the algorithm declares."""

from dataclasses import MISSING, dataclass, field, fields, make_dataclass
from typing import Any

from cotrain_core.algorithms import ALGORITHMS
from cotrain_core.algorithms.base import Algorithm
from cotrain_core.component import DataFacts
from cotrain_core.estimators.base import SemiSupervisedClassifier, check_choice
from cotrain_core.learners.base import Learner

# axis: the estimator's parameter for it, and its default
PARAMETERS: dict[str, tuple[str, Any]] = {
    "split": ("views", "random"),
    "m": ("m", 1),
    "quota": ("quota", "equal"),
    "pool": ("pool", None),
    "select": ("select", "confident"),
}
SCHEDULES = {"simultaneous": "co-training", "sequential": "co-training-sequential"}


def estimator_for(algorithm_name: str, class_name: str, learner: str | None = None) -> Any:
    algorithm: Any = ALGORITHMS[algorithm_name]
    defaults = dict(parameter for axis, parameter in PARAMETERS.items() if axis in algorithm.axes)
    defaults |= {"oracle": None} if algorithm.asks_oracle else {}
    defaults |= {
        own.name: None
        if own.default is MISSING or isinstance(own.default, Learner)
        else own.default
        for own in fields(algorithm)
    }
    about = f"The algorithm `{algorithm_name}` as a classifier. Rows with `y == -1` are unlabelled."
    made = make_dataclass(
        class_name,
        [(name, Any, field(default=default)) for name, default in defaults.items()],
        bases=(SemiSupervisedClassifier,),
        namespace={"algorithm_class": algorithm, "default_learner": learner, "__doc__": about},
        eq=False,
        repr=False,
        kw_only=True,
    )
    made.__module__ = __name__  # where pickle will look for it
    return made


@dataclass(eq=False, repr=False, kw_only=True)
class CoTrainingClassifier(estimator_for("co-training", "_CoTraining")):  # type: ignore[misc]
    """One classifier per view; each labels rows for all. Rows with `y == -1` are unlabelled.

    `views` is a split's name or lists of columns. In each of `k` rounds every classifier picks `m`
    rows per class. `schedule="sequential"` retrains a classifier just before it picks.
    """

    schedule: str = "simultaneous"

    def _algorithm(self, facts: DataFacts) -> Algorithm:
        check_choice(self.schedule, "schedule", tuple(SCHEDULES))
        return ALGORITHMS[SCHEDULES[self.schedule]]()


SelfTrainingClassifier = estimator_for("self-training", "SelfTrainingClassifier")
NoExchangeClassifier = estimator_for("no-exchange", "NoExchangeClassifier")
VCT1Classifier = estimator_for("vct-1", "VCT1Classifier")
VCT2Classifier = estimator_for("vct-2", "VCT2Classifier")
EMClassifier = estimator_for("em", "EMClassifier")
CoEMClassifier = estimator_for("co-em", "CoEMClassifier")
CoBoostClassifier = estimator_for("co-boost", "CoBoostClassifier")
CoTestingClassifier = estimator_for("co-testing", "CoTestingClassifier")
UncertaintyReductionClassifier = estimator_for(
    "uncertainty-reduction", "UncertaintyReductionClassifier"
)
TriTrainingClassifier = estimator_for("tri-training", "TriTrainingClassifier")
DemocraticClassifier = estimator_for("democratic", "DemocraticClassifier")
RascoClassifier = estimator_for("rasco", "RascoClassifier")
CoForestClassifier = estimator_for("co-forest", "CoForestClassifier")
ThresholdSelfTrainingClassifier = estimator_for(
    "threshold-self-training", "ThresholdSelfTrainingClassifier", "logistic"
)
LabelSpreadingClassifier = estimator_for("label-spreading", "LabelSpreadingClassifier", "ridge")
SmoothedRidgeClassifier = estimator_for("smoothed-ridge", "SmoothedRidgeClassifier", "ridge")
CoTrainingAfreshClassifier = estimator_for(
    "co-training-afresh", "CoTrainingAfreshClassifier", "ridge"
)
