"""One pass over the large tables of some stores, keeping what the analyses need of chosen fits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cotrain_analysis.forecast.inputs import METRICS, STORED
from cotrain_analysis.intervals import Floats
from cotrain_analysis.sweeps.settings import is_from_edited_code, with_params
from cotrain_analysis.sweeps.signals import WINDOWS, from_counts, window_means, window_sums
from cotrain_sweep.store.results import Results
from cotrain_sweep.store.survey import last_source_digests

ALPHAS = ["alpha1", "alpha2", "margin_alpha1", "margin_alpha2"]
SCALES = {
    own: [f"{own}_alpha1", f"{own}_alpha2"] for own in ("quantile", "calibrated")
}  # further ones
THRESHOLDS = [*ALPHAS, *(column for pair in SCALES.values() for column in pair)]
ROWS_AT_A_TIME = 200_000
UNUSED = -1.0  # stands for a null threshold, which could not be compared or grouped by
IS_COMPARISON = pc.field("measure").isin(STORED)  # of the fit's end with a supervised model


@dataclass(frozen=True, eq=False)
class Details:
    signals: pd.DataFrame  # by fit, at its own thresholds
    label_free: list[str]  # the stored measures among them that need no labels
    by_thresholds: pd.DataFrame  # CA by fit (`place`) and every pair of thresholds stored
    curves: dict[str, Floats]  # all fits' iterations, end to end
    starts: np.ndarray  # where each fit's curves begin

    def matrix(self, name: str, places: np.ndarray, length: int) -> Floats:
        """[fit, iteration]. A fit that ended earlier keeps its last value."""
        last = np.diff(self.starts)[places, None] - 1
        curves: Floats = self.curves[name][
            self.starts[places, None] + np.minimum(np.arange(length), last)
        ]
        return curves


def read_details(stores: Sequence[Results], fits: pd.DataFrame, metric: str) -> Details:
    """`fits` has a row per fit, with the `store` to read it from, its length and its thresholds."""
    starts = np.concatenate([[0], np.cumsum(fits.iterations.to_numpy() + 1)])
    curves = {name: np.full(starts[-1], np.nan) for name in (metric, "disagreement", "ca")}
    # These are only drawn.
    curves |= {name: np.full(starts[-1], np.nan, np.float32) for name in METRICS if name != metric}
    own = fits[ALPHAS].fillna(UNUSED).to_numpy()
    on_scale = {scale: fits[names].fillna(UNUSED).to_numpy() for scale, names in SCALES.items()}
    further: dict[str, list[pd.DataFrame]] = {scale: [] for scale in SCALES}
    is_alone = np.zeros(len(fits), dtype=bool)  # its CA is that with itself
    disagreement, confidence, by_thresholds = [], [], []

    for rows in _rows(
        stores, fits, "iterations", ["fit_id", "iteration", *METRICS, "disagreement"]
    ):
        places = starts[rows.place] + rows.iteration.to_numpy()
        for name in (*METRICS, "disagreement"):
            curves[name][places] = rows[name]
        disagreement.append(window_sums(rows[["disagreement"]], rows.iteration, [rows.place]))

    for rows in _rows(stores, fits, "ca", None, pc.field("measured_on") == "test"):
        is_alone[rows.place[rows.member_1 == rows.member_2]] = True
        rows[ALPHAS] = alphas = rows[ALPHAS].fillna(UNUSED)
        is_own = (alphas.to_numpy() == own[rows.place]).all(axis=1)
        chosen = rows[is_own & (rows.scale == "confidence")]
        confidence.append(window_sums(from_counts(chosen), chosen.iteration, [chosen.place]))
        over_pairs = chosen.ca.groupby(starts[chosen.place] + chosen.iteration.to_numpy()).mean()
        curves["ca"][over_pairs.index] = over_pairs
        for scale, sums in further.items():
            is_own = (alphas.to_numpy()[:, :2] == on_scale[scale][rows.place]).all(axis=1)
            if len(chosen := rows[is_own & (rows.scale == scale)]) or not sums:
                values = chosen[["ca"]].add_prefix(f"{scale}_")
                sums.append(window_sums(values, chosen.iteration, [chosen.place]))
        chosen = rows[(rows.scale == "confidence") & (rows.alpha1 != UNUSED)]
        keys = [chosen.place, chosen.alpha1, chosen.alpha2]
        by_thresholds.append(window_sums(chosen[["ca"]], chosen.iteration, keys))

    means = [
        window_means(sums).reindex(range(len(fits)))
        for sums in (confidence, *further.values(), disagreement)
    ]
    measured, label_free = _measures(stores, fits)
    return Details(
        pd.concat([*means, measured], axis=1).assign(is_alone=is_alone),
        label_free,
        window_means(by_thresholds).reset_index(),
        curves,
        starts,
    )


def _measures(stores: Sequence[Results], fits: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Each stored measure's windows by fit, at its highest version; and those that need no labels."""
    kinds = ["measure", "measure_params", "measure_version", "measured_on", "needs_labels"]
    sums = [
        window_sums(rows[["value"]], rows.iteration, [rows[key] for key in (*kinds, "place")])
        for rows in _rows(stores, fits, "measures", None, ~IS_COMPARISON)
        if len(rows)
    ]
    if not sums:
        return pd.DataFrame(index=range(len(fits))), []
    means = window_means(sums).reset_index()
    digests = last_source_digests(store.survey for store in stores)
    means = means[~is_from_edited_code(means, "measure", digests)]
    means = means[
        means.measure_version == means.groupby("measure").measure_version.transform("max")
    ]
    name = with_params(means, "measure")
    has_several_sets = means.measured_on.groupby(name).transform("nunique") > 1
    means["name"] = name.mask(
        has_several_sets & (means.measured_on != "test"), name + " on " + means.measured_on
    )
    table = means.pivot(index="place", columns="name", values=[f"value_{own}" for own in WINDOWS])
    table.columns = [name + column.removeprefix("value") for column, name in table.columns]
    return table.reindex(range(len(fits))), sorted(set(means.name[~means.needs_labels]))


