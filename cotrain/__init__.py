"""Find out whether co-training will help on a data set, and why.

The names in `__all__` are the public API. Each is imported when first used, as Ray, numba and
scikit-learn take seconds to load.
"""

from importlib import import_module
from typing import Any

_ESTIMATORS = (
    "CoTraining", "SelfTraining", "NoExchange", "VCT1", "VCT2", "EM", "CoEM", "CoBoost", "CoTesting",
    "UncertaintyReduction", "TriTraining", "Democratic", "Rasco", "CoForest",
    "ThresholdSelfTraining", "LabelSpreading", "SmoothedRidge", "CoTrainingAfresh",
)  # fmt: skip
_MODULE_BY_NAME = {
    "run_sweep": "cotrain.api",
    "load_results": "cotrain.api",
    "load_corpus": "cotrain.api",
    "read_dataset": "cotrain.api",
    "replay": "cotrain_sweep.replay.replay",
    "collaborative_ability": "cotrain_core.measures.ca",
    "ca_measures": "cotrain_sweep.store.derived_measures",
    "Algorithm": "cotrain_core.algorithms.base",
    "Iteration": "cotrain_core.algorithms.base",
    "Learner": "cotrain_core.learners.base",
    "Model": "cotrain_core.learners.base",
    "Measure": "cotrain_core.measures.base",
    "Split": "cotrain_core.splits.base",
    "View": "cotrain_core.features.task",
    **{f"{name}Classifier": "cotrain_core.estimators.classifiers" for name in _ESTIMATORS},
    "LabelledKFold": "cotrain_core.estimators.folds",
    "TextLabeller": "cotrain_labelling.text_labeller",
    "Candidate": "cotrain_labelling.candidates",
    "CANDIDATES": "cotrain_labelling.candidates",
    "InputError": "cotrain_core.common.errors",
    "StoreError": "cotrain_core.common.errors",
}
__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("cotrain")
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'cotrain' has no attribute {name!r}")
    return getattr(import_module(_MODULE_BY_NAME[name]), name)


def __dir__() -> list[str]:
    return __all__
