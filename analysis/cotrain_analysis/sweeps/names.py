"""The names under which the tables show sizes, data sets, methods and their settings.

A name gives a setting only if that setting varies. But two runs that differ in any setting within a
data set never have the same names, so grouping by names averages nothing except seeds.
"""

import json

import pandas as pd

from cotrain_analysis.sweeps.settings import (
    BASELINES,
    LEARNER_COLUMNS,
    MAJORITY_CLASS,
    PARTITION_COLUMNS,
    PICKING_COLUMNS,
    SETTING_COLUMNS,
    WITHOUT_UNLABELLED,
    names_with_params,
)

# What the spec said, where it gave no count. `planned_settings` has these columns.
SPEC_VALUES = ["labelled_per_class", "labelled_share", "m_share"]
OTHER_PARTITION_AXES = [axis for axis in PARTITION_COLUMNS if axis != "labelled"]
OTHER_METHOD_AXES = [
    axis
    for axis in (*LEARNER_COLUMNS, *PICKING_COLUMNS)
    if axis not in ("learner", "learner_params", "m", "k")
]


def with_names(rows: pd.DataFrame) -> pd.DataFrame:
    """Return runs with the columns that name them.

    Args:
        rows: Runs with their `SPEC_VALUES`, and the `side` that each is on in a comparison of folders.

    Returns:
        The rows, with these columns:

        - `size`, such as "5 labels per class", and `size_order` to sort it by.
        - `corpus`, the data set's plain name; `partition`, the other sizes that vary, such as
          " (unlabelled=100)"; and `dataset`, which is the two together.
        - `variant`, the algorithm with its parameters.
        - `method`, which has every setting but m and k; and `name`, which has those too.
        - `m_in_spec`, such as "4" or "10% of U".
    """
    # Many runs share their settings, so each distinct combination is named only once.
    columns = [*SETTING_COLUMNS, *SPEC_VALUES, "n_classes", "side"]
    combination = rows.groupby(columns, dropna=False, sort=False).ngroup()
    settings = rows.loc[~combination.duplicated(), columns].reset_index(drop=True)
    names = _sizes(settings).assign(corpus=settings.dataset)
    names["partition"] = _partitions(settings, [names.corpus, names["size"]])
    names["dataset"] = names.corpus + names.partition
    names["variant"] = _algorithms(settings) + settings.side
    names["method"] = _methods(settings) + settings.side
    method_in_place = [names.dataset, names["size"], names.method]
    names["m_in_spec"] = _m_in_spec(settings, method_in_place)
    names["name"] = names.method
    for axis, values in (("m", names.m_in_spec), ("k", axis_values(settings, "k"))):
        varies_here = values.groupby(method_in_place).transform("nunique") > 1
        varies = varies_here.groupby(names.method).transform("any")
        names["name"] += (f", {axis}=" + values).where(varies, "")
    return rows.assign(**names.iloc[combination].set_axis(rows.index))


def axis_values(rows: pd.DataFrame, axis: str) -> pd.Series:
    """Return each row's value on an axis as text, with a word in place of null."""
    texts = {
        value: f"{value:.12g}" if isinstance(value, float) else str(value)
        for value in rows[axis].dropna().unique()
    }
    words_for_null = {"pool": "all", "validation": "0"}
    return rows[axis].map(texts).astype("str").fillna(words_for_null.get(axis, "default"))


def _sizes(settings: pd.DataFrame) -> pd.DataFrame:
    """Name sizes as the spec gave them. Counts go by class if the data sets share more sizes so."""
    per_class, share = settings.labelled_per_class, settings.labelled_share
    is_count = per_class.isna() & share.isna()
    counts_per_class = settings.labelled / settings.n_classes
    if counts_per_class[is_count].nunique() < settings.labelled[is_count].nunique():
        per_class = per_class.mask(is_count, counts_per_class)
    number = per_class.fillna(100 * share).fillna(settings.labelled)
    unit = pd.Series(" labels", settings.index).mask(share.notna(), "% labelled")
    unit = unit.mask(per_class.notna(), " labels per class")
    is_random = settings.labelled_per_class.gt(0) & settings.draw.str.startswith("random", na=False)
    unit = unit.mask(is_random, " labels per class on average")
    return pd.DataFrame({"size": number.map("{:g}".format) + unit, "size_order": number})


