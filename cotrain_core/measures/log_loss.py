"""The log loss of the combined classifier."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import log_softmax

from cotrain_core.measures.base import Measure, Scored


@dataclass(frozen=True)
class LogLoss(Measure):
    """The mean negative log-probability that the combined classifier gives to the true class."""

    measured_on: ClassVar[tuple[str, ...]] = ("test", "validation")
    needs_labels: ClassVar[bool] = True

    def value(self, rows: Scored) -> float:
        log_posteriors = log_softmax(rows.combined, axis=1)
        return float(-log_posteriors[np.arange(len(log_posteriors)), rows.labels].mean())
