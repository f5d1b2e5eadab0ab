"""What all the estimators share. They are dataclasses, so their constructors only store."""

from dataclasses import KW_ONLY, dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self, get_args

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.utils import check_scalar, get_tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from cotrain_core import streams
from cotrain_core.algorithms.base import NO_CHANGE, Algorithm
from cotrain_core.algorithms.committee import Committee
from cotrain_core.algorithms.teaching_plan import POOL_EMPTY
from cotrain_core.arrays import UNLABELLED, Floats, Ints, Matrix
from cotrain_core.component import DataFacts
from cotrain_core.estimators.arguments import (
    encode_classes,
    learner_for,
    read_labels,
    seed_of,
    views_for,
)
from cotrain_core.estimators.history import SIGNALS, History, StopRule, follow
from cotrain_core.estimators.raw_input import vectorised
from cotrain_core.features.copies import exact_copies
from cotrain_core.features.oracle import Oracle
from cotrain_core.features.task import Select, Task, View
from cotrain_core.features.views import Features
from cotrain_core.learners.base import Learner
from cotrain_core.learners.scikit import ScikitLearner
from cotrain_core.measures.ca import Thresholds
from cotrain_core.measures.stop_rule import NEVER
from cotrain_core.quotas import Quota
from cotrain_core.scores import predicted

CHOICES = {"quota": get_args(Quota), "select": get_args(Select)}
# In scikit-learn's words:
TERMINATIONS = {None: "max_iter", POOL_EMPTY: "all_labeled", NO_CHANGE: "no_change"}


