"""`Sweep`: the results of one or more folders, as the tables that the analyses start from."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

import pandas as pd

from cotrain_analysis.forecast.inputs import method_keys, select_signals
from cotrain_analysis.forecast.rule import Rule
from cotrain_analysis.sweeps.baselines import (
    OUTCOME,
    baseline_pairs,
    baseline_values,
    is_among,
    needs_self_training,
    one_per_outcome,
    random_labelling_at_same_budget,
)
from cotrain_analysis.sweeps.fit_details import (
    THRESHOLD_COLUMNS,
    FitDetails,
    has_old_forecast_signals,
    read_details,
    read_forecast_signals,
)
from cotrain_analysis.sweeps.outcomes import Comparison, Outcomes, unnamed_outcomes
from cotrain_analysis.sweeps.rival_predictors import (
    gain_from_settings,
    setting_numbers,
    start_of_others,
)
from cotrain_analysis.sweeps.settings import (
    BASELINES,
    CONTROLS,
    PAIRING,
    SETTING_COLUMNS,
    WITHOUT_UNLABELLED,
    is_baseline,
    method_names,
    names_with_params,
)
from cotrain_analysis.sweeps.stale_runs import current_runs
from cotrain_analysis.sweeps.threshold_pairs import ca_columns
from cotrain_core.common.errors import InputError
from cotrain_core.common.metrics import METRICS
from cotrain_core.common.notes import Note, named_notes
from cotrain_core.methods.axes import VARYING_QUOTAS
from cotrain_sweep.store.folder import Location
from cotrain_sweep.store.planned_settings import planned_settings
from cotrain_sweep.store.results import Results
from cotrain_sweep.store.survey import last_source_digests

__all__ = ["METRICS", "Source", "Sweep", "cases_by_k", "signals_and_gains"]

Source: TypeAlias = "Location | Sequence[Location] | Sweep"


class Sweep:
    """The results in one or more folders. Open them once to run several analyses on them.

    Its tables are made when they are first used. Questions about methods start from `results`, which
    has a row for each setting and seed. Questions about CA start from `cases`, which has one for
    each fit.

    Attributes:
        metric: The metric in which gains are measured.
        stores: The results of each folder.
        runs: The `runs` tables of all folders without the stale runs. The column `store` holds the
            number of each run's folder.
    """

    def __init__(self, folders: Location | Sequence[Location], metric: str = "accuracy") -> None:
        if metric not in METRICS:
            raise InputError(f"metric must be one of {', '.join(METRICS)}, got {metric!r}.")
        if isinstance(folders, str) or not isinstance(folders, Sequence):
            folders = [folders]
        self.metric = metric
        self._folders = list(folders)
        self.stores = [Results(folder) for folder in folders]
        if not any(store.survey.n_runs for store in self.stores):
            raise InputError(
                f"{', '.join(map(str, folders))}: no run has finished yet. Run the sweep first."
            )
        all_runs = pd.concat(
            [store.runs.assign(store=number) for number, store in enumerate(self.stores)],
            ignore_index=True,
        )
        digests = last_source_digests(store.survey for store in self.stores)
        self._runs_as_stored = _with_one_name_per_corpus(current_runs(all_runs, digests))
        # The remaining runs of a setting share one rule for quotas, so this suffix would only make
        # equal settings look different.
        versions = self._runs_as_stored.method_version.str.removesuffix(VARYING_QUOTAS)
        self.runs = self._runs_as_stored.assign(method_version=versions)
        self._n_stale_runs = all_runs.run_id.nunique() - self.runs.run_id.nunique()

    @classmethod
    def of(cls, source: Source) -> "Sweep":
        """Return `source` if it is a Sweep, and otherwise open the folders that it names."""
        return source if isinstance(source, Sweep) else cls(source)

    @property
    def notes(self) -> list[Note]:
        """Return notes on the runs that the analyses leave out, or cannot compare."""
        notes = []
        if self._n_stale_runs:
            text = (
                f"{self._n_stale_runs:,} runs are left out, as later runs correct them, their code "
                "has been edited, or their two learners are the same."
            )
            notes.append(Note("stale-runs", text))
        if n_unpaired := self._count_runs_without_self_training():
            text = (
                f"{n_unpaired:,} runs have no self-training baseline that picks as many rows of "
                "each class, and are compared with none. `cotrain run` on their spec, with "
                "baselines, adds it; a split of your own into more than two views must first "
                "define n_views."
            )
            notes.append(Note("no-self-training-baseline", text))
        in_last_spec = self._planned.run_id[self._planned.in_last_spec]
        if n_earlier := self.runs.run_id[~is_among(self.runs.run_id, in_last_spec)].nunique():
            text = (
                f"{n_earlier:,} runs are not in the spec that was run last. They are kept: further "
                "seeds of a setting count in its mean, and other settings are marked."
            )
            notes.append(Note("not-in-last-spec", text))
        if any(has_old_forecast_signals(store) for store in self.stores):
            text = (
                "The forecast's signals were stored by an earlier release, and give no forecast. "
                "`cotrain run` on their spec adds the present ones."
            )
            notes.append(Note("old-forecast-signals", text))
        return notes

    @cached_property
    def has_predictions(self) -> bool:
        """Return True if any store holds test predictions."""
        return any(len(store.partitions) for store in self.stores)

    @property
    def data_warnings(self) -> list[Note]:
        """Return the warnings that `run` gave about each data set, with its name in front."""
        names = self.runs.groupby("corpus_id").dataset.first()
        warnings: dict[str, list[Note]] = defaultdict(list)
        for store in self.stores:
            for corpus_id, notes in store.data_notes.items():
                if corpus_id in names:
                    warnings[names[corpus_id]] += [note for note in notes if note.is_warning]
        return list(dict.fromkeys(named_notes(warnings)))

    def _count_runs_without_self_training(self) -> int:
        needing = self.paired[needs_self_training(self.paired) & self.paired.gain.notna()]
        is_self_training = self.pairs.role.str.startswith("self-training")
        having = self.pairs.loc[is_self_training, OUTCOME].drop_duplicates()
        return len(needing) - len(needing.merge(having))

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Return a row for each fit, k and baseline, as `baseline_pairs` describes."""
        return baseline_pairs(self.stores, self._runs_as_stored)

    @cached_property
    def paired(self) -> pd.DataFrame:
        """Return a row for each fit and k of every algorithm but `supervised`.

        Each baseline's result is in a column such as `self_training`. The `gain` is the lead over the
        `reference`: `supervised`, or for a method with its own learner, `without_unlabelled`.
        """
        runs = one_per_outcome(self.runs)
        # In format 1 the id of a user's component lacks its defaults, so one fit may be stored
        # under two ids. The one with more baselines is kept.
        n_baselines = runs.fit_id.map(self.pairs.fit_id.value_counts()).fillna(0)
        runs = runs.iloc[n_baselines.argsort(kind="stable")]
        runs = runs.drop_duplicates([*SETTING_COLUMNS, "seed"], keep="last").sort_values(OUTCOME)

        paired = runs[runs.algorithm != "supervised"].reset_index(drop=True)
        for role in BASELINES:
            if role == "random-labelling":
                co_testing = paired[paired.algorithm == "co-testing"]
                values = random_labelling_at_same_budget(
                    self.stores, co_testing, self.pairs, self.metric
                )
            else:
                values = baseline_values(paired, self.pairs, role, self.metric)
            paired[role.replace("-", "_")] = values
        reference = paired.without_unlabelled.fillna(paired.supervised)
        return paired.assign(reference=reference, gain=paired[self.metric] - reference)

    @cached_property
    def _planned(self) -> pd.DataFrame:
        return pd.concat(map(planned_settings, self.stores), ignore_index=True)

    def _unnamed_outcomes(self) -> pd.DataFrame:
        supervised = one_per_outcome(self.runs[self.runs.algorithm == "supervised"])
        supervised = supervised.drop_duplicates([*SETTING_COLUMNS, "seed"])
        outcomes = pd.concat([self.paired, supervised], ignore_index=True)
        co_testing = outcomes[outcomes.algorithm == "co-testing"]
        for metric in METRICS:
            outcomes[f"random_labelling_{metric}"] = random_labelling_at_same_budget(
                self.stores, co_testing, self.pairs, metric
            )
        return unnamed_outcomes(outcomes, self.runs, self._planned, self.stores)

    @cached_property
    def table(self) -> Outcomes:
        """Return the table of all outcomes with their baselines, which serves every metric."""
        return Outcomes.build({"": (self._unnamed_outcomes(), self.pairs)})

    @cached_property
    def comparison(self) -> Comparison:
        """Return `results`, and their leads over each baseline."""
        return self.table.compare(self.metric)

    @cached_property
    def comparison_before_choice(self) -> Comparison:
        """Return `outcomes`, and their leads over each baseline."""
        if not self.results.is_chosen.any():
            return self.comparison
        return self.table.compare(self.metric, choose=False)

    @property
    def results(self) -> pd.DataFrame:
        """Return a row for each size, data set, setting and seed, with its gain and the gain's steps.

        Where there is a validation set, only the m and k that it chooses have a row (`is_chosen`).
        """
        return self.comparison.rows

    @property
    def outcomes(self) -> pd.DataFrame:
        """Return the columns of `results` for every m and k, whether it is chosen or not."""
        return self.comparison_before_choice.rows

    @classmethod
    def side_by_side(cls, sweeps: Mapping[str, "Sweep"]) -> "Sweep":
        """Return the sweeps together, with each one's name after its methods in `results`."""
        folders = [folder for sweep in sweeps.values() for folder in sweep._folders]
        together = cls(folders, next(iter(sweeps.values())).metric)
        names = together.runs.groupby("corpus_id")[["dataset", "origin"]].first()
        sides = {}
        for name, sweep in sweeps.items():
            rows = sweep._unnamed_outcomes().drop(columns=names.columns).join(names, on="corpus_id")
            sides[f" [{name}]"] = (rows, sweep.pairs)
        together.table = Outcomes.build(sides)
        return together

    @cached_property
    def longest_runs(self) -> pd.DataFrame:
        """Return the row of `paired` with the largest k for each semi-supervised fit.

        Baselines are left out unless there is nothing else, since their final results suffice.
        """
        longest = self.paired[self.paired.k.notna()].sort_values("k", kind="stable")
        longest = longest.drop_duplicates("fit_id", keep="last")
        thresholds = _preferred_thresholds(self.runs.merge(longest[OUTCOME]))
        if not is_baseline(longest).all():
            longest = longest[~is_baseline(longest)]
        return self._at_thresholds(longest, thresholds)

    def _at_thresholds(self, outcomes: pd.DataFrame, thresholds: pd.DataFrame) -> pd.DataFrame:
        """Return the outcomes in order, each with the `run_id` and `ca` of its fit's `thresholds`.

        A k that was run only at other thresholds keeps its `run_id`, and has no `ca`.
        """
        of_fit, keys = [*THRESHOLD_COLUMNS, "store"], [*OUTCOME, *THRESHOLD_COLUMNS]
        outcomes = outcomes.drop(columns=of_fit).merge(thresholds[["fit_id", *of_fit]])
        outcomes = outcomes.sort_values(OUTCOME, ignore_index=True)
        found = outcomes[keys].merge(
            self.runs[[*keys, "run_id", "ca"]].drop_duplicates(keys), "left"
        )
        return outcomes.assign(run_id=found.run_id.fillna(outcomes.run_id), ca=found.ca)

    @cached_property
    def details(self) -> FitDetails:
        """Return the curves and signals of `longest_runs`, in the same order."""
        return read_details(self.stores, self.longest_runs, self.metric)

    @cached_property
    def _runs_by_k(self) -> pd.DataFrame:
        """Return the rows of `paired` at every k of the `longest_runs`, at those runs' thresholds."""
        return self._at_thresholds(self.paired[self.paired.k.notna()], self.longest_runs)

    @cached_property
    def details_by_k(self) -> FitDetails:
        """Return the `details` of every fit at each of its k. The index of `cases_by_k` points into them."""
        if len(self._runs_by_k) == len(self.longest_runs):
            return self.details
        return read_details(self.stores, self._runs_by_k, self.metric)

    @cached_property
    def fits(self) -> pd.DataFrame:
        """Return `longest_runs` with each fit's signals, its forecast and the steps of its gain."""
        return self._with_details(self.longest_runs, self.details)

    def _with_details(self, runs: pd.DataFrame, details: FitDetails) -> pd.DataFrame:
        fits = pd.concat([runs, details.signals, self._forecasts(runs)], axis=1)
        start, final = details.at_iteration_zero(self.metric), fits[self.metric]
        names = self.table.rows.groupby("fit_id")[["size", "m_in_spec"]].first()
        n_taken = details.at_last_iteration("n_labelled") - details.at_iteration_zero("n_labelled")
        return fits.assign(
            method=method_names(fits),
            is_control=fits.split.isin(CONTROLS),
            ensemble=start - fits.reference,
            size=fits.fit_id.map(names["size"]),
            m_in_spec=fits.fit_id.map(names.m_in_spec),
            self_labelling=fits.no_exchange - start,
            exchange=final - fits.no_exchange,
            over_self_training=final - fits.self_training,
            over_random_labelling=final - fits.random_labelling,
            **self._balanced_leads(fits),
            labels=fits.labelled / fits.n_classes,
            share_taken=n_taken / fits.unlabelled.where(fits.unlabelled > 0),
            start_of_others=start_of_others(fits),
            **{name: fits.corpus_id.map(self._pairing(name)).astype(float) for name in PAIRING},
        )

    def _balanced_leads(self, fits: pd.DataFrame) -> dict[str, pd.Series]:
        def lead_over(role: str) -> pd.Series:
            baseline = baseline_values(fits, self.pairs, role, "balanced_accuracy")
            return fits.balanced_accuracy - baseline

        return {
            "balanced_gain": lead_over(WITHOUT_UNLABELLED).fillna(lead_over("supervised")),
            "balanced_exchange": lead_over("no-exchange"),
            "balanced_over_self_training": lead_over("self-training"),
        }

    def _pairing(self, name: str) -> dict[str, float]:
        """Return the share `same` or `noise` of each paired corpus, by its id."""
        # A later spec may have given a data set's name to another corpus, so all records are read.
        return {
            facts["corpus_id"]: facts["pair"][name]
            for store in self.stores
            for record in (*store.survey.provenance.values(), {"datasets": store.datasets})
            for facts in record.get("datasets", {}).values()
            if facts.get("pair")
        }

    def _forecasts(self, runs: pd.DataFrame) -> pd.DataFrame:
        """Return the forecast and its signals, for the runs that have those stored."""
        fits = runs.join(read_forecast_signals(self.stores, runs), how="inner")
        if fits.empty:
            return pd.DataFrame(index=fits.index)
        forecasts = Rule.load().forecast(fits, "supervised", self.metric)
        new_names = {column: f"forecast_{column}" for column in ("low", "high", "chance")}
        signals = select_signals(fits, "supervised", self.metric)
        return signals.join(forecasts.rename(columns=new_names))

    @cached_property
    def cases(self) -> pd.DataFrame:
        """Return the `fits` that can tell whether CA predicts a gain.

        They have several members and a gain, and are no baseline and no control. Co-Testing is left
        out too, as its gain comes from more true labels. The column `variant` names the algorithm
        with its parameters, `setting` numbers the settings, and `settings` is the gain to be
        expected from the setting alone.
        """
        return _as_cases(self.fits[~self.fits.is_control])

    @cached_property
    def cases_by_k(self) -> pd.DataFrame:
        """Return the `cases` and the controls, with a row for each fit and each of its k."""
        return _as_cases(self._with_details(self._runs_by_k, self.details_by_k))

    def by_algorithm(
        self,
        analyse: Callable[[pd.DataFrame], pd.DataFrame],
        by: Sequence[str] = (),
    ) -> pd.DataFrame:
        """Return `analyse` of each algorithm's cases in one table, led by the column `algorithm`.

        If algorithms were pooled, a signal could seem to predict a gain merely by telling them apart.
        The columns `by` divide the cases further. If "k" is among them, every k of a fit is a case.
        """
        cases = self.cases_by_k[~self.cases_by_k.is_control] if "k" in by else self.cases
        leading = ["algorithm", *by]
        groups = list(cases.groupby(["variant", *by], dropna=False))
        # Without any case, one empty table still gives the result its columns.
        tables = [
            analyse(group).assign(**dict(zip(leading, values, strict=True)))
            for values, group in groups or [([""] * len(leading), cases)]
        ]
        filled_tables = [table for table in tables if len(table)]
        stacked = pd.concat(filled_tables or tables[:1], ignore_index=True)
        return stacked[[*leading, *stacked.columns.drop(leading)]]