def comparisons_at_end(stores: Sequence[Results], fits: pd.DataFrame) -> pd.DataFrame:
    """The forecast's signals by their stored names, for those of `fits` that have them."""
    columns, last = ["fit_id", "iteration", "measure", "measure_version", "value"], fits.iterations
    ends = [
        rows[rows.iteration == last.to_numpy()[rows.place]]
        for rows in _rows(stores, fits, "measures", columns, IS_COMPARISON)
    ]
    if not ends:
        return pd.DataFrame(index=fits.index[:0])
    rows = pd.concat(ends)
    rows = rows[rows.measure_version == rows.measure_version.max()]
    table = rows.pivot(index="place", columns="measure", values="value")
    return table.set_axis(fits.index[table.index])


def at_same_budget(
    stores: Sequence[Results], runs: pd.DataFrame, baselines: pd.Series, metric: str
) -> pd.Series:
    """The `metric` of each run's baseline (a fit id) when it had as many labels as the run ended with.

    Co-Testing asks fewer than m questions, or none, once its views nearly agree.
    """
    runs = runs.assign(baseline=baselines).dropna(subset="baseline")
    if runs.empty:
        return pd.Series(dtype=float)
    is_wanted = pc.field("fit_id").isin([*runs.fit_id, *runs.baseline])
    columns = ["fit_id", "iteration", "n_labelled", metric]
    parts = [part.filter(is_wanted) for s in stores for part in s.parts("iterations", columns)]
    steps = (
        pa.concat_tables(parts).to_pandas().drop_duplicates(columns[:2]).sort_values("iteration")
    )
    curves = dict(list(steps.groupby("fit_id")))
    values = [
        np.interp(
            curves[own].n_labelled.iloc[last], curves[other].n_labelled, curves[other][metric]
        )
        for own, last, other in zip(runs.fit_id, runs.iterations, runs.baseline, strict=True)
    ]
    return pd.Series(values, index=runs.index)


def _joined(parts: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Small ones together, as each costs pandas the same."""
    waiting: list[pa.Table] = []
    for part in parts:
        waiting.append(part)
        if sum(map(len, waiting)) >= ROWS_AT_A_TIME:
            yield pa.concat_tables(waiting)
            waiting = []
    if waiting:
        yield pa.concat_tables(waiting)


def _rows(
    stores: Sequence[Results],
    fits: pd.DataFrame,
    table: str,
    columns: list[str] | None,
    only: pc.Expression | None = None,
) -> Iterator[pd.DataFrame]:
    """Part by part, the rows, with each one's `place` in `fits` for its fit_id."""
    ids, store_of, last = pd.Index(fits.fit_id), fits.store.to_numpy(), fits.iterations.to_numpy()
    for number, store in enumerate(stores):
        for part in _joined(store.parts(table, columns)):
            if only is not None:
                part = part.filter(only)
            if not len(part) and table == "measures":
                continue
            if table == "ca":
                part = part.drop_columns("measured_on")
            coded = part["fit_id"].combine_chunks().dictionary_encode()
            place = ids.get_indexer(coded.dictionary.to_pylist())[coded.indices.to_numpy()]
            wanted = place >= 0
            found = place[wanted]
            wanted[wanted] = (store_of[found] == number) & (
                part["iteration"].to_numpy()[wanted] <= last[found]
            )
            rows = part.drop_columns("fit_id").filter(pa.array(wanted)).to_pandas()
            yield rows.assign(place=place[wanted])
