"""Measures that are not stored, because they follow from what is."""

from typing import TYPE_CHECKING

from cotrain_core.measures.ca import COUNTS, MEASURES, CollaborativeAbility
from cotrain_core.measures.stop_rule import NEVER, stopping_iteration

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["NEVER", "ca_measures", "stopping_iteration"]


def ca_measures(ca: "pd.DataFrame") -> "pd.DataFrame":
    """Rows of the `ca` table, with a column for each of Shen et al.'s measures."""
    counts = CollaborativeAbility(*(ca[name].to_numpy(dtype=float) for name in COUNTS))
    return ca.assign(**{name: getattr(counts, name) for name in MEASURES})