def cases_by_k(source: Source, thresholds: bool = False) -> pd.DataFrame:
    """Return a table like `Sweep.cases`, with a row for each fit and each k that a spec asked for.

    A row has the gain and its steps after k rounds, and the signals' means up to that round. A k
    beyond the round at which U was empty repeats the last result. The controls are kept, and marked
    by `is_control`.

    Args:
        source: A folder of results, a list of folders, or a `Sweep`.
        thresholds: Whether to add CA at every stored pair of thresholds, in the windows `start` and
            `whole`, in columns such as "ca quantile 0.5 0.5 whole".
    """
    sweep = Sweep.of(source)
    cases = sweep.cases_by_k
    if thresholds:
        cases = cases.join(ca_columns(sweep.details_by_k.by_thresholds, cases.index))
    return cases.reset_index(drop=True).copy()  # A copy joins the columns, or pandas would warn.


def _as_cases(fits: pd.DataFrame) -> pd.DataFrame:
    """Return the fits that are cases or controls, with the columns that `Sweep.cases` adds."""
    is_excluded = (
        fits.is_alone | fits.gain.isna() | is_baseline(fits) | (fits.algorithm == "co-testing")
    )
    cases = fits[~is_excluded]
    cases = cases.assign(
        setting=setting_numbers(cases), variant=names_with_params(cases, "algorithm")
    )
    variants = cases[~cases.is_control].groupby("variant")
    expected_gains = [gain_from_settings(group) for _, group in variants]
    return cases.assign(settings=pd.concat(expected_gains) if expected_gains else 0.0)


