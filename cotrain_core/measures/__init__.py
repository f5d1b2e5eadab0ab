"""The measures that a spec can ask for by name. The engine always measures accuracy and CA."""

from cotrain_core.measures.base import Measure
from cotrain_core.measures.log_loss import LogLoss

MEASURES: dict[str, type[Measure]] = {"log-loss": LogLoss}
