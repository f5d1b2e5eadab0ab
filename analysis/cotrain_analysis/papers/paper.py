"""How a paper is described, and how its claims are judged.

A paper compares several *systems*, such as co-training and self-training. It leaves some choices
open, such as the model of Naive Bayes, so all its systems are run under each *variant* of those.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import pandas as pd

from cotrain_analysis.intervals import mean_interval, median_interval
from cotrain_sweep.store.derived_measures import ca_measures
from cotrain_sweep.store.results import Results

Selection: TypeAlias = Mapping[str, Any]  # the values that some columns of `runs` must have
Verdict: TypeAlias = Literal["holds", "does not hold", "cannot tell"]

ABOVE_ZERO = (1e-12, float("inf"))
CHANCE = 0.5  # every paper's task has two classes
SHENS_CA = "measured_on == 'test' and scale == 'confidence' and alpha1 == 0.8 and alpha2 == 0.6"


def naive_bayes(model: str, smoothing: float = 1.0, doc_length: str | None = None) -> Selection:
    """Return the selection of the runs of "multinomial" or "bernoulli" Naive Bayes."""
    selection = {"learner": f"{model}-nb", "learner_params": f'{{"smoothing":{smoothing}}}'}
    if doc_length:
        selection["doc_length"] = doc_length
    return selection


@dataclass(frozen=True)
class Curves:
    """The test curves of a paper's systems under one variant.

    Attributes:
        by_system: Each system's rows of the `iterations` table, with CA's measures and the `seed`.
    """

    by_system: Mapping[str, pd.DataFrame]

    def table(self, system: str, column: str) -> pd.DataFrame:
        """Return a column's values, with a row for each seed and a column for each iteration."""
        return self.by_system[system].pivot(index="seed", columns="iteration", values=column)

    def at(self, system: str, iteration: int, column: str = "accuracy") -> pd.Series:
        """Return each seed's value at an iteration. -1 is the last."""
        return self.table(system, column).iloc[:, iteration]

    def final(self, system: str, column: str = "accuracy") -> pd.Series:
        """Return each seed's value at the last iteration."""
        return self.at(system, -1, column)

    def lead(self, system: str, rival: str) -> pd.Series:
        """Return by how much the system's final accuracy exceeds the rival's, for each seed."""
        return self.final(system) - self.final(rival)

    def mean(self, system: str, column: str, first: int = 0, last: int | None = None) -> pd.Series:
        """Return each seed's mean over the iterations from `first` to `last`, both included."""
        return self.table(system, column).loc[:, first:last].mean(axis=1)


class Claim(NamedTuple):
    """A paper's claim, as a range in which the median of a statistic over seeds must lie.

    Attributes:
        text: The claim in words.
        statistic: Returns a value for each seed.
        within: The range. By default the claim is that the statistic is positive.
    """

    text: str
    statistic: Callable[[Curves], pd.Series]
    within: tuple[float, float] = ABOVE_ZERO

    def verdict(self, low: float, high: float) -> Verdict:
        """Return whether the median's interval lies inside the range, outside it, or across an end."""
        least, most = self.within
        if least <= low and high <= most:
            return "holds"
        if high < least or low > most:
            return "does not hold"
        return "cannot tell"


@dataclass(frozen=True)
class Paper:
    """A paper's experiment, and what it reports.

    Attributes:
        common: The settings of all its runs. A system or a variant may override them.
        systems: The settings of each system, by name.
        variants: The settings of each variant, by name.
        published: The paper's figures as it prints them, by system and then by column.
        columns: The columns of its table besides accuracy.
        claims: What it asserts.
        figures: The systems in each figure, by the figure's file name without a suffix.
    """

    common: Selection
    systems: Mapping[str, Selection]
    variants: Mapping[str, Selection]
    published: Mapping[str, Mapping[str, str]]
    columns: Sequence[str]
    claims: Sequence[Claim]
    figures: Mapping[str, Sequence[str]]

    def curves(self, results: Results) -> dict[str, Curves]:
        """Return the curves of each variant. Any other runs in the store are ignored."""
        keys = ["fit_id", "iteration"]
        ca = ca_measures(results.ca.query(SHENS_CA)).drop_duplicates(keys)
        iterations = results.iterations.merge(ca, on=keys, how="left")
        variants = {}
        for variant, variant_settings in self.variants.items():
            by_system = {}
            for system, system_settings in self.systems.items():
                settings = {**self.common, **variant_settings, **system_settings}
                runs = _select_runs(results.runs, settings).drop_duplicates("seed")
                rows = iterations.merge(runs[["fit_id", "seed", "iterations"]])
                by_system[system] = rows[rows.iteration <= rows.iterations]
            variants[variant] = Curves(by_system)
        return variants

    def table(self, variants: Mapping[str, Curves]) -> pd.DataFrame:
        """Return our version of the paper's table, with a row for each `variant` and `system`.

        Final accuracy has its `mean` over `seeds` with an interval from `low` to `high`, its
        `median`, and the share of seeds `below_chance`. Each of `self.columns` has its median.
        """
        return pd.DataFrame(
            self._table_row(variant, system, curves)
            for variant, curves in variants.items()
            for system in self.systems
        )

    def _table_row(self, variant: str, system: str, curves: Curves) -> dict[str, Any]:
        accuracy = curves.final(system)
        seeds = pd.DataFrame({"origin": "", "seed": accuracy.index})
        mean, low, high, _ = mean_interval(seeds, accuracy)
        row: dict[str, Any] = {"variant": variant, "system": system, "seeds": len(seeds)}
        row |= {"mean": mean, "low": low, "high": high}
        row["median"] = accuracy.median()
        row["below_chance"] = (accuracy < CHANCE).mean()
        for column in self.columns:
            # CA is reported for a whole fit, and the other columns for its end.
            values = curves.mean(system, "ca") if column == "ca" else curves.final(system, column)
            row[column] = values.median()
        return row

    def verdicts(self, variants: Mapping[str, Curves]) -> pd.DataFrame:
        """Return, for each claim and variant, the statistic's median, its interval and the verdict."""
        rows = []
        for claim in self.claims:
            for variant, curves in variants.items():
                median, low, high, _ = median_interval(claim.statistic(curves))
                rows.append((claim.text, variant, median, low, high, claim.verdict(low, high)))
        return pd.DataFrame(rows, columns=["claim", "variant", "median", "low", "high", "verdict"])


def _select_runs(runs: pd.DataFrame, settings: Selection) -> pd.DataFrame:
    """Return the runs that have these settings, stratified partitions and no validation set."""
    runs = runs.query("validation.isna() and draw == 'stratified'")
    if "pool" not in settings:
        runs = runs[runs.pool.isna()]
    for column, value in settings.items():
        matches = runs[column] == value
        # A supervised run has no rounds, so its settings for picking rows are null.
        if column in ("m", "k", "quota"):
            matches |= runs[column].isna()
        elif column == "pool":  # in a run that has rounds, null means all of U
            matches |= runs.pool.isna() & runs.k.isna()
        runs = runs[matches]
    return runs
