"""Tells when to stop labelling: what the last pass changed, and what more labels are likely to add.

Both compare a labelling with another on the same rows. The accuracy on the rows that remain would
rise even if nothing were learnt, because the rows that are asked for tend to be the hard ones.
"""

import math
from typing import Any

import numpy as np

from cotrain_core.arrays import UNLABELLED
from cotrain_core.common.labels import class_key
from cotrain_core.features.corpus import Corpus
from cotrain_corpus.raw_data import RawData
from cotrain_labelling.predictions import Labelling

USUAL_BATCH = 20  # rows, whose gain is forecast if none are asked for
# These were chosen on the exploring sources in `benchmarks/sources.toml`.
LEARNING_EXPONENT = 0.4
LABELS_THAT_VOTES_ARE_WORTH = 5  # for each class
GAIN_DEVIATION, GAIN_DEVIATION_WITH_VOTES = 0.07, 0.09
INTERVAL_DEVIATIONS = 1.28  # to either side of a normal's mean lie 80% of it


def compare_with_last_pass(
    raw: RawData, corpus: Corpus, labelling: Labelling
) -> dict[str, Any] | None:
    """Compare the predictions with those in the input, on the rows that were unlabelled both times.

    Returns:
        The number of those `rows`, of `new_labels`, and of predictions that `changed`, and the
        accuracy expected on those rows `before` and `now`, which is their mean confidence. `before`
        is None if no label had checked it. All is None unless the input is an output of `label`.
    """
    earlier = raw.table.earlier if raw.table else None
    if earlier is None or not (earlier.predicted and earlier.confidence):
        return None
    is_own = corpus.source_rows < raw.n_own_rows
    was_labelled = np.isin(corpus.source_rows, list(earlier.given))
    is_unlabelled = corpus.labels == UNLABELLED
    rows = np.flatnonzero(is_unlabelled & ~was_labelled)
    before = np.array([_read_chance(earlier.confidence[row]) for row in corpus.source_rows[rows]])
    # A row that the user has added since has no confidence.
    rows, before = rows[~np.isnan(before)], before[~np.isnan(before)]
    if not len(rows):
        return None

    cells = [str(earlier.predicted[row]) for row in corpus.source_rows[rows]]
    code_by_key = {class_key(name): code for code, name in enumerate(corpus.classes)}
    code_by_cell = {cell: code_by_key.get(class_key(cell), UNLABELLED) for cell in set(cells)}
    has_changed = labelling.predicted[rows] != [code_by_cell[cell] for cell in cells]
    is_answer = labelling.sample.is_answer
    was_checked = (is_answer & (was_labelled | ~is_own)).any()
    return {
        "rows": len(rows),
        "new_labels": int((is_own & ~is_unlabelled & ~was_labelled).sum()),
        "changed": int(has_changed.sum()),
        "before": float(before.mean()) if was_checked else None,
        "now": float(labelling.confidence[rows].mean()) if is_answer.any() else None,
    }


def forecast_next_labels(
    corpus: Corpus, accuracy: dict[str, float] | None, n_asked: int
) -> dict[str, Any] | None:
    """Return the gain in accuracy to expect on the other rows, once the rows asked for are labelled.

    Returns:
        The number of `rows` to be labelled, and the `estimate` of the gain with its 80% interval from
        `low` to `high`. `doubled` is the gain to expect from twice as many labels as there are now.
        All is None without an estimate of the accuracy, or if no other rows would remain.
    """
    n_rows = n_asked or USUAL_BATCH
    if accuracy is None or n_rows >= corpus.n_unlabelled:
        return None
    n_classes, n_labels = len(corpus.classes), int(corpus.class_sizes.sum())
    # Votes put a labelling further along its curve, where one more label adds less.
    n_known = n_labels + bool(corpus.features.votes) * LABELS_THAT_VOTES_ARE_WORTH * n_classes
    now, growth = accuracy["estimate"], 1 + n_rows / n_known
    gain = expected_gain(now, n_classes, growth)
    # Like a random walk, the real gain strays by the root of the way gone along the curve.
    deviation = GAIN_DEVIATION_WITH_VOTES if corpus.features.votes else GAIN_DEVIATION
    reach = INTERVAL_DEVIATIONS * deviation * math.sqrt((1 - now) * math.log(growth))
    return {
        "rows": n_rows,
        "estimate": gain,
        "low": max(gain - reach, -now),
        "high": min(gain + reach, 1 - now),
        "doubled": expected_gain(now, n_classes, 1 + n_labels / n_known),
    }


def expected_gain(accuracy: float, n_classes: int, growth: float) -> float:
    """Return what the accuracy is likely to gain if the number of labels is multiplied by `growth`.

    The skill is how far the accuracy has come from guessing to being always right. Its odds grow as
    a power of the number of labels. So little is gained where nothing is learnt, or nearly all is.
    """
    chance = 1 / n_classes
    skill = max(accuracy - chance, 0) / (1 - chance)
    raised = skill * math.pow(growth, LEARNING_EXPONENT)
    return (raised / (raised + 1 - skill) - skill) * (1 - chance)


def _read_chance(cell: Any) -> float:
    """Return a cell of `confidence` as a number, or NaN. A spreadsheet may save a decimal comma."""
    try:
        chance = float(str(cell).replace(",", "."))
    except ValueError:
        return math.nan
    return chance if 0 <= chance <= 1 else math.nan
