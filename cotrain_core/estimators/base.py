"""The base class of the estimators, which runs an algorithm behind scikit-learn's interface."""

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
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    check_non_negative,
    validate_data,
)

from cotrain_core import streams
from cotrain_core.algorithms.base import NO_CHANGE, Algorithm
from cotrain_core.algorithms.committee import Committee
from cotrain_core.algorithms.teaching_plan import POOL_EMPTY
from cotrain_core.arrays import UNLABELLED, Bools, Floats, Ints, Matrix
from cotrain_core.component import DataFacts
from cotrain_core.estimators.arguments import (
    encode_classes,
    read_labels,
    to_learner,
    to_seed,
    to_views,
    vectorise,
)
from cotrain_core.estimators.history import SIGNALS, History, StopRule, fit_with_history
from cotrain_core.features.copies import exact_copies
from cotrain_core.features.features import Features
from cotrain_core.features.task import Oracle, Select, Task, View
from cotrain_core.learners.base import Learner
from cotrain_core.learners.scikit import ScikitLearner
from cotrain_core.measures.ca import Thresholds
from cotrain_core.measures.stop_rule import NEVER
from cotrain_core.quotas import Quota
from cotrain_core.scores import predicted

# Each stop reason, and what scikit-learn's SelfTrainingClassifier calls it
TERMINATIONS = {None: "max_iter", POOL_EMPTY: "all_labeled", NO_CHANGE: "no_change"}


def check_choice(value: Any, name: str, choices: tuple[Any, ...]) -> None:
    """Raise ValueError unless the value of the parameter `name` is one of `choices`."""
    if value not in choices:
        raise ValueError(f"Expected {name} to be one of {choices}, got {value!r}.")


