"""How well the combined classifier's posteriors fit the true labels."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import log_softmax

from cotrain_core.measures.base import Measure, Scored


@dataclass(frozen=True)
class LogLoss(Measure):
    measured_on: ClassVar[tuple[str, ...]] = ("test", "validation")
    needs_labels: ClassVar[bool] = True

    def value(self, rows: Scored) -> float:
        logs = log_softmax(rows.combined, axis=1)
        return float(-logs[np.arange(len(logs)), rows.labels].mean())