def check_choice(value: Any, name: str, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise ValueError(f"Expected {name} to be one of {choices}, got {value!r}.")


@dataclass(eq=False, repr=False)
class SemiSupervisedClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Rows with `y == -1` are unlabelled. `docs/estimators.md` describes the parameters."""

    estimator: Any = None
    _: KW_ONLY
    k: int = 30
    alpha: tuple[float, float] = (0.8, 0.6)
    margin_alpha: tuple[float, float] = (1.0, 0.8)
    stop_on: str | None = None
    stop_threshold: float = 0.05
    patience: int = 3
    held_aside: float = 0.2
    random_state: Any = None

    algorithm_class: ClassVar[Any]
    default_learner: ClassVar[str | None] = None

    def _algorithm(self, facts: DataFacts) -> Algorithm:
        params = {}
        for own in fields(self.algorithm_class):
            if (value := getattr(self, own.name)) is not None:
                is_learner = isinstance(own.default, Learner)
                params[own.name] = (
                    learner_for(value, facts.has_negatives, self.classes_) if is_learner else value
                )
        algorithm: Algorithm = self.algorithm_class(**params)
        return algorithm

    def _axes(self) -> dict[str, Any]:
        """Those that this estimator has, checked, as fields of the task."""
        axes = {
            name: getattr(self, name)
            for name in ("m", "pool", "quota", "select")
            if hasattr(self, name)
        }
        for name, value in axes.items():
            if name in CHOICES:
                check_choice(value, name, CHOICES[name])
            elif value is not None or name == "m":
                axes[name] = int(check_scalar(value, name, Integral, min_val=1))
        return axes

    def _oracle(self, source_rows: Ints) -> Oracle | None:
        """The user's oracle speaks of rows of X and of their own labels."""
        if getattr(self, "oracle", None) is None:
            return None

        def answer(rows: Ints) -> Ints:
            labels, classes = list(self.oracle(source_rows[rows])), self.classes_.tolist()
            if len(labels) != len(rows) or not set(labels) <= set(classes):
                raise ValueError(
                    f"Expected {len(rows)} of {classes} from the oracle, got {labels}."
                )
            return np.array([classes.index(label) for label in labels])

        return Oracle(answer)

    def _first(self) -> Any:
        if vectoriser := getattr(self, "vectoriser_", None):
            rest = self.estimator[len(vectoriser) :]
            return rest if len(rest) > 1 else rest[0]
        return (
            (self.default_learner or MultinomialNB()) if self.estimator is None else self.estimator
        )

    def fit(self, X: Any, y: Any) -> Self:
        thresholds, rule = self._thresholds(), self._stop_rule()
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        self.vectoriser_, X = vectorised(self.estimator, X)
        X = self._checked(X, reset=True)
        y, has_label = read_labels(y)
        check_consistent_length(X, y)
        self.classes_, labels = encode_classes(y[has_label])
        features = Features.of([X])
        facts = DataFacts(len(self.classes_), 1, X.shape[1], features.has_negatives, True)
        algorithm, task = self._algorithm(facts), self._task(features, has_label, labels)
        reasons = [algorithm.refusal(facts), algorithm.learner_refusal(task.learner)]
        # scikit-learn's own learners refuse data in their own words.
        reasons += [
            own.refusal(facts)
            for own in algorithm.learners(task.learner)
            if not isinstance(own, ScikitLearner)
        ]
        if reason := next(filter(None, reasons), None):
            if facts.has_negatives and get_tags(self).input_tags.positive_only:
                reason = f"Negative values in data; {reason}"  # scikit-learn's wording
            if facts.n_classes > 2 and not get_tags(self).classifier_tags.multi_class:
                reason = f"Only binary classification is supported. Here {reason}"
            raise ValueError(f"{type(self).__name__} cannot take this data: {reason}.")
        if hasattr(self, "views"):
            names = getattr(self, "feature_names_in_", None)
            task = replace(task, views=views_for(self.views, task, facts, names))
        task = replace(task, oracle=self._oracle(task.source_rows))
        self._keep(follow(algorithm, task, thresholds, rule), task, y)
        return self

    def _thresholds(self) -> Thresholds:
        for name, most in (("alpha", 1), ("margin_alpha", np.inf)):
            pair = getattr(self, name)
            if np.shape(pair) != (2,) or not 0 <= pair[1] <= pair[0] <= most:
                raise ValueError(f"Expected {name} to be a pair, the larger first, got {pair!r}.")
        (high, low), (wide, narrow) = self.alpha, self.margin_alpha
        return Thresholds("confidence", (high, low), (wide, narrow))

    def _stop_rule(self) -> StopRule | None:
        check_choice(self.stop_on, "stop_on", (None, *SIGNALS))
        check_scalar(self.stop_threshold, "stop_threshold", Real, min_val=0, max_val=1)
        check_scalar(self.patience, "patience", Integral, min_val=1)
        check_scalar(
            self.held_aside, "held_aside", Real, min_val=0, max_val=1, include_boundaries="left"
        )
        return StopRule(self.stop_on, self.stop_threshold, self.patience) if self.stop_on else None

    def _checked(self, X: Any, *, reset: bool) -> Matrix:
        tags = get_tags(self).input_tags
        # Members that draw their columns at random might all miss a negative one, so the learner's
        # own check is not enough. Views that the user lists may leave such a column out on purpose.
        uses_all_columns = isinstance(getattr(self, "views", ""), str)
        return validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr",
            ensure_all_finite="allow-nan" if tags.allow_nan else True,
            ensure_non_negative=reset and tags.positive_only and uses_all_columns,
        )

    def _task(self, features: Features, has_label: Any, labels: Ints) -> Task:
        seed = seed_of(self.random_state)
        pool = np.flatnonzero(~has_label)
        n_aside = int(np.ceil(self.held_aside * len(pool))) if self.stop_on else 0
        aside, kept = np.split(streams.permutation(seed, "held aside", len(pool)), [n_aside])
        whole = View(np.arange(features.n_columns))
        return Task(
            features=features,
            source_rows=np.concatenate(
                [np.flatnonzero(has_label), pool[np.sort(kept)], pool[aside]]
            ),
            labels=labels,
            n_unlabelled=len(kept),
            n_classes=len(self.classes_),
            natural=(whole,),
            whole=whole,
            learner=learner_for(self._first(), features.has_negatives, self.classes_),
            seed=seed,
            groups=exact_copies(features, np.flatnonzero(has_label)),
            weighting="counts",  # X is used as it is
            k=int(check_scalar(self.k, "k", Integral, min_val=0)),
            **self._axes(),
        )

    def _keep(self, history: History, task: Task, y: Any) -> None:
        final = history.final
        self._committee = Committee.of(final, task)
        self._trained_on_arrays = task.features.all_dense
        rows, first = np.unique(final.rows, return_index=True)  # a row may be labelled twice
        rows = np.concatenate([task.labelled, rows])
        codes = np.concatenate([task.labels, final.labels[first]])
        self.transduction_ = np.full(
            len(y), UNLABELLED, y.dtype if y.dtype.kind in "if" else object
        )
        self.transduction_[task.source_rows[rows]] = self.classes_[codes]
        self.labeled_iter_ = np.full(len(y), NEVER)
        self.labeled_iter_[task.source_rows[rows]] = history.first_taught[rows]
        if task.oracle:
            self.n_queries_ = task.oracle.n_asked
        self.views_ = [member.view.columns for member in final.members]
        self.history_ = history.table
        self.n_iter_ = len(history.table) - 1
        self.termination_condition_ = TERMINATIONS.get(history.stop_reason, history.stop_reason)

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self, "history_")
        vectoriser = getattr(self, "vectoriser_", None)
        X = self._checked(vectoriser.transform(X) if vectoriser else X, reset=False)
        if sparse.issparse(X) == self._trained_on_arrays:  # the members know one form only
            X = X.toarray() if self._trained_on_arrays else sparse.csr_array(X)
        return self._committee.scores(Features.of([X]))

    def predict(self, X: Any) -> Any:
        best = predicted(self._scores(X))
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Floats:
        """The combined classifier's posteriors; for margins, their softmax. Not calibrated."""
        probabilities: Floats = softmax(self._scores(X), axis=1)
        return probabilities

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the rows that have a label."""
        y, has_label = read_labels(y)
        if not has_label.any():
            raise ValueError("Expected some labelled rows to score, but every y is -1.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[has_label]
        truth, said = y[has_label].tolist(), self.predict(X)[has_label].tolist()
        return float(accuracy_score(truth, said, sample_weight=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        three_classes = DataFacts(3, 2, 2, has_negatives=False, has_hidden_labels=True)
        tags.classifier_tags.multi_class = not self.algorithm_class().refusal(three_classes)
        if hasattr(self._first(), "__sklearn_tags__"):
            own = get_tags(self._first())
            tags.input_tags.positive_only = own.input_tags.positive_only
            tags.input_tags.allow_nan = own.input_tags.allow_nan
            tags.classifier_tags.poor_score = getattr(own.classifier_tags, "poor_score", False)
        return tags
