"""Whether methods differ: Friedman's test over data sets, and paired tests with Holm's correction."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from cotrain_analysis.intervals import Floats

FEWEST_DATASETS = FEWEST_SEEDS = 3
MOST_METHODS = 40
PAIR_COLUMNS = ["size", "over", "test", "n", "method", "against", "difference", "p", "p_holm"]


def holm_corrected(p_values: Floats) -> Floats:
    """Return the p-values of a family of tests after Holm's correction, in the same order.

    The smallest of n is multiplied by n, the next by n - 1, and so on. Each is then raised to the
    one before it, and capped at 1.
    """
    order = np.argsort(p_values)
    multiplied = p_values[order] * np.arange(len(p_values), 0, -1)
    corrected = np.empty(len(p_values))
    corrected[order] = np.minimum(np.maximum.accumulate(multiplied), 1)
    return corrected


@dataclass(frozen=True, eq=False)
class Family:
    """Methods that are tested against each other, and corrected for together."""

    size: str
    dataset: str | None  # None: the rows are data sets. Else they are this one's seeds.
    values: pd.DataFrame  # [row, method]

    @property
    def ranks(self) -> pd.Series:
        return self.values.round(12).rank(axis=1, ascending=False).mean()

    def friedman(self) -> dict[str, object] | None:
        values = self.values.round(12)
        if self.dataset or len(values.columns) < 3 or (values.nunique(axis=1) == 1).all():
            return None
        from scipy import stats

        statistic, p = stats.friedmanchisquare(*values.to_numpy().T)
        shape = {"datasets": len(values), "methods": len(values.columns)}
        return {"size": self.size, **shape, "statistic": statistic, "p": p}

    def pairs(self) -> pd.DataFrame:
        from scipy import stats

        names = list(combinations(self.ranks.sort_values(kind="stable").index, 2))
        first, second = (self.values[list(own)].to_numpy() for own in zip(*names, strict=True))
        leads = (first - second).round(12)
        p, varies = np.ones(len(names)), np.ptp(leads, axis=0) > 0
        if self.dataset:
            p[~varies & leads.any(axis=0)] = 0
            if varies.any():
                p[varies] = stats.ttest_1samp(leads[:, varies], 0).pvalue
        else:
            p[:] = [stats.wilcoxon(own).pvalue if own.any() else 1 for own in leads.T]
        over, test = (
            (f"seeds of {self.dataset}", "t") if self.dataset else ("data sets", "Wilcoxon")
        )
        return pd.DataFrame(names, columns=["method", "against"]).assign(
            size=self.size,
            over=over,
            test=test,
            n=len(leads),
            difference=leads.mean(axis=0),
            p=p,
            p_holm=holm_corrected(p),
        )[PAIR_COLUMNS]


def _by_seed(rows: pd.DataFrame) -> pd.DataFrame:
    """On the seeds that all have. A method that has only begun does not cost the others theirs."""
    values = rows.pivot(index="seed", columns="method", values="value")
    return values.dropna(axis=1, thresh=max(len(values) // 2, FEWEST_SEEDS)).dropna()


def families(by_seed: pd.DataFrame) -> Iterator[Family]:
    """For each size, the ranked methods that ran on all its data sets; or on few, each one's seeds."""
    for (_, size), own in by_seed[by_seed.is_ranked].groupby(["size_order", "size"]):
        if own.corpus_id.nunique() >= FEWEST_DATASETS:
            # Variants of one corpus, such as two sizes of U, are one piece of evidence.
            means = own.groupby(["corpus_id", "dataset", "method"]).value.mean().unstack()
            tables = {None: means.dropna(axis=1).groupby("corpus_id").mean()}
        else:
            tables = {name: _by_seed(rows) for name, rows in own.groupby("dataset")}
        for dataset, values in tables.items():
            if 2 <= len(values.columns) <= MOST_METHODS and len(values) >= FEWEST_SEEDS:
                yield Family(size, dataset, values)
