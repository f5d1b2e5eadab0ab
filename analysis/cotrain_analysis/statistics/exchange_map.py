"""The exchange step and CA at each level of a paired data set, and real data sets beside them."""

import pandas as pd

from cotrain_analysis.intervals import means_by
from cotrain_analysis.sweeps.settings import LEARNER_COLUMNS, PAIRING, SETTING_COLUMNS
from cotrain_analysis.tables import require_columns
from cotrain_core.common.errors import InputError

# The stored measures that place views on the map. They use the test labels.
DEPENDENCE, WEAKER_SKILL, STRONGER_SKILL = PLACING_COLUMNS = [
    f"true-{name}_start" for name in ("dependence", "weaker-skill", "stronger-skill")
]
# The settings that mean the same in every data set, whatever its size and its kind of views
SHARED_SETTINGS = [
    *("algorithm", "algorithm_params", "size", "balanced"),
    *("m_in_spec", "k", "quota", "select", "pool"),
]
PAIRED_SETTINGS = [*SHARED_SETTINGS, "split", "split_params", *LEARNER_COLUMNS]
# A real data set has a point for each way of viewing it, such as each voter against the text.
REAL_POINT = ["dataset", "kind", "views", "learner"]
POINT = [*REAL_POINT, *PAIRING]


def exchange_map(
    paired_rows: pd.DataFrame,
    real_rows: pd.DataFrame | None = None,
    target: str = "exchange",
    ca: str = "quantile_ca_whole",
    kind: str = "split",
) -> pd.DataFrame:
    """Return the means of the exchange step and of CA for each `same` and `noise`.

    Args:
        paired_rows: Cases of paired data sets, at one setting.
        real_rows: Cases of other data sets at that setting, to be placed among them.
        target: The column of the exchange step, or of another lead.
        ca: The column of CA.
        kind: The column of `real_rows` that names the kind of views.

    Returns:
        A table as from `means_by`. A level has `same` and `noise`, and an interval over sources. A
        real data set has a point for each `kind`, `views` and `learner`, with an interval over seeds.
        The `measure` is `target` or `ca`, and if the sweep measured view-quality, also "dependence"
        or "quality". The latter is the weaker view's true skill as a share of the stronger's.
    """
    require_columns(paired_rows, ["dataset", "origin", "seed", *PAIRING, target, ca])
    if paired_rows.empty or paired_rows.same.isna().any():
        raise InputError(
            "paired_rows must be cases of data sets with `pair`, and no others. Choose them with "
            "rows[rows.same.notna()]."
        )
    _require_one_setting(paired_rows, "paired_rows", PAIRED_SETTINGS, ["dataset"])
    parts = [_with_place(paired_rows, ["dataset"]).assign(**dict.fromkeys(REAL_POINT))]
    if real_rows is not None and len(real_rows):
        require_columns(
            real_rows, ["dataset", "origin", "seed", "views", "learner", target, ca, kind]
        )
        if not (is_placed(paired_rows) and is_placed(real_rows)):
            raise InputError(
                "Real data sets are placed by their views' true dependence and skill, which these "
                'rows lack. Run the sweeps with measures = ["view-quality"].'
            )
        real_rows = real_rows.assign(kind=real_rows[kind], same=float("nan"), noise=float("nan"))
        _require_one_setting(real_rows, "real_rows", SHARED_SETTINGS, REAL_POINT)
        parts.append(_with_place(real_rows, REAL_POINT))
        _require_one_setting(pd.concat(parts), "paired_rows and real_rows", SHARED_SETTINGS)
    measures = [target, ca, *(["dependence", "quality"] if is_placed(paired_rows) else [])]
    return pd.concat([means_by(rows, POINT, measures) for rows in parts], ignore_index=True)


def is_placed(rows: pd.DataFrame) -> bool:
    """Return True if some of the rows have the measures that place views on the map."""
    return all(name in rows and rows[name].notna().any() for name in PLACING_COLUMNS)


def _with_place(rows: pd.DataFrame, point: list[str]) -> pd.DataFrame:
    """Add `dependence` and `quality`. The latter is a ratio of means, as one seed's skill may be 0."""
    if not is_placed(rows):
        return rows
    skills = rows.groupby(point, dropna=False)[[WEAKER_SKILL, STRONGER_SKILL]].transform("mean")
    quality = skills[WEAKER_SKILL] / skills[STRONGER_SKILL].where(skills[STRONGER_SKILL] > 0)
    return rows.assign(dependence=rows[DEPENDENCE], quality=quality.clip(lower=0).to_numpy())


def _require_one_setting(
    rows: pd.DataFrame, argument: str, shared: list[str], point: list[str] | None = None
) -> None:
    """Refuse rows that differ in a `shared` setting, or in any setting within one `point`."""
    varied = [name for name in shared if name in rows and rows[name].nunique(dropna=False) > 1]
    if point and not varied:
        settings = [name for name in SETTING_COLUMNS if name in rows and name not in point]
        n_values = rows.groupby(point, dropna=False)[settings].nunique(dropna=False).max()
        varied = list(n_values.index[n_values > 1])
    if varied:
        raise InputError(
            f"{argument} differ in {', '.join(varied)}, and unlike settings are never averaged. "
            "Keep the rows of one setting."
        )
