"""The statistics on made-up results, where the truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from cotrain_analysis.intervals import ZERO_TO_ONE, Units, mean_interval
from cotrain_analysis.statistics.association import (
    Question,
    auc,
    aucs,
    rank_correlation,
    rank_correlations,
)
from cotrain_analysis.statistics.dataset_auc import dataset_aucs, mean_aucs
from cotrain_analysis.statistics.decisions import price_rules
from cotrain_analysis.statistics.jackknife import mean_intervals
from cotrain_analysis.statistics.prediction import race
from cotrain_analysis.sweeps.rival_predictors import gain_from_settings, start_of_others
from cotrain_analysis.sweeps.settings import LEARNER_COLUMNS


def simulated(seed, rho, n_corpora, n_seeds, repeats=3):
    """Standard normal x and gain, correlated by rho. Runs of a unit share half of their variance."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        [(c, s) for c in range(n_corpora) for s in range(n_seeds) for _ in range(repeats)],
        columns=["origin", "seed"],
    )
    unit = rows.origin if n_corpora > 1 else rows.seed
    x, noise = (
        random.normal(size=(2, unit.max() + 1))[:, unit] + random.normal(size=(2, len(rows)))
    ) / np.sqrt(2)
    return rows.assign(dataset=rows.origin, x=x, gain=rho * x + np.sqrt(1 - rho**2) * noise)


def test_the_estimates_are_those_of_scipy_and_scikit_learn():
    rows = simulated(0, 0.5, 1, 30).round(1)
    assert rank_correlation(rows, "x", "gain").estimate == pytest.approx(
        stats.spearmanr(rows.x, rows.gain)[0]
    )
    assert auc(rows, "x", "gain").estimate == pytest.approx(roc_auc_score(rows.gain > 0, rows.x))
    by_seed = rows.groupby("seed").gain.mean()
    assert mean_interval(rows, rows.gain)[1:3] == pytest.approx(
        stats.ttest_1samp(by_seed, 0).confidence_interval()
    )


@pytest.mark.parametrize("shape", [(12, 5), (5, 20), (1, 20)], ids=["corpora", "few", "seeds"])
@pytest.mark.parametrize("rho", [0, 0.5])
@pytest.mark.slow
def test_intervals_cover_at_about_their_stated_rate(rho, shape):
    large = simulated(0, rho, 1, 40_000, 1)
    truths = 0, 6 / np.pi * np.arcsin(rho / 2), roc_auc_score(large.gain > 0, large.x)
    covered = []
    for seed in range(200):
        rows = simulated(seed, rho, *shape)
        estimates = (
            mean_interval(rows, rows.gain),
            rank_correlation(rows, "x", "gain"),
            auc(rows, "x", "gain"),
        )
        covered.append(
            [
                estimate.low <= truth <= estimate.high
                for estimate, truth in zip(estimates, truths, strict=True)
            ]
        )
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.045)


def test_a_planted_effect_is_found_and_a_borrowed_one_is_not():
    rows = simulated(0, 0.6, 12, 30)
    rows["echo"] = rows.x + 0.5 * np.random.default_rng(1).normal(size=len(rows))
    assert rank_correlation(rows, "x", "gain", ["echo"]).low > 0
    assert rank_correlation(rows, "echo", "gain").low > 0.1
    beyond = rank_correlation(rows, "echo", "gain", ["x"])
    assert beyond.low < 0 < beyond.high


def test_a_difference_between_data_sets_is_no_effect_within_them():
    rows = simulated(0, 0, 12, 30)
    rows[["x", "gain"]] = rows[["x", "gain"]].add(2 * rows.origin, axis=0)
    within = rank_correlation(rows, "x", "gain", within="dataset")
    assert rank_correlation(rows, "x", "gain").low > 0.8 and within.low < 0 < within.high


def test_a_large_corpus_weighs_no_more_than_a_small_one():
    rows = pd.DataFrame({"origin": ["a"] * 9 + ["b"], "seed": range(10), "gain": [1.0] * 9 + [0]})
    assert mean_interval(rows, rows.gain).estimate == pytest.approx(0.5)


def test_headroom_comes_from_other_seeds_and_does_not_give_a_runs_own_start_away():
    same = dict.fromkeys(["dataset", "views", "labelled", "balanced", "draw", *LEARNER_COLUMNS])
    fits = pd.DataFrame(same | {"seed": [0, 2, 4, 6], "supervised": [0.5, 0.6, 0.7, 0.9]})
    assert start_of_others(fits).tolist() == pytest.approx([0.75, 0.6, 0.75, 0.6])


def raced(rows, setting, gain):
    rows = rows.assign(setting=setting, gain=gain, ca_whole=rows.x, start_of_others=np.nan)
    rows["disagreement_whole"] = np.random.default_rng(2).normal(size=len(rows))
    table = race(
        rows.assign(
            settings=gain_from_settings(rows),
            exact_setting=rows.groupby(["dataset", "setting"]).ngroup(),
        ),
        ["gain"],
    )
    return table.set_index(["predictor", "statistic"])


