"""Pairs that were not stored, worked out from the runs' settings.

Format 1 has none, nor has a run whose baselines came from another spec. A baseline that would have
picked other numbers of rows than the run is no match.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cotrain_core.algorithms import ALGORITHMS
from cotrain_core.methods import axes
from cotrain_core.methods.axes import Reading
from cotrain_core.quotas import Picks, sainte_lague
from cotrain_sweep.store import schema
from cotrain_sweep.store.stored_fits import StoredFit

SCALES = [*axes.AXES["quantile_alpha"].columns, *axes.AXES["calibrated_alpha"].columns]
START = ["partition_id", "views", "learner", "learner_params", "input_form", "learner_version"]
PICKING = ["m", "quota", "pool", "select", "pickers", *SCALES]
SPLIT = ["split", "split_params", "split_version"]
MEMBERS = ["fit_id", "member_2"]
SHARED = {
    "supervised": START,
    "all-labels": START,
    "self-training": START + PICKING,
    "no-exchange": START + PICKING + SPLIT,
    "random-labelling": [*START, "m", *SPLIT, *SCALES],
}
# A baseline has these as the run has them, unless it has no use for them.
IF_USED = [axis.name for axis in axes.SETTINGS if axis.settle]
IF_USED += [column.name for column in schema.READING_COLUMNS if column.name not in SCALES]
DECISIVE = [
    "corpus_id",
    "algorithm",
    "split",
    "n_views",
    "labelled",
    "unlabelled",
    "balanced",
    "draw",
]


def inferred_baselines(
    runs: pd.DataFrame,
    among: pd.DataFrame,
    datasets: Iterable[Mapping[str, Any]],
    ca: Iterable[pa.Table],
) -> pd.DataFrame:
    """Rows of the `baselines` table for `runs`. `datasets` are as the manifest has them, and `ca`
    has the `MEMBERS` columns of that table, which tell how many views each split made."""
    runs, among = _with_versions(runs), _with_versions(among)
    facts = {own["corpus_id"]: own for own in datasets}
    # Quotas that vary have no match at a multiple of m.
    among = among[~among.method_version.str.endswith(axes.VARYING_QUOTAS)]
    is_fixed = ~runs.method_version.str.endswith(axes.VARYING_QUOTAS)
    picking = runs[runs.m.notna() & is_fixed].fillna({"quota": "equal", "select": "confident"})
    counted = (part.group_by("fit_id").aggregate([("member_2", "max")]).to_pydict() for part in ca)
    n_members = {
        id_: n for own in counted for id_, n in zip(own["fit_id"], own["member_2_max"], strict=True)
    }
    picking["n_views"] = picking.fit_id.map(n_members)
    wanted = {"supervised": [runs], "all-labels": [runs[runs.k.notna()]]}
    for _, alike in picking.groupby([*DECISIVE, "m", "k", "quota", "pool"], dropna=False):
        for role, m in _picking_baselines(alike.iloc[0], facts.get(alike.corpus_id.iloc[0], {})):
            wanted.setdefault(role, []).append(alike.assign(m=float(m)))
    found = []
    for role, pieces in wanted.items():
        columns = ["run_id", *SHARED[role], *IF_USED]
        candidates = among[among.algorithm == role].sort_values("method_version")[columns]
        pairs = pd.concat(pieces).query("algorithm != @role")[columns]
        pairs = pairs.merge(candidates, on=SHARED[role], suffixes=("", "_of"))
        for name in IF_USED:
            pairs = pairs[pairs[f"{name}_of"].isna() | (pairs[f"{name}_of"] == pairs[name])]
        pairs = pairs.drop_duplicates("run_id", keep="last")
        found.append(
            pairs.assign(role=role, baseline_run_id=pairs.run_id_of)[schema.BASELINES.names]
        )
    return pd.concat(found, ignore_index=True)


def _with_versions(runs: pd.DataFrame) -> pd.DataFrame:
    versions = runs.method_version.str.removesuffix(axes.VARYING_QUOTAS).str.split(".")
    return runs.assign(split_version=versions.str[1], learner_version=versions.str[2])


def _picking_baselines(run: Any, facts: Mapping[str, Any]) -> Iterator[tuple[str, int]]:
    """Their roles, and their m."""
    has_split = pd.notna(run.split)
    algorithm = ALGORITHMS.get(run.algorithm, ALGORITHMS["co-training" if has_split else "vct-1"])()
    in_l = np.ones(run.n_classes, dtype=np.int64)
    if run.quota == "proportional":
        if "classes" not in facts or "parts" in facts or run.draw != "stratified":
            return
        sizes = np.array(list(facts["classes"].values()))
        in_l = sainte_lague(run.labelled, in_l if run.balanced else sizes, at_least=1, room=sizes)
    picks = Picks(int(run.m), run.quota, None if pd.isna(run.pool) else int(run.pool))
    simple, exact = picks.standing_in(*algorithm.pickers(int(run.n_views)))
    sizes_of_run = in_l, run.unlabelled, int(run.k)
    if simple.taken(*sizes_of_run) == exact.taken(*sizes_of_run):
        yield from ((role, simple.m) for role in algorithm.baselines)


def holdings_of(runs: pa.Table, baselines: pa.Table) -> dict[str, StoredFit]:
    """Of a part in format 1."""
    names = ["run_id", "fit_id", *(column.name for column in schema.READING_COLUMNS)]
    readings, roles, where = defaultdict(list), defaultdict(set), {}
    for run_id, fit_id, k, *alphas in zip(*runs.select(names).to_pydict().values(), strict=True):
        pairs: Any = (
            None if alphas[at] is None else tuple(alphas[at : at + 2]) for at in (0, 2, 4)
        )
        where[run_id] = fit_id, Reading(k, *pairs)
        readings[fit_id].append(where[run_id][1])
    for run_id, role, _ in zip(*baselines.to_pydict().values(), strict=True):
        fit_id, reading = where[run_id]
        roles[fit_id].add((reading, role))
    return {id_: StoredFit(tuple(own), frozenset(roles[id_])) for id_, own in readings.items()}