def _algorithms(settings: pd.DataFrame) -> pd.Series:
    """Name each algorithm, and one that runs on an empty U after the algorithm that it wraps."""
    names = names_with_params(settings, "algorithm")
    wrappers = settings.algorithm_params[settings.algorithm == WITHOUT_UNLABELLED]
    if wrappers.empty:
        return names
    wrapped = [json.loads(params)["algorithm"] for params in wrappers]
    table = pd.DataFrame(
        {
            "algorithm": [params.pop("name") for params in wrapped],
            "algorithm_params": list(map(json.dumps, wrapped)),
        },
        index=wrappers.index,
    )
    names[table.index] = names_with_params(table, "algorithm") + " without U"
    return names


def _methods(settings: pd.DataFrame) -> pd.Series:
    names = _algorithms(settings) + (", " + names_with_params(settings, "split")).fillna("")
    names += (" on " + settings.views).fillna("")

    # A data set's only main learner goes without saying. A second one, as VCT-1 has, does not,
    # unless the name of its view tells it.
    learner, dataset = names_with_params(settings, "learner"), settings.dataset
    main_learner = learner.where(~settings.algorithm.isin([*BASELINES, MAJORITY_CLASS]))
    only_main_learner = main_learner.groupby(dataset).transform("first")
    only_main_learner = only_main_learner.where(
        main_learner.groupby(dataset).transform("nunique") == 1
    )
    has_several = learner.groupby([dataset, settings.views], dropna=False).transform("nunique") > 1
    is_named = has_several & (learner != only_main_learner)
    is_named = is_named.groupby([names, learner], dropna=False).transform("any")  # in any data set
    names += (" with " + learner).where(is_named).fillna("")

    listed = pd.Series("", settings.index, dtype="str")
    for axis in OTHER_METHOD_AXES:
        values = axis_values(settings, axis)
        varies_here = values.groupby([settings.side, dataset, names]).transform("nunique") > 1
        listed += (f", {axis}=" + values).where(varies_here.groupby(names).transform("any"), "")
    return names + _in_brackets(listed)


def _partitions(settings: pd.DataFrame, within: list[pd.Series]) -> pd.Series:
    """Name as few of the other sizes as it takes to tell the partitions of a group apart.

    A size that is "the rest" follows from the others, and differs between data sets. So the axes
    with the fewest values go first.
    """
    values = {axis: axis_values(settings, axis) for axis in OTHER_PARTITION_AXES}
    listed = pd.Series("", settings.index, dtype="str")
    for axis in sorted(values, key=lambda axis: (values[axis].nunique(), axis == "test")):
        varies = values[axis].groupby([*within, listed]).transform("nunique") > 1
        listed += (f", {axis}=" + values[axis]).where(varies, "")
    return _in_brackets(listed)


def _in_brackets(listed: pd.Series) -> pd.Series:
    """Turn ", pool=16" into " (pool=16)", and leave an empty text as it is."""
    return (" (" + listed.str.removeprefix(", ") + ")").where(listed != "", "")


def _m_in_spec(settings: pd.DataFrame, method_in_place: list[pd.Series]) -> pd.Series:
    counts = axis_values(settings, "m")
    shares = (100 * settings.m_share).map("{:g}% of U".format)
    labels = shares.where(settings.m_share.notna(), counts).astype("str")

    # Two settings may get one label. Blocks with different longest k turn one share into different
    # counts, and a baseline may pick its m rows in turns, as its run's classifiers do.
    details = (", m=" + counts).where(settings.m_share.notna(), "")
    for axis in ("pickers", "turns"):
        details += (f", {axis}=" + axis_values(settings, axis)).where(settings[axis].notna(), "")
    group = [*method_in_place, labels, settings.k]
    is_ambiguous = details.groupby(group, dropna=False).transform("nunique") > 1
    return labels.mask(is_ambiguous, labels + _in_brackets(details)).where(settings.m.notna())