@pytest.mark.parametrize("shape", [(13, 10), (1, 60)], ids=["corpora", "seeds"])
def test_holding_the_settings_fixed_keeps_a_real_effect_and_removes_theirs(shape):
    rows = simulated(0, 0.6, *shape, repeats=2)
    setting = rows.index % 2
    table = raced(rows, setting, rows.gain + setting)
    assert table.estimate["ca", "beyond_rivals"] == pytest.approx(0.58, abs=0.15)
    assert table.low["settings", "across"] > 0

    rows = simulated(0, 0, *shape, repeats=2)
    table = raced(rows.assign(x=rows.x + 3 * setting), setting, rows.gain + 3 * setting)
    assert table.low["ca", "across"] > 0.3
    assert table.low["ca", "beyond_rivals"] < 0 < table.high["ca", "beyond_rivals"]


def test_one_setting_foretells_nothing():
    rows = simulated(0, 0.6, 1, 30)
    assert "settings" not in raced(rows, 0, rows.gain).index


def test_fixed_groups_agree_with_a_dummy_for_each():
    rows = simulated(0, 0.5, 1, 12).assign(group=[0, 1, 2] * 12)
    rows = rows.assign(gain=rows.gain + rows.group, a=rows.group == 1, b=rows.group == 2)
    assert rank_correlation(rows, "x", "gain", fixed="group")[:3] == pytest.approx(
        rank_correlation(rows, "x", "gain", ["a", "b"])[:3]
    )


def test_a_planted_threshold_is_learned_from_the_other_corpora():
    rows = simulated(0, 0, 8, 20)
    rows["ca_whole"], rows["disagreement_whole"] = stats.norm.cdf(rows[["x", "gain"]]).T
    rows["ca_start"], rows["disagreement_start"] = rows.disagreement_whole, rows.ca_whole
    rows["gain"] = np.where(rows.ca_whole > 0.6, 0.1, -0.1)
    regret = price_rules(rows).query("measure == 'regret'").set_index("rule").estimate
    assert regret["hindsight"] == regret["CA > the best threshold elsewhere"] == 0
    assert regret["disagreement at iteration 0 > the best threshold elsewhere"] == 0
    assert regret["always"] + regret["never"] == pytest.approx(0.1)
    assert regret["CA > 0.3"] == pytest.approx(0.1 * rows.ca_whole.between(0.3, 0.6).mean())
    assert regret["disagreement > the best threshold elsewhere"] > 0.02


@pytest.mark.parametrize("shape", [(6, 4), (1, 8)], ids=["corpora", "seeds"])
def test_the_jackknife_ranks_afresh_without_each_unit(shape):
    rows = simulated(1, 0.5, *shape).round(1)
    unit = rows.origin if shape[0] > 1 else rows.seed
    for result, statistic, scale in (
        (auc(rows, "x", "gain"), lambda kept: roc_auc_score(kept.gain > 0, kept.x), float),
        (
            rank_correlation(rows, "x", "gain"),
            lambda kept: np.arctanh(stats.spearmanr(kept.x, kept.gain)[0]),
            np.tanh,
        ),
    ):
        without = [statistic(rows[unit != left_out]) for left_out in unit.unique()]
        n = len(without)
        reach = stats.t.ppf(0.975, n - 1) * np.sqrt((n - 1) * np.var(without))
        assert result.low == pytest.approx(scale(statistic(rows) - reach))


def test_ranks_within_groups_are_those_of_pandas():
    rows = simulated(2, 0.5, 6, 5).round(1)
    ranks = rows.groupby("dataset")[["x", "gain"]].rank()
    result = rank_correlation(rows, "x", "gain", within="dataset")
    assert result.estimate == pytest.approx(ranks.x.corr(ranks.gain))


def test_an_auc_within_groups_is_not_moved_by_what_tells_the_groups_apart():
    rows = simulated(0, 0.5, 6, 10).assign(method=[0, 1, 2] * 60)
    rows = rows.assign(x=rows.x + 5 * rows.method, gain=rows.gain + rows.method - 1)
    groups = [group for _, group in rows.groupby("method")]
    expected = np.average(
        [roc_auc_score(group.gain > 0, group.x) for group in groups],
        weights=[(group.gain > 0).var() for group in groups],
    )
    assert auc(rows, "x", "gain", "method").estimate == pytest.approx(expected)
    assert auc(rows, "x", "gain").estimate > expected


def ragged(n_corpora, n_seeds):
    """Two data sets of each corpus, of unequal sizes, with ties, gaps, and one where nothing gains."""
    random = np.random.default_rng(3)
    rows = (
        simulated(3, 0.5, n_corpora, n_seeds, repeats=8).sample(frac=0.8, random_state=0).round(1)
    )
    rows["dataset"] = rows.origin.astype(str) + random.choice(["a", "a", "b"], len(rows))
    rows["setting"] = rows.dataset + random.choice(["small", "large"], len(rows))
    rows["gappy"] = (rows.x + random.normal(size=len(rows))).mask(random.random(len(rows)) < 0.2)
    rows["gain"] -= rows.groupby("setting").gain.transform("mean")
    rows["other"] = rows.gain + random.normal(size=len(rows))
    rows.loc[rows.dataset == "0b", "gain"] = 0.0
    return rows.reset_index(drop=True)


