"""The results of one or more folders, in the shapes that the analyses start from."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeAlias

import pandas as pd

from cotrain_analysis.forecast.inputs import METRICS, comparisons
from cotrain_analysis.forecast.rule import Rule
from cotrain_analysis.sweeps import pairing
from cotrain_analysis.sweeps.details import (
    THRESHOLDS,
    Details,
    at_same_budget,
    comparisons_at_end,
    read_details,
)
from cotrain_analysis.sweeps.pairing import OUTCOME
from cotrain_analysis.sweeps.rivals import gain_from_settings, settings_of, start_of_others
from cotrain_analysis.sweeps.settings import (
    BASELINES,
    COMPONENTS,
    CONTROLS,
    SETTINGS,
    is_from_edited_code,
    method_names,
    superseded,
    with_params,
)
from cotrain_core.common.errors import InputError
from cotrain_core.methods.axes import VARYING_QUOTAS
from cotrain_sweep.store.folder import Location
from cotrain_sweep.store.results import Results
from cotrain_sweep.store.survey import last_source_digests

ACTIVE = "co-testing"  # it is given more true labels, so its gain is of another kind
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
        digests = last_source_digests(store.survey for store in self.stores)
        for axis in COMPONENTS if digests else ():
            runs = runs[~is_from_edited_code(runs, axis, digests)]
        self._as_stored = _with_one_name_per_corpus(runs[~superseded(runs)].reset_index(drop=True))
        # What is left of one setting has one rule for quotas, so the mark sets nothing apart.
        versions = self._as_stored.method_version.str.removesuffix(VARYING_QUOTAS)
        self.runs = self._as_stored.assign(method_version=versions)
        stored_ids = pd.concat([store.runs.run_id for store in self.stores])
        self._n_superseded = stored_ids.nunique() - self.runs.run_id.nunique()

    @classmethod
    def of(cls, source: Source) -> "Sweep":
        return source if isinstance(source, Sweep) else cls(source)

    @property
    def notes(self) -> list[str]:
        """What the analyses leave out."""
        paired, pairs = self.paired, self.pairs
        picking = paired[pairing.picks(paired) & paired.gain.notna()]
        alike = pairs.loc[pairs.role.str.startswith("self-training"), OUTCOME].drop_duplicates()
        n_unpaired = len(picking) - len(picking.merge(alike))
        notes = {
            "runs are left out, as later runs correct them, their code has been edited, "
            "or their two learners are the same.": self._n_superseded,
            "runs have no self-training baseline that picks as many rows of each class, and are "
            "compared with none. `cotrain run` on their spec, with baselines, adds it; "
            "a split of your own into more than two views must first define n_views.": n_unpaired,
        }
        return [f"{count:,} {note}" for note, count in notes.items() if count]

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return pairing.pairs_in(self.stores, self._as_stored, self.metric)

    @cached_property
    def paired(self) -> pd.DataFrame:
        """A row for each fit and k of every algorithm but `supervised`, with its baselines."""
        runs, pairs = pairing.one_per_outcome(self.runs), self.pairs
        # In format 1 the id of a user's component lacks its defaults, so one fit may have two ids.
        runs = runs.iloc[
            runs.fit_id.map(pairs.fit_id.value_counts()).fillna(0).argsort(kind="stable")
        ]
        runs = runs.drop_duplicates([*SETTINGS, "seed"], keep="last").sort_values(OUTCOME)
        paired = runs[runs.algorithm != "supervised"].reset_index(drop=True)
        for role in BASELINES[:-1]:
            paired[role.replace("-", "_")] = pairing.baseline(paired, pairs, role, self.metric)
        asked = paired[paired.algorithm == ACTIVE]
        at_random = pairing.baseline(asked, pairs, "random-labelling", "baseline")
        paired["random_labelling"] = at_same_budget(self.stores, asked, at_random, self.metric)
        return paired.assign(gain=paired[self.metric] - paired.supervised)

    @cached_property
    def followed(self) -> pd.DataFrame:
        """A row for each semi-supervised fit, at its longest k, with the thresholds to read it at."""
        longest = self.paired[self.paired.k.notna()].sort_values("k", kind="stable")
        longest = longest.drop_duplicates("fit_id", keep="last").drop(
            columns=[*THRESHOLDS, "store"]
        )
        runs = self.runs.merge(longest[["fit_id", "k"]])
        is_papers = (runs.alpha1 == 0.8) & (runs.alpha2 == 0.6)
        commonness = runs.groupby(THRESHOLDS, dropna=False).fit_id.transform("size")
        order = ["is_papers", "n_scales", "commonness", *THRESHOLDS, "store"]
        ranked = runs.assign(
            is_papers=is_papers, n_scales=runs[THRESHOLDS].count(axis=1), commonness=commonness
        )
        chosen = ranked.sort_values(order).drop_duplicates("fit_id", keep="last")
        followed = longest.merge(chosen[["fit_id", *THRESHOLDS, "store"]])
        # Of a baseline that stands beside other algorithms, only the final accuracy is needed.
        subjects = followed[~followed.algorithm.isin(BASELINES)]
        return (subjects if len(subjects) else followed).sort_values("fit_id", ignore_index=True)

    @cached_property
    def details(self) -> Details:
        return read_details(self.stores, self.followed, self.metric)

    @cached_property
    def fits(self) -> pd.DataFrame:
        """`followed`, with its signals, the steps of its gain, and what else might foretell it."""
        fits = pd.concat([self.followed, self.details.signals, self._foretold()], axis=1)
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

    def _foretold(self) -> pd.DataFrame:
        """Where the signals are stored: those for this metric, and the gain that they foretell."""
        rows = self.followed.join(comparisons_at_end(self.stores, self.followed), how="inner")
        if rows.empty:
            return rows[[]]
        forecast = Rule.load().forecast(rows, "supervised", self.metric)
        names = {own: f"forecast_{own}" for own in ("low", "high", "chance")}
        return comparisons(rows, "supervised", self.metric).join(forecast.rename(columns=names))

    @cached_property
    def cases(self) -> pd.DataFrame:
        """The fits that can tell whether CA foresees a gain: paired, of several members, and no control."""
        fits = self.fits
        cases = fits[
            ~fits.is_control
            & ~fits.algorithm.isin([*BASELINES, ACTIVE])
            & fits.gain.notna()
            & ~fits.is_alone
        ]
        cases = cases.assign(setting=settings_of(cases), variant=with_params(cases, "algorithm"))
        forecasts = [gain_from_settings(own) for _, own in cases.groupby("variant")]
        return cases.assign(settings=pd.concat(forecasts) if forecasts else 0.0)

    def by_algorithm(self, analyse: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
        """The tables of each algorithm's cases, one below the other.

        Pooled, a signal would seem to foretell a gain merely by telling the algorithms apart.
        """
        groups = list(self.cases.groupby("variant")) or [("", self.cases)]
        tables = [analyse(own).assign(algorithm=name) for name, own in groups]
        table = pd.concat([own for own in tables if len(own)] or tables[:1], ignore_index=True)
        return table[["algorithm", *table.columns.drop("algorithm")]]


def _with_one_name_per_corpus(runs: pd.DataFrame) -> pd.DataFrame:
    runs[["dataset", "origin"]] = runs.groupby("corpus_id")[["dataset", "origin"]].transform(
        "first"
    )
    shared = runs.groupby("dataset").corpus_id.transform("nunique") > 1
    runs["dataset"] = runs.dataset.where(~shared, runs.dataset + " " + runs.corpus_id.str[:6])
    return runs
