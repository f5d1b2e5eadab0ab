"""Two predictors of a fit's gain that are known without running it: its headroom and its setting.

Both are means over *other* seeds or corpora. A mean over "all fits but this one" would not do: if
the total is the same for every fit, that mean is a falling function of the fit's own value.
"""

import pandas as pd

from cotrain_analysis.intervals import Units, units_are_corpora
from cotrain_analysis.sweeps.settings import LEARNER_COLUMNS, PICKING_COLUMNS, SETTING_COLUMNS

NEGLIGIBLE_WEIGHT = 1e-12


def start_of_others(fits: pd.DataFrame) -> pd.Series:
    """Return the mean supervised accuracy in each fit's setting, under the other half of the seeds.

    The fit's own supervised accuracy would not do, since its noise is also in the gain.
    """
    settings = fits.groupby(
        ["dataset", "views", "labelled", "balanced", "draw", *LEARNER_COLUMNS], dropna=False
    )
    half = settings.seed.rank(method="dense") % 2
    both_halves = settings.supervised
    same_half = fits.supervised.groupby([settings.ngroup(), half])
    total = both_halves.transform("sum") - same_half.transform("sum")
    count = both_halves.transform("count") - same_half.transform("count")
    return total / count.where(count > 0)


def setting_numbers(cases: pd.DataFrame) -> pd.Series:
    """Return a number for each case, which is the same for cases of the same setting.

    If the units are corpora, only the axes that mean the same in every corpus make a setting.
    """
    picking_columns = [column for column in PICKING_COLUMNS if column != "m"]
    columns = ["method", *LEARNER_COLUMNS, "labels", "draw", *picking_columns]
    if not units_are_corpora(cases):
        columns += ["dataset", "views", "m", "unlabelled"]
    return cases.groupby(columns, dropna=False).ngroup()


def exact_setting_numbers(cases: pd.DataFrame) -> pd.Series:
    """Return a number for each case, which is the same for cases that differ only in the seed."""
    return cases.groupby(SETTING_COLUMNS, dropna=False, sort=False).ngroup()


def gain_from_settings(cases: pd.DataFrame) -> pd.Series:
    """Return by how much each case's `setting` beat its data set's other settings, in other units.

    It is 0 for a setting that no other unit has.
    """
    units = Units.of(cases)
    weighted = pd.DataFrame({"gain": cases.gain * units.weight, "weight": units.weight})
    in_all_units = weighted.groupby(cases.setting).transform("sum")
    in_same_unit = weighted.groupby([cases.setting, units.number]).transform("sum")
    elsewhere = in_all_units - in_same_unit
    setting_gain = elsewhere.gain / elsewhere.weight.where(elsewhere.weight > NEGLIGIBLE_WEIGHT)
    dataset_gain = setting_gain.groupby([cases.dataset, units.number]).transform("mean")
    return (setting_gain - dataset_gain).fillna(0.0)