def signals_and_gains(source: Source) -> pd.DataFrame:
    """Return a row for each fit at its largest k, baselines included, with gains in every metric.

    Beside the columns of `runs`, it has:

    - the forecast's signals under their stored names, and the `method` as the forecast names it;
    - the fit's other signals, as in `Sweep.fits`;
    - in every metric, the lead over `supervised`, `self-training` and `no-exchange`, in columns
      such as "macro_f1 over self-training".
    """
    sweep = Sweep.of(source)
    runs = one_per_outcome(sweep.runs).drop_duplicates("fit_id", keep="last")
    runs = runs.assign(iterations=runs.iterations.fillna(0).astype(int)).reset_index(drop=True)
    table = runs.join(read_forecast_signals(sweep.stores, runs))
    table = table.join(sweep.details.signals.set_axis(sweep.longest_runs.fit_id), on="fit_id")
    leads = {}
    for metric in METRICS:
        for role in ("supervised", "self-training", "no-exchange"):
            baseline = baseline_values(table, sweep.pairs, role, metric)
            leads[f"{metric} over {role}"] = table[metric] - baseline
    return table.assign(method=method_keys(table), **leads)


def _with_one_name_per_corpus(runs: pd.DataFrame) -> pd.DataFrame:
    """Give each corpus its first name, and add the start of its id if another has that name too."""
    names = ["dataset", "origin"]
    runs[names] = runs.groupby("corpus_id")[names].transform("first")
    name_is_shared = runs.groupby("dataset").corpus_id.transform("nunique") > 1
    runs["dataset"] = runs.dataset.mask(name_is_shared, runs.dataset + " " + runs.corpus_id.str[:6])
    return runs


def _preferred_thresholds(runs: pd.DataFrame) -> pd.DataFrame:
    """Return, for each `fit_id`, the thresholds of one of its runs and the `store` of that run.

    The thresholds of Shen et al. come first, then the default margins, then those on the most
    scales, then the commonest.
    """
    preferences = {
        "is_shens": (runs.alpha1 == 0.8) & (runs.alpha2 == 0.6),
        "has_default_margins": (runs.margin_alpha1 == 1.0) & (runs.margin_alpha2 == 0.8),
        "n_thresholds": runs[THRESHOLD_COLUMNS].count(axis=1),
        "n_runs": runs.groupby(THRESHOLD_COLUMNS, dropna=False).fit_id.transform("size"),
    }
    ranked = runs.assign(**preferences).sort_values([*preferences, *THRESHOLD_COLUMNS, "store"])
    return ranked.drop_duplicates("fit_id", keep="last")[["fit_id", *THRESHOLD_COLUMNS, "store"]]
