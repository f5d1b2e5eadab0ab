"""Measures that are not stored, because they can be computed from the stored counts.

The analysis may not import the core's measures, so it also takes the stop rule from here.
"""

from typing import TYPE_CHECKING

from cotrain_core.measures.ca import COUNTS, MEASURES, CollaborativeAbility
from cotrain_core.measures.stop_rule import NEVER, stopping_iteration

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["NEVER", "ca_measures", "stopping_iteration"]


def ca_measures(ca: "pd.DataFrame") -> "pd.DataFrame":
    """Return the given rows of the `ca` table, with a column for each of Shen et al.'s measures."""
    counts = CollaborativeAbility(*(ca[name].to_numpy(dtype=float) for name in COUNTS))
    return ca.assign(**{name: getattr(counts, name) for name in MEASURES})
