"""The name by which a spec asks for the measures of `cotrain_core.quality`."""

from dataclasses import dataclass

from cotrain_core.component import Component


@dataclass(frozen=True)
class ViewQuality(Component):
    """Stands for all measures of the views' quality. Raise `version` when any of them changes.

    They describe a split and not a fit's scores, so this is no `Measure`.
    """
