"""The measures that a spec can ask for by name. The engine always measures accuracy and CA."""

from cotrain_core.component import Component
from cotrain_core.measures.log_loss import LogLoss
from cotrain_core.measures.view_quality import ViewQuality

MEASURES: dict[str, type[Component]] = {"log-loss": LogLoss, "view-quality": ViewQuality}
