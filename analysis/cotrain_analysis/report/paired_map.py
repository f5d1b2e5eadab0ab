"""The report's map of the exchange step, for a sweep that has paired data sets."""

from collections.abc import Iterator

import pandas as pd

from cotrain_analysis.report.critical_difference import Diagram
from cotrain_analysis.report.map_chart import exchange_map_chart
from cotrain_analysis.statistics.exchange_map import PAIRED_SETTINGS, SHARED_SETTINGS, is_placed
from cotrain_analysis.sweeps.settings import PAIRING, SETTING_COLUMNS


def paired_maps(cases: pd.DataFrame) -> Iterator[Diagram]:
    """Yield the map at the setting with the most paired fits, if that has several levels."""
    cases = cases.dropna(subset="exchange")
    paired = cases[cases.same.notna()]
    if paired.empty:
        return
    settings = paired.sort_values(["labels", "m"]).groupby(
        PAIRED_SETTINGS, dropna=False, sort=False
    )
    # Of equals, the middle one is taken. Nothing here looks at a result.
    n_fits = settings.size().max()
    commonest = [rows for _, rows in settings if len(rows) == n_fits]
    paired = _one_setting_each(commonest[len(commonest) // 2], ["dataset"])
    if len(paired.drop_duplicates(list(PAIRING))) < 2:
        return
    real = cases[cases.same.isna()].merge(paired[SHARED_SETTINGS].drop_duplicates())
    real = _one_setting_each(real, ["dataset", "split", "views", "learner"])
    ca = "quantile_ca_whole" if paired.quantile_ca_whole.notna().any() else "ca_whole"
    first = paired.iloc[0]
    setting = f"{first.method}, {first.learner}, {first['size']}"
    setting += f", m={first.m_in_spec}" * pd.notna(first.m) + f", k={first.k:g}"
    setting += f", quota={first.quota}" * pd.notna(first.quota)
    chart = exchange_map_chart(
        paired, real if is_placed(paired) and is_placed(real) else None, ca=ca, title=setting
    )
    caption = (
        "The exchange step over the dependence and the quality of paired views, with contours of "
        f"CA, at one setting: {setting}. In Python, exchange_map_chart draws any other."
    )
    yield Diagram("exchange-map", "Where does the exchange help?", caption, first["size"], chart)


def _one_setting_each(cases: pd.DataFrame, point: list[str]) -> pd.DataFrame:
    """Keep the cases of one setting for each `point`, where further axes such as `draw` vary."""
    # The settings are sorted, so that every point keeps the same one.
    setting = cases.groupby(SETTING_COLUMNS, dropna=False, sort=True).ngroup()
    first = setting.groupby([cases[name] for name in point], dropna=False).transform("min")
    return cases[setting == first]
