"""How often each test rejects at 5% when there is no difference, and how often each interval misses.

    python benchmarks/null_simulation.py [REPETITIONS]

Most cases use made-up predictions, whose truth is known. The last two run real sweeps.
"""

import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr

import cotrain
from cotrain_analysis import Sweep
from cotrain_analysis.statistics import significance
from cotrain_analysis.statistics.class_scores import class_figures
from cotrain_analysis.statistics.rank_tests import (
    friedman_test,
    holm_corrected,
    smallest_p,
    wilcoxon_p,
)
from cotrain_analysis.statistics.stored_predictions import Predicted
from cotrain_analysis.statistics.uncertainty import leads_over_rows, over_units
from cotrain_core.common.metrics import METRICS

LEVEL = 0.05
DEFAULT_REPETITIONS = 1000
FIRST, SECOND = np.array([0]), np.array([1])


@dataclass(frozen=True)
class World:
    """A population of rows, and methods that classify them.

    A method is right about a row if its skill plus four normal terms is positive. Otherwise it
    gives another class at random. One term is the row's difficulty, with a deviation of 1.

    Attributes:
        n_rows: The size of a corpus.
        n_test: How many of its rows each seed tests on.
        n_seeds: The number of seeds.
        shares: The share of each class in the population.
        skills: For each method, its skill, or its skill in each class.
        affinity: The deviation of the term for a method and a row, which all seeds share.
        luck: The deviation of the term for a method and a seed.
        noise: The deviation of the term for a method, a seed and a row.
    """

    n_rows: int = 300
    n_test: int = 300
    n_seeds: int = 10
    shares: tuple = (0.5, 0.5)
    skills: tuple = (1.2, 1.2)
    affinity: float = 0.7
    luck: float = 0.1
    noise: float = 0.5

    def draw(self, random):
        """Return the predictions on a fresh corpus, as [seed, method]."""
        n_classes, n_methods = len(self.shares), len(self.skills)
        truth = random.choice(n_classes, self.n_rows, p=self.shares)
        skills = np.array([np.broadcast_to(skill, n_classes) for skill in self.skills])[:, truth]
        lasting = skills + random.normal(size=self.n_rows)
        lasting += self.affinity * random.normal(size=skills.shape)
        mistakes = (truth + random.integers(1, n_classes, skills.shape)) % n_classes
        runs = []
        for _ in range(self.n_seeds):
            rows = random.permutation(self.n_rows)[: self.n_test]
            margins = lasting[:, rows] + self.luck * random.normal(size=(n_methods, 1))
            margins += self.noise * random.normal(size=margins.shape)
            predicted = np.where(margins > 0, truth[rows], mistakes[:, rows])
            runs.append([Predicted(rows, truth[rows], classes) for classes in predicted])
        return runs

    def class_scores(self, method):
        """Return a method's precision, recall and F1 in the population, as [measure, class]."""
        shares = np.array(self.shares)
        deviation = np.linalg.norm([1, self.affinity, self.luck, self.noise])
        right = shares * ndtr(np.array(self.skills[method]) / deviation)
        wrong = shares - right
        predicted = right + (wrong.sum() - wrong) / (len(shares) - 1)
        return right / np.array([predicted, shares, (predicted + shares) / 2])

    def true_lead(self, metric):
        """Return the lead of the first method over the second in the population."""
        _, recall, f1 = self.class_scores(0) - self.class_scores(1)
        leads = {
            "accuracy": recall @ self.shares,
            "balanced_accuracy": recall.mean(),
            "macro_f1": f1.mean(),
        }
        return leads[metric]


SKEWED = (0.85, 0.1, 0.05)
REDRAWN = World(n_rows=600)
ONE_DRAW = World(n_seeds=1, luck=0, noise=0)
WORLDS = {
    "fixed rows, 10 seeds": World(),
    "fixed rows, 3 seeds": World(n_seeds=3),
    "redrawn rows, 10 seeds": REDRAWN,
    "redrawn rows, 25 seeds": replace(REDRAWN, n_seeds=25),
    "redrawn rows, 2 seeds that differ much": replace(REDRAWN, n_seeds=2, luck=0.5),
    "redrawn rows, 5 seeds that differ much": replace(REDRAWN, n_seeds=5, luck=0.5),
    "redrawn rows, no lasting affinity": replace(REDRAWN, affinity=0),
    "redrawn rows, skewed classes": replace(REDRAWN, shares=SKEWED),
    "redrawn rows, each better in one class": replace(REDRAWN, skills=((2, 0.5), (0.5, 2))),
    "redrawn rows, a true lead": replace(REDRAWN, skills=(1.6, 1.0)),
    "one draw, 300 rows": ONE_DRAW,
    "one draw, 60 rows": replace(ONE_DRAW, n_rows=60, n_test=60),
    "one draw, 60 rows, skewed classes": replace(ONE_DRAW, n_rows=60, n_test=60, shares=SKEWED),
    "one draw, 60 rows, a true lead in the rare classes": replace(
        ONE_DRAW, n_rows=60, n_test=60, shares=SKEWED, skills=((1.2, 1.2, 1.2), (2.5, -1.5, -1.5))
    ),
}


