"""Tells how far a cluster looks like a class of its own, whether or not a label lies in it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cotrain_core.algorithms.blend.neighbourhood import Neighbourhood
from cotrain_core.arrays import Floats, Ints, Matrix

# These were chosen on the exploring sources in `benchmarks/sources.toml`, with and without a missing
# class.
PRIOR_ODDS = 0.06  # that a class was missed, for each class that was not
WEAKNESS_WEIGHT = 1.8
MOST_CLASSES = 20  # beyond so many, weakness counts for no more
# What is added to the log-odds at each of these resemblances, with straight lines between them
RESEMBLANCES = (0.0, 0.85, 1.1)
LOG_ODDS_BY_RESEMBLANCE = (0.9, -0.4, -5.8)


@dataclass(frozen=True, eq=False)
class ClusterPrior:
    """What a fit says of each unlabelled row of a neighbourhood.

    Attributes:
        n_classes: The number of known classes.
        weakness: By how many standard deviations the row's best score is below the rows' mean.
        cosines: The row's mean centred cosine with the labelled rows of its predicted class.
        usual_cosines: The mean of `cosines` over all rows that are predicted as that class.
    """

    n_classes: int
    weakness: Floats
    cosines: Floats
    usual_cosines: Floats

    @classmethod
    def of(cls, neighbourhood: Neighbourhood, classes: Ints, best_scores: Floats) -> Self:
        """Return the prior, given the class and the best score of each row of the neighbourhood."""
        n_labelled, n_classes = len(neighbourhood.labelled), neighbourhood.task.n_classes
        labels, predicted = classes[:n_labelled], classes[n_labelled:]
        # These weights give the mean of each class's labelled rows, less the mean of all rows.
        weights = np.full((len(classes), n_classes), -1 / len(classes))
        weights[np.arange(n_labelled), labels] += 1 / np.bincount(labels)[labels]
        views = zip(neighbourhood.view_weights, neighbourhood.matrices, strict=True)
        products = np.sum([weight * (X @ (X.T @ weights)) for weight, X in views], axis=0)
        cosines = (products - products.mean(axis=0))[np.arange(n_labelled, len(classes)), predicted]
        usual = np.bincount(predicted, cosines)[predicted] / np.bincount(predicted)[predicted]
        scores = best_scores[n_labelled:]
        return cls(n_classes, (scores.mean() - scores) / max(scores.std(), 1e-9), cosines, usual)

    def log_odds(self, members: Matrix) -> Floats:
        """Return the log-odds that each cluster is of no known class, from `members` [row, cluster].

        They rise with the cluster's weakness, the more so the more classes there are: between two, a
        low best score only means that a row lies at their border. They fall with its resemblance to
        the labels, which is 1 for a random part of a class.
        """
        weakness = (self.weakness @ members / members.sum(axis=0).clip(1)).clip(-1, 1)
        resemblance = self.cosines @ members / (self.usual_cosines @ members).clip(1e-9)
        return np.asarray(
            np.log(PRIOR_ODDS * min(self.n_classes / members.shape[1], 1))
            + WEAKNESS_WEIGHT * np.log(np.clip(self.n_classes, 2, MOST_CLASSES) / 2) * weakness
            + np.interp(resemblance, RESEMBLANCES, LOG_ODDS_BY_RESEMBLANCE)
        )
