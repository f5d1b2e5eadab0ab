"""How a paper is described, and how its claims are judged."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from cotrain_analysis.intervals import mean_over_seeds, median_interval
from cotrain_sweep.store.derived_measures import ca_measures
from cotrain_sweep.store.results import Results

Selection: TypeAlias = Mapping[str, Any]  # values of columns of `runs`


def naive_bayes(model: str, smoothing: float = 1.0, doc_length: str | None = None) -> Selection:
    own = {"learner": f"{model}-nb", "learner_params": f'{{"smoothing":{smoothing}}}'}
    return own | ({"doc_length": doc_length} if doc_length else {})


class Curves:
    """The test curves of a paper's systems under one variant of the choices that it left open."""

    def __init__(self, by_system: Mapping[str, pd.DataFrame]) -> None:
        self._by_system = by_system

    def table(self, system: str, column: str) -> pd.DataFrame:
        """Seeds by iterations."""
        return self._by_system[system].pivot(index="seed", columns="iteration", values=column)

    def at(self, system: str, column: str = "accuracy", iteration: int = -1) -> pd.Series:
        return self.table(system, column).iloc[:, iteration]

    def mean(self, system: str, column: str, first: int = 0, last: int | None = None) -> pd.Series:
        return self.table(system, column).loc[:, first:last].mean(axis=1)


class Claim(NamedTuple):
    """That a statistic, one value per seed, is above 0 or, if given, `within` a range."""

    text: str
    statistic: Callable[[Curves], pd.Series]
    within: tuple[float, float] | None = None

    def verdict(self, low: float, high: float) -> str:
        least, most = self.within or (1e-12, float("inf"))
        if least <= low and high <= most:
            return "holds"
        return "does not hold" if high < least or low > most else "cannot tell"


@dataclass(frozen=True)
class Paper:
    common: Selection
    systems: Mapping[str, Selection]
    variants: Mapping[str, Selection]
    published: Mapping[str, Mapping[str, str]]  # by system, then column
    columns: Sequence[str]  # of its table, besides accuracy
    claims: Sequence[Claim]
    figures: Mapping[str, Sequence[str]]  # file name: the systems in it

    def curves(self, results: Results) -> dict[str, Curves]:
        """Other runs in the same store are passed over."""
        is_papers = (
            "measured_on == 'test' and scale == 'confidence' and alpha1 == 0.8 and alpha2 == 0.6"
        )
        ca = ca_measures(results.ca.query(is_papers)).drop_duplicates(["fit_id", "iteration"])
        steps = results.iterations.merge(ca, on=["fit_id", "iteration"], how="left")

        def select(selection: Selection) -> pd.DataFrame:
            runs = results.runs.query("validation.isna() and draw == 'stratified'")
            runs = runs if "pool" in selection else runs[runs.pool.isna()]
            for column, value in selection.items():
                ignored = runs[column].isna() & (column in ("m", "k", "quota"))
                ignored |= runs[column].isna() & runs.k.isna() & (column == "pool")
                runs = runs[(runs[column] == value) | ignored]
            own = steps.merge(runs[["fit_id", "seed", "iterations"]].drop_duplicates("seed"))
            return own[own.iteration <= own.iterations]

        return {
            name: Curves(
                {s: select({**self.common, **variant, **own}) for s, own in self.systems.items()}
            )
            for name, variant in self.variants.items()
        }

    def table(self, variants: Mapping[str, Curves]) -> pd.DataFrame:
        """Final accuracy, and the other columns' medians. CA is first averaged over each fit."""
        rows = []
        for variant, curves in variants.items():
            for system in self.systems:
                final = curves.at(system).rename("mean")
                names = {"variant": variant, "system": system}
                (spread,) = mean_over_seeds(
                    final.reset_index().assign(**names), list(names), "mean"
                ).to_dict("records")
                others = {
                    column: (
                        curves.mean(system, column) if column == "ca" else curves.at(system, column)
                    ).median()
                    for column in self.columns
                }
                rows.append(
                    spread
                    | {"median": final.median(), "below_chance": (final < 0.5).mean()}
                    | others
                )
        return pd.DataFrame(rows)

    def verdicts(self, variants: Mapping[str, Curves]) -> pd.DataFrame:
        rows = []
        for claim in self.claims:
            for variant, curves in variants.items():
                median, low, high, _ = median_interval(claim.statistic(curves))
                rows.append((claim.text, variant, median, low, high, claim.verdict(low, high)))
        return pd.DataFrame(rows, columns=["claim", "variant", "median", "low", "high", "verdict"])