def auc_from_all_pairs(rows, x, within):
    pairs = rows[rows.gain > 0].merge(rows[rows.gain <= 0], on=within, suffixes=("", "_other"))
    return ((1 + np.sign(pairs[x] - pairs[f"{x}_other"])) / 2).mean()


def refitted(rows, statistic, bounds=ZERO_TO_ONE):
    """The jackknife, with the statistic computed afresh from the rows that are left."""
    return Units.of(rows).jackknife(lambda weight: statistic(rows[weight > 0]), bounds)


@pytest.mark.parametrize("shape", [(6, 3), (2, 5)], ids=["corpora", "seeds"])
@pytest.mark.parametrize("within", ["dataset", "setting"])
def test_the_auc_within_data_sets_is_that_from_all_pairs(shape, within):
    rows = ragged(*shape)[["origin", "dataset", "setting", "seed", "x", "gappy", "gain"]]
    rows = rows.assign(group=rows[within])
    _, mean = mean_aucs(rows, ["x", "gappy"], "gain", within)
    _, by_dataset = dataset_aucs(rows, ["x", "gappy"], "gain", within)

    def area(kept):
        return auc_from_all_pairs(kept, "gappy", "group")

    def mean_area(kept):
        areas = {key: area(group) for key, group in kept.groupby(["origin", "dataset"])}
        return pd.Series(areas).groupby(level=0).mean().mean()

    known = rows.dropna().groupby("dataset").filter(lambda group: pd.notna(area(group)))
    assert "0b" not in set(known.dataset)
    assert mean.estimate == pytest.approx(refitted(known, mean_area))
    assert (mean.datasets, mean.fits) == (known.dataset.nunique(), len(known))
    assert by_dataset.keys() == set(known.dataset)
    for name in ("0a", "1a"):
        expected = refitted(known[known.dataset == name], area)
        assert by_dataset[name].estimate == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("shape", [(6, 3), (2, 6), (1, 60)], ids=["corpora", "seeds", "groups"])
def test_questions_asked_together_get_the_answers_of_each_alone(shape):
    rows = ragged(*shape)
    questions = [Question("x", "gain"), Question("gappy", "gain"), Question("x", "other")]
    for together, (x, y, _) in zip(aucs(rows, questions), questions, strict=True):
        known = rows.dropna(subset=x)
        expected = Units.of(known).jackknife(
            lambda weight, known=known, x=x, y=y: weighted_auc(known[y] > 0, known[x], weight),
            ZERO_TO_ONE,
        )
        assert together == pytest.approx(expected)
    questions += [Question("x", "gain", ("gappy",)), Question("x", "gain", ("other",))]
    for together, question in zip(
        rank_correlations(rows, questions, fixed="setting"), questions, strict=True
    ):
        assert together == pytest.approx(rank_correlation(rows, *question, fixed="setting"))
    columns = [rows.x.to_numpy(), rows.gappy.to_numpy(), np.ones(len(rows))]
    for together, column in zip(mean_intervals(rows, columns), columns, strict=True):
        assert together == pytest.approx(mean_interval(rows, column), nan_ok=True)


def weighted_auc(is_positive, x, weight):
    is_positive, x = is_positive.to_numpy(), x.to_numpy()
    wins = (1 + np.sign(x[is_positive, None] - x[~is_positive])) / 2
    return np.average(wins, weights=np.outer(weight[is_positive], weight[~is_positive]))


def test_an_auc_that_comes_from_the_settings_is_gone_within_them():
    rows = simulated(0, 0, 13, 10, repeats=2)
    setting = rows.index % 2
    table = raced(rows.assign(x=rows.x + 3 * setting), setting, rows.gain + 2 * setting - 1)
    assert table.low["ca", "auc"] > 0.7
    assert table.low["ca", "auc_within_setting"] < 0.5 < table.high["ca", "auc_within_setting"]
    assert ("settings", "auc_within_setting") not in table.index


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(12, 8), (3, 20), (1, 20)], ids=["corpora", "few", "seeds"])
def test_an_auc_within_data_sets_tells_a_coin_from_itself_one_time_in_twenty(shape):
    n_corpora, n_seeds = shape
    random = np.random.default_rng(0)
    origin, seed, _ = np.indices((n_corpora, n_seeds, 3)).reshape(3, -1)
    rows = pd.DataFrame({"origin": origin, "dataset": origin, "seed": seed})
    rejected = []
    for _ in range(300):
        # A corpus moves x and the gain alike, and the fits of a seed share half of their variance.
        of_corpus = 0.5 * random.normal(size=n_corpora)[origin]
        of_seed = random.normal(size=(2, n_corpora, n_seeds))[:, origin, seed]
        x, gain = of_corpus + of_seed + random.normal(size=(2, len(rows)))
        area = mean_aucs(rows.assign(x=x, gain=gain), ["x"], "gain")[0].estimate
        rejected.append(area.low > 0.5 or area.high < 0.5)
    assert np.mean(rejected) == pytest.approx(0.05, abs=0.035)
