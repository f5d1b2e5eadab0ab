"""The results of one or more folders, in the shapes that the analyses start from."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import pandas as pd

from cotrain_analysis import pairing
from cotrain_analysis.details import ALPHAS, QUANTILES, Details, at_same_budget, read_details
from cotrain_analysis.rivals import gain_from_settings, settings_of, start_of_others
from cotrain_sweep.errors import InputError
from cotrain_sweep.store.folder import Location
from cotrain_sweep.store.results import Results

METRICS = ("accuracy", "balanced_accuracy", "macro_f1")
ACTIVE = "co-testing"  # it is given more true labels, so its gain is of another kind
CONTROLS = ("duplicate", "noise")
Source: TypeAlias = "Location | Sequence[Location] | Sweep"


class Sweep:
    """Open it once to run several analyses without reading the folders again."""

    def __init__(self, folders: Location | Sequence[Location], metric: str = "accuracy") -> None:
        if metric not in METRICS:
            raise InputError(f"metric must be one of {', '.join(METRICS)}, got {metric!r}.")
        listed = (
            folders if isinstance(folders, Sequence) and not isinstance(folders, str) else [folders]
        )
        self.metric, self.stores = metric, [Results(folder) for folder in listed]
        if not any(store.survey.n_runs for store in self.stores):
            raise InputError(
                f"{', '.join(map(str, listed))}: no run has finished yet. Run the sweep first."
            )
        runs = pd.concat(
            [s.runs.assign(store=n) for n, s in enumerate(self.stores)], ignore_index=True
        )
        self.runs = _with_one_name_per_corpus(runs)

    @classmethod
    def of(cls, source: Source) -> "Sweep":
        return source if isinstance(source, Sweep) else cls(source)

    @cached_property
    def paired(self) -> pd.DataFrame:
        """A row for each fit and k of every algorithm but `supervised`, with its baselines."""
        runs = pairing.one_per_outcome(self.runs)
        paired = pairing.paired_gains(runs, self.metric)
        views = {f["corpus_id"]: f["views"] for s in self.stores for f in s.datasets.values()}
        paired["n_pickers"] = pairing.n_pickers(paired, views)
        for name in ("self-training", "no-exchange", "all-labels"):
            paired[name.replace("-", "_")] = pairing.baseline(runs, paired, name, self.metric)
        asked = paired[paired.algorithm == ACTIVE]
        at_random = pairing.baseline(runs, asked, "random-labelling", "fit_id")
        paired["random_labelling"] = at_same_budget(self.stores, asked, at_random, self.metric)
        return paired

    @cached_property
    def followed(self) -> pd.DataFrame:
        """A row for each semi-supervised fit, at its longest k, with the thresholds to read it at."""
        longest = self.paired[self.paired.k.notna()].sort_values("k", kind="stable")
        longest = longest.drop_duplicates("fit_id", keep="last").drop(
            columns=[*ALPHAS, *QUANTILES, "store"]
        )
        runs = self.runs.merge(longest[["fit_id", "k"]])
        is_papers = (runs.alpha1 == 0.8) & (runs.alpha2 == 0.6)
        commonness = runs.groupby([*ALPHAS, *QUANTILES], dropna=False).fit_id.transform("size")
        order = ["is_papers", "has_quantile", "commonness", *ALPHAS, *QUANTILES, "store"]
        ranked = runs.assign(
            is_papers=is_papers, has_quantile=runs.quantile_alpha1.notna(), commonness=commonness
        )
        chosen = ranked.sort_values(order).drop_duplicates("fit_id", keep="last")
        followed = longest.merge(chosen[["fit_id", *ALPHAS, *QUANTILES, "store"]])
        # Of a baseline that stands beside other algorithms, only the final accuracy is needed.
        subjects = followed[~followed.algorithm.isin(pairing.BASELINES)]
        return (subjects if len(subjects) else followed).sort_values("fit_id", ignore_index=True)

    @cached_property
    def details(self) -> Details:
        return read_details(self.stores, self.followed, self.metric)

    @cached_property
    def fits(self) -> pd.DataFrame:
        """`followed`, with its signals, the steps of its gain, and what else might foretell it."""
        fits = pd.concat([self.followed, self.details.signals], axis=1)
        final, start = fits[self.metric], self.details.curves[self.metric][self.details.starts[:-1]]
        return fits.assign(
            method=method_names(fits),
            is_control=fits.split.isin(CONTROLS),
            ensemble=start - fits.supervised,
            self_labelling=fits.no_exchange - start,
            exchange=final - fits.no_exchange,
            over_self_training=final - fits.self_training,
            over_random_labelling=final - fits.random_labelling,
            labels=fits.labelled / fits.n_classes,
            start_of_others=start_of_others(fits),
        )

    @cached_property
    def cases(self) -> pd.DataFrame:
        """The fits that can tell whether CA foresees a gain: paired, of several members, and no control."""
        fits = self.fits
        cases = fits[
            ~fits.is_control
            & ~fits.algorithm.isin([*pairing.BASELINES, ACTIVE])
            & fits.gain.notna()
            & ~fits.is_alone
        ]
        cases = cases.assign(setting=settings_of(cases))
        return cases.assign(settings=gain_from_settings(cases))


def _with_one_name_per_corpus(runs: pd.DataFrame) -> pd.DataFrame:
    runs[["dataset", "origin"]] = runs.groupby("corpus_id")[["dataset", "origin"]].transform(
        "first"
    )
    shared = runs.groupby("dataset").corpus_id.transform("nunique") > 1
    return runs.assign(
        dataset=runs.dataset.where(~shared, runs.dataset + " " + runs.corpus_id.str[:6])
    )


def with_params(rows: pd.DataFrame, axis: str) -> pd.Series:
    """The names on an axis, with their parameters where one name comes with several sets of them."""
    params = rows[f"{axis}_params"]
    varies = params.groupby(rows[axis]).transform("nunique") > 1
    shown = {
        text: ", ".join(f"{k}={v}" for k, v in json.loads(text).items())
        for text in params[varies].unique()
    }
    return rows[axis].mask(varies, rows[axis] + " (" + params.map(shown).astype(str) + ")")


def method_names(rows: pd.DataFrame) -> pd.Series:
    return with_params(rows, "algorithm") + (", " + with_params(rows, "split")).fillna("")