def rates_within_corpus(world, repetitions, random):
    """Return how often the true lead is rejected: with rows in each metric, then by the t-test."""
    true_leads = np.array([world.true_lead(metric) for metric in (*METRICS, "accuracy")])
    misses = []
    for _ in range(repetitions):
        runs = world.draw(random)
        tests = [leads_over_rows(runs, FIRST, SECOND, metric).leads for metric in METRICS]
        accuracies = np.array([[run.truth == run.classes for run in seed] for seed in runs]).mean(2)
        tests.append(over_units(accuracies[:, FIRST] - accuracies[:, SECOND]))
        means, margins, _ = np.hstack(tests)
        misses.append(np.abs(means - true_leads) > margins)
    rates = np.mean(misses, axis=0)
    if world.n_seeds == 1:
        rates[-1] = np.nan
    return rates


def holm_rate_within_corpus(world, repetitions, random):
    """Return how often any pair of equal methods differs after Holm's correction, with rows."""
    first, second = np.triu_indices(len(world.skills), 1)
    tests = (
        leads_over_rows(world.draw(random), first, second, "accuracy") for _ in range(repetitions)
    )
    return np.mean([holm_corrected(test.leads.p).min() < LEVEL for test in tests])


def rates_by_class(world, repetitions, random):
    """Return how often the intervals of the last class miss, for each measure and its change.

    The world must have equal skills and no luck, so that its true scores have a formula.
    """
    truth, n_classes = world.class_scores(0)[:, -1], len(world.shares)
    misses = []
    for _ in range(repetitions):
        figures = class_figures(*map(list, zip(*world.draw(random), strict=True)))
        is_last = figures["class"] == n_classes - 1
        low, high, change_low, change_high = (
            figures[end][is_last] for end in ("low", "high", "change_low", "change_high")
        )
        misses.append([*((truth < low) | (truth > high)), *((change_low > 0) | (change_high < 0))])
    return np.mean(misses, axis=0)


def rates_over_corpora(n_corpora, n_methods, repetitions, random):
    """Return the rates of Wilcoxon's test, the interval, Friedman's test, and any pair after Holm.

    The corpora differ in level and in spread, and the scores are rounded so that some tie.
    """
    first, second = np.triu_indices(n_methods, 1)
    rejections = []
    for _ in range(repetitions):
        levels = random.uniform(0.6, 0.9, (n_corpora, 1))
        spreads = 0.02 * random.lognormal(0, 0.5, (n_corpora, 1))
        scores = (levels + spreads * random.normal(size=(n_corpora, n_methods))).round(3)
        leads = scores[:, first] - scores[:, second]
        p_values = wilcoxon_p(leads)
        friedman_p = friedman_test(pd.DataFrame(scores))[1]
        smallest_corrected = holm_corrected(p_values).min()
        rejections.append([p_values[0], over_units(leads).p[0], friedman_p, smallest_corrected])
    rates = (np.array(rejections) < LEVEL).mean(axis=0)
    if smallest_p(n_corpora) >= LEVEL:  # the report gives no interval then
        rates[1] = np.nan
    return rates


