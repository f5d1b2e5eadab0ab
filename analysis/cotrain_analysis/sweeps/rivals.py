"""What foretells a gain without running the fit: the room to gain, and the settings.

Both are means over *other* fits. "All but this one" would not do: where the total is the same for
every fit, that mean is the fit's own value with its sign turned.
"""

import pandas as pd

from cotrain_analysis.intervals import Units, units_are_corpora
from cotrain_analysis.sweeps.settings import LEARNER, PICKING


def start_of_others(fits: pd.DataFrame) -> pd.Series:
    """Mean supervised accuracy in the same setting under the other half of the seeds.

    A run's own start shares its noise with the gain.
    """
    setting = fits.groupby(
        ["dataset", "views", "labelled", "balanced", "draw", *LEARNER], dropna=False
    )
    half = setting.seed.rank(method="dense") % 2
    both, own = setting.supervised, fits.supervised.groupby([setting.ngroup(), half])
    total, count = (both.transform(how) - own.transform(how) for how in ("sum", "count"))
    return total / count.where(count > 0)


def settings_of(cases: pd.DataFrame) -> pd.Series:
    """A number for each setting. Across corpora, only axes that mean the same in all of them count."""
    axes = ["method", *LEARNER, "labels", "draw", *(axis for axis in PICKING if axis != "m")]
    axes += [] if units_are_corpora(cases) else ["dataset", "views", "m", "unlabelled"]
    return cases.groupby(axes, dropna=False).ngroup()


def gain_from_settings(cases: pd.DataFrame) -> pd.Series:
    """By how much a case's `setting` beat the other settings of its data set, in the other units."""
    units = Units.of(cases)
    sums = pd.DataFrame({"gain": cases.gain * units.weight, "weight": units.weight})
    everywhere, here = (
        sums.groupby(by).transform("sum") for by in (cases.setting, [cases.setting, units.number])
    )
    others = everywhere - here
    forecast = others.gain / others.weight.where(others.weight > 1e-12)
    level = forecast.groupby([cases.dataset, units.number]).transform("mean")
    return (forecast - level).fillna(0.0)
