"""How much each test row moves a metric.

Every metric here is a ratio of two sums over the test rows, or a mean of such ratios. To first
order, a row moves the ratio r = sum(a) / sum(b) by its *influence* (a_i - r b_i) / sum(b). The sum
of the squared influences is the variance that a bootstrap of the rows would find.

If a class has three test rows and all are right, that variance is 0, which is far too sure. So the
r in the influence is Agresti and Coull's, with two successes and two failures added.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from cotrain_analysis.intervals import Floats
from cotrain_analysis.statistics.stored_predictions import Integers, Predicted

CLASS_MEASURES = ("precision", "recall", "f1")
ADDED_SUCCESSES = 2  # and as many failures


def metric_influence(run: Predicted, metric: str) -> tuple[float, Floats]:
    """Return a run's accuracy, balanced accuracy or macro-F1, and the influence of each test row."""
    is_right = run.truth == run.classes
    if metric == "accuracy":
        _, centre, weight = _ratios(np.array(is_right.sum()), np.array(len(is_right)))
        return float(is_right.mean()), (is_right - centre) * weight
    n_classes = int(max(run.truth.max(), run.classes.max())) + 1
    n_right, n_true, n_predicted = _class_counts(run.truth, run.classes, n_classes)
    if metric == "balanced_accuracy":
        scores, centre, weight = _ratios(n_right, n_true)
        influence = (is_right - centre[run.truth]) * weight[run.truth]
    else:  # a row counts half for its true class, and half for its predicted class
        scores, centre, weight = _ratios(n_right, (n_true + n_predicted) / 2)
        influence = (is_right - centre[run.truth]) * weight[run.truth] / 2
        influence += (is_right - centre[run.classes]) * weight[run.classes] / 2
    n_averaged = np.count_nonzero(weight)
    return float(scores.sum() / n_averaged), influence / n_averaged


def class_influence(
    runs: Sequence[Predicted], classes: Integers, source_rows: Integers
) -> tuple[Floats, sparse.csr_array]:
    """Return the `CLASS_MEASURES` of each class in each run, and the influence of each row on them.

    Args:
        runs: A run for each seed.
        classes: The sorted numbers of all classes that occur in them.
        source_rows: The sorted source rows of all their test sets.

    Returns:
        The scores as [seed, figure], where a figure is a measure and a class, and the influences as
        [seed and figure, source row]. A score whose denominator is 0 is 0, as in scikit-learn.
    """
    n_classes = len(classes)
    all_scores, influences, figures, columns = [], [], [], []
    for seed, run in enumerate(runs):
        truth, predicted = classes.searchsorted(run.truth), classes.searchsorted(run.classes)
        is_right, places = truth == predicted, source_rows.searchsorted(run.rows)
        n_right, n_true, n_predicted = _class_counts(truth, predicted, n_classes)
        # For each measure: its denominators, and the classes in whose denominators a row counts
        definitions = [
            (n_predicted, [predicted]),
            (n_true, [truth]),
            ((n_true + n_predicted) / 2, [truth, predicted]),
        ]
        for measure, (totals, memberships) in enumerate(definitions):
            scores, centre, weight = _ratios(n_right, totals)
            all_scores.append(scores)
            for member_of in memberships:
                influence = (is_right - centre[member_of]) * weight[member_of]
                influences.append(influence / len(memberships))
                figures.append((seed * len(definitions) + measure) * n_classes + member_of)
                columns.append(places)
    by_seed = np.reshape(all_scores, (len(runs), -1))
    entries = (np.concatenate(influences), (np.concatenate(figures), np.concatenate(columns)))
    return by_seed, sparse.csr_array(entries, shape=(by_seed.size, len(source_rows)))


def _class_counts(truth: Integers, predicted: Integers, n_classes: int) -> list[Integers]:
    """Return, for each class, how many rows are rightly given it, belong to it, and are given it."""
    members = (truth[truth == predicted], truth, predicted)
    return [np.bincount(classes, minlength=n_classes) for classes in members]


def _ratios(successes: Integers, totals: Integers | Floats) -> tuple[Floats, Floats, Floats]:
    """Return the ratios, those of Agresti and Coull, and a row's weight, which is 0 without rows."""
    weight = np.divide(1, totals, out=np.zeros(totals.shape), where=totals > 0)
    centre = (successes + ADDED_SUCCESSES) / (totals + 2 * ADDED_SUCCESSES)
    return weight * successes, centre, weight