def rates_in_real_sweep(n_corpora, folder, random, *, has_large_pool):
    """Return, by metric, the rates of the test with rows and of the t-test on fresh corpora.

    Ridge is trained on either of two views that are generated alike, so neither is better. Each
    seed has 40 labels and 200 test rows. Both come from the same 300 rows, or with `has_large_pool`
    the labels come from a training part of 4,000 rows.
    """
    columns = {view: [f"{view}{number}" for number in range(4)] for view in ("left", "right")}
    datasets = []
    for number in range(n_corpora):
        labels = random.random(4200 if has_large_pool else 300) < 0.3
        features = random.normal(size=(len(labels), 8)) + 0.8 * labels[:, None]
        table = pd.DataFrame(features, columns=[*columns["left"], *columns["right"]])
        path = folder / f"corpus-{number}.parquet"
        dataset = {"source": str(path), "label": "label", "views": columns, "scale": False}
        if has_large_pool:
            table["part"] = np.where(table.index < 200, "test", "train")
            dataset["part"] = "part"
        table.assign(label=np.where(labels, "rare", "common")).to_parquet(path)
        datasets.append(dataset)
    grid = {
        "algorithm": "supervised",
        "learner": "ridge",
        "views": [["left"], ["right"]],
        "labelled": 40,
        "unlabelled": 60,
        "seed": list(range(10)),
    }
    spec = {"dataset": datasets, "grid": grid, "predictions": True, "baselines": False}
    cotrain.run_sweep(spec, folder / "results", serial=True, progress=False)
    rates = {}
    for metric in METRICS:
        sweep = Sweep(folder / "results", metric)
        families = [
            family for family in significance.families(sweep, sweep.results) if family.dataset
        ]
        without_rows = [replace(family, predictions=None) for family in families]
        rates[metric] = [
            np.mean([family.pairs.p.item() < LEVEL for family in tested])
            for tested in (families, without_rows)
        ]
    return rates


def print_table(header, rows):
    """Print a Markdown table, given each row's name and its rates."""
    print(f"\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for name, rates in rows:
        cells = ["" if np.isnan(rate) else f"{100 * rate:.1f}" for rate in rates]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def print_within_corpus(repetitions):
    """Print the rates of the tests within a corpus."""
    random = np.random.default_rng(0)
    print_table(
        ["case", *(f"with rows: {name}" for name in METRICS.values()), "t: accuracy"],
        ((name, rates_within_corpus(world, repetitions, random)) for name, world in WORLDS.items()),
    )


def print_holm(repetitions):
    """Print the family-wise rate within a corpus."""
    six_methods = replace(REDRAWN, skills=(1.2,) * 6)
    rate = holm_rate_within_corpus(six_methods, repetitions, np.random.default_rng(1))
    print_table(["case", "any pair after Holm"], [("with rows, 6 methods", [rate])])


def print_by_class(repetitions):
    """Print how often the intervals of `by_class` miss."""
    random = np.random.default_rng(2)
    worlds = {
        "150 rows of the class, 5 seeds": replace(REDRAWN, n_seeds=5, luck=0),
        "15 rows of the class, 5 seeds": replace(REDRAWN, n_seeds=5, luck=0, shares=SKEWED),
        "15 rows of the class, one draw": replace(ONE_DRAW, shares=SKEWED),
        "30 rows of the class, recall 0.98": replace(ONE_DRAW, n_test=60, skills=(2.5, 2.5)),
    }
    measures = ["precision", "recall", "F1"]
    print_table(
        ["case", *measures, *(f"change of {measure}" for measure in measures)],
        ((name, rates_by_class(world, repetitions, random)) for name, world in worlds.items()),
    )


def print_over_corpora(repetitions):
    """Print the rates of the tests over corpora."""
    random = np.random.default_rng(3)
    print_table(
        ["corpora, methods", "Wilcoxon", "interval", "Friedman", "any pair after Holm"],
        (
            (f"{corpora}, {methods}", rates_over_corpora(corpora, methods, repetitions, random))
            for corpora, methods in [(3, 4), (6, 4), (10, 4), (20, 6), (60, 6)]
        ),
    )


def print_real_sweep(repetitions, *, has_large_pool):
    """Print the rates in a real sweep, which has a corpus for every five repetitions."""
    random = np.random.default_rng(4)
    with tempfile.TemporaryDirectory() as folder:
        rates = rates_in_real_sweep(
            repetitions // 5, Path(folder), random, has_large_pool=has_large_pool
        )
    pool = "a large training part" if has_large_pool else "300 rows in all"
    print_table([f"real sweep, {pool}", "with rows", "t"], rates.items())


def main(repetitions):
    """Print all rates, in percent."""
    print_within_corpus(repetitions)
    print_holm(repetitions)
    print_by_class(repetitions)
    print_over_corpora(repetitions)
    print_real_sweep(repetitions, has_large_pool=True)
    print_real_sweep(repetitions, has_large_pool=False)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_REPETITIONS)