@dataclass(eq=False, repr=False)
class SemiSupervisedClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that also learns from unlabelled rows, which are those with `y == -1`.

    It is a dataclass, so its constructor only stores the parameters, as scikit-learn requires. A
    subclass sets `algorithm_class`, and adds a field for each axis and parameter of that algorithm.
    `docstrings.py` defines the parameters and the fitted attributes.
    """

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
    default_learner: ClassVar[str | None] = None  # for `estimator=None`, in place of MultinomialNB

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the classifier on labelled and unlabelled rows, and return it.

        Args:
            X: An array, a sparse matrix or a DataFrame of shape (n_samples, n_features). It may be
                raw texts if `estimator` is a pipeline that starts with a vectoriser.
            y: The label of each row, or -1 if it has none.
        """
        thresholds, stop_rule = self._thresholds(), self._stop_rule()
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        self.vectoriser_, X = vectorise(self.estimator, X)
        X = self._validate_rows(X, reset=True)
        y, has_label = read_labels(y)
        check_consistent_length(X, y)
        self.classes_, labels = encode_classes(y[has_label])

        features = Features.of([X])
        facts = DataFacts(
            n_classes=len(self.classes_),
            n_views=1,
            n_features=X.shape[1],
            has_negatives=features.has_negatives,
            has_hidden_labels=True,
        )
        algorithm = self._make_algorithm(facts)
        task = self._make_task(features, has_label, labels)
        self._check_refusals(algorithm, task.learner, facts)
        self._check_signs(X)
        if hasattr(self, "views"):
            column_names = getattr(self, "feature_names_in_", None)
            task = replace(task, views=to_views(self.views, task, facts, column_names))
        task = replace(task, oracle=self._make_oracle(task.source_rows))

        history = fit_with_history(algorithm, task, thresholds, stop_rule)
        self._set_fitted_attributes(history, task, y)
        return self

    def predict(self, X: Any) -> Any:
        """Return the class that the combined classifier predicts for each row of `X`."""
        codes = predicted(self._scores(X))
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> Floats:
        """Return the combined classifier's probabilities, of shape (n_samples, n_classes).

        They are its posteriors, the softmax of its margins, or its shares of the votes. None of
        these is calibrated. The columns are in the order of `classes_`.
        """
        probabilities: Floats = softmax(self._scores(X), axis=1)
        return probabilities

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the rows of `X` that have a label in `y`, weighted if asked."""
        y, has_label = read_labels(y)
        if not has_label.any():
            raise ValueError("Expected some labelled rows to score, but every y is -1.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[has_label]
        truth, predictions = y[has_label].tolist(), self.predict(X)[has_label].tolist()
        return float(accuracy_score(truth, predictions, sample_weight=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        three_classes = DataFacts(
            n_classes=3, n_views=2, n_features=2, has_negatives=False, has_hidden_labels=True
        )
        tags.classifier_tags.multi_class = not self.algorithm_class().refusal(three_classes)
        if hasattr(self._base_estimator(), "__sklearn_tags__"):
            base_tags = get_tags(self._base_estimator())
            tags.input_tags.positive_only = base_tags.input_tags.positive_only
            tags.input_tags.allow_nan = base_tags.input_tags.allow_nan
            tags.classifier_tags.poor_score = getattr(
                base_tags.classifier_tags, "poor_score", False
            )
        return tags

    def _base_estimator(self) -> Any:
        """Return `estimator` or its default, less any first steps that `vectoriser_` has taken."""
        if self.estimator is None:
            return self.default_learner or MultinomialNB()
        if vectoriser := getattr(self, "vectoriser_", None):
            later_steps = self.estimator[len(vectoriser) :]
            return later_steps if len(later_steps) > 1 else later_steps[0]
        return self.estimator

    def _thresholds(self) -> Thresholds:
        for name, highest in (("alpha", 1), ("margin_alpha", np.inf)):
            pair = getattr(self, name)
            if np.shape(pair) != (2,) or not 0 <= pair[1] <= pair[0] <= highest:
                raise ValueError(f"Expected {name} to be a pair, the larger first, got {pair!r}.")
        (alpha1, alpha2), (margin1, margin2) = self.alpha, self.margin_alpha
        return Thresholds("confidence", (alpha1, alpha2), (margin1, margin2))

    def _stop_rule(self) -> StopRule | None:
        check_choice(self.stop_on, "stop_on", (None, *SIGNALS))
        check_scalar(self.stop_threshold, "stop_threshold", Real, min_val=0, max_val=1)
        check_scalar(self.patience, "patience", Integral, min_val=1)
        check_scalar(
            self.held_aside, "held_aside", Real, min_val=0, max_val=1, include_boundaries="left"
        )
        return StopRule(self.stop_on, self.stop_threshold, self.patience) if self.stop_on else None

    def _validate_rows(self, X: Any, *, reset: bool) -> Matrix:
        finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=finite)

    def _check_signs(self, X: Matrix) -> None:
        """Raise ValueError if X has a negative value that the base learner cannot take."""
        # Members that draw their columns at random might all miss a negative one, so the learner's
        # check is not enough. Views that the user lists may leave such a column out on purpose.
        uses_all_columns = isinstance(getattr(self, "views", ""), str)
        if uses_all_columns and get_tags(self).input_tags.positive_only:
            check_non_negative(X, f"X in {type(self).__name__}")

    def _make_algorithm(self, facts: DataFacts) -> Algorithm:
        """Return the algorithm with this estimator's parameters. None stands for the default."""
        arguments = {}
        for parameter in fields(self.algorithm_class):
            value = getattr(self, parameter.name)
            if value is None:
                continue
            if isinstance(parameter.default, Learner):
                value = to_learner(value, facts.has_negatives, self.classes_)
            arguments[parameter.name] = value
        algorithm: Algorithm = self.algorithm_class(**arguments)
        return algorithm

    def _make_task(self, features: Features, has_label: Bools, labels: Ints) -> Task:
        seed = to_seed(self.random_state)
        labelled, unlabelled = np.flatnonzero(has_label), np.flatnonzero(~has_label)
        n_held_aside = int(np.ceil(self.held_aside * len(unlabelled))) if self.stop_on else 0
        shuffled = unlabelled[streams.permutation(seed, "held aside", len(unlabelled))]
        held_aside, pool = shuffled[:n_held_aside], np.sort(shuffled[n_held_aside:])
        whole = View(np.arange(features.n_columns))
        return Task(
            features=features,
            source_rows=np.concatenate([labelled, pool, held_aside]),
            labels=labels,
            n_unlabelled=len(pool),
            n_classes=len(self.classes_),
            natural=(whole,),
            whole=whole,
            learner=to_learner(self._base_estimator(), features.has_negatives, self.classes_),
            seed=seed,
            groups=exact_copies(features, labelled),
            weighting="counts",  # X is used as it is
            k=int(check_scalar(self.k, "k", Integral, min_val=0)),
            **self._picking_settings(),
        )

    def _picking_settings(self) -> dict[str, Any]:
        """Return those of `m`, `pool`, `quota` and `select` that this estimator has, checked."""
        settings: dict[str, Any] = {}
        if hasattr(self, "m"):
            settings["m"] = int(check_scalar(self.m, "m", Integral, min_val=1))
        if getattr(self, "pool", None) is not None:
            settings["pool"] = int(check_scalar(self.pool, "pool", Integral, min_val=1))
        for name, choices in (("quota", get_args(Quota)), ("select", get_args(Select))):
            if hasattr(self, name):
                settings[name] = getattr(self, name)
                check_choice(settings[name], name, choices)
        return settings

    def _make_oracle(self, source_rows: Ints) -> Oracle | None:
        """Return the user's oracle, which takes rows of X and gives labels, in a task's terms."""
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

    def _check_refusals(self, algorithm: Algorithm, learner: Learner, facts: DataFacts) -> None:
        """Raise ValueError if the algorithm or one of its learners cannot take the data."""
        reasons = [algorithm.refusal(facts), algorithm.learner_refusal(learner)]
        reasons += [
            used_learner.refusal(facts)
            for used_learner in algorithm.learners(learner)
            if not isinstance(used_learner, ScikitLearner)  # those raise errors of their own
        ]
        reason = next(filter(None, reasons), None)
        if reason is None:
            return
        # scikit-learn's estimator checks look for these two phrases.
        if facts.has_negatives and get_tags(self).input_tags.positive_only:
            reason = f"Negative values in data; {reason}"
        if facts.n_classes > 2 and not get_tags(self).classifier_tags.multi_class:
            reason = f"Only binary classification is supported. Here {reason}"
        raise ValueError(f"{type(self).__name__} cannot take this data: {reason}.")

    def _set_fitted_attributes(self, history: History, task: Task, y: Any) -> None:
        final = history.final
        self._committee = Committee.of(final, task)
        self._was_fitted_on_array = task.features.all_dense
        # Two members may have been taught the same row. The first label counts.
        taught_rows, first_positions = np.unique(final.rows, return_index=True)
        rows = np.concatenate([task.labelled, taught_rows])
        codes = np.concatenate([task.labels, final.labels[first_positions]])
        dtype = y.dtype if y.dtype.kind in "if" else object  # it must be able to hold -1
        self.transduction_ = np.full(len(y), UNLABELLED, dtype)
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
        if self.vectoriser_:
            X = self.vectoriser_.transform(X)
        X = self._validate_rows(X, reset=False)
        # The members may take only the form, sparse or dense, that they were trained on.
        if self._was_fitted_on_array and sparse.issparse(X):
            X = X.toarray()
        elif not self._was_fitted_on_array and not sparse.issparse(X):
            X = sparse.csr_array(X)
        return self._committee.scores(Features.of([X]))
