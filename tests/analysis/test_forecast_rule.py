"""The forecast's fitting, on made-up studies where the truth is known."""

import numpy as np
import pandas as pd
import pytest

from cotrain_analysis.forecast.inputs import ANCHORS, STORED_SIGNALS
from cotrain_analysis.forecast.regression import (
    fit_forecast,
    forecast_from,
    held_out_forecasts,
    out_of_fold,
)
from cotrain_analysis.forecast.rule import Rule
from cotrain_analysis.statistics.association import auc
from cotrain_core.common.errors import InputError
from cotrain_core.common.metrics import METRICS

TARGET = "supervised", "accuracy"


def study(effect, seed=0, n_sources=8, algorithm="co-training"):
    """The judge tells the gain, with more noise where a fit has drifted."""
    random, n = np.random.default_rng(seed), 200 * n_sources
    rows = pd.DataFrame(0.1 * random.normal(size=(n, len(STORED_SIGNALS))), columns=STORED_SIGNALS)
    stay = random.uniform(size=n)
    return rows.assign(
        stay=stay,
        change=1 - stay,
        gain=effect * rows.judge + 0.15 * (1.01 - stay) * random.normal(size=n),
        origin=np.arange(n) % n_sources,
        seed=0,
        algorithm=algorithm,
        split="random",
        learner="ridge",
        n_classes=random.integers(2, 9, size=n),
        labelled=random.integers(20, 100, size=n),
    )


def test_a_planted_signal_is_learnt_and_intervals_widen_with_the_noise():
    new = study(0.5, seed=1)
    forecasts = forecast_from(study(0.5), new, *TARGET)
    assert np.polyfit(new.judge, forecasts.forecast, 1)[0] == pytest.approx(0.5, abs=0.04)
    is_inside, width = (
        new.gain.between(forecasts.low, forecasts.high),
        forecasts.high - forecasts.low,
    )
    assert is_inside.mean() == pytest.approx(0.8, abs=0.03)
    assert is_inside.groupby(new.stay > 0.5).mean().min() > 0.73
    assert width[new.stay < 0.5].mean() > 2 * width[new.stay > 0.5].mean()
    by_chance = pd.DataFrame({"stated": forecasts.chance, "seen": new.gain > 0}).groupby(
        forecasts.chance // 0.34
    )
    assert by_chance.stated.mean().tolist() == pytest.approx(
        by_chance.seen.mean().tolist(), abs=0.08
    )


def test_nothing_is_claimed_from_noise():
    rows = study(0)
    area = auc(rows.join(out_of_fold(rows, *TARGET)), "forecast", "gain")
    assert area.low < 0.5 < area.high + 0.02


def test_a_source_has_no_say_in_its_own_forecast_or_its_interval():
    rows = study(0.5, n_sources=6)
    changed = rows.assign(gain=rows.gain + 0.1 * (rows.origin == 0))
    same = np.isclose(out_of_fold(rows, *TARGET), out_of_fold(changed, *TARGET)).all(axis=1)
    assert same.tolist() == (rows.origin == 0).tolist()


@pytest.mark.parametrize("anchor", ANCHORS)
@pytest.mark.parametrize("metric", METRICS)
def test_the_judge_is_forecast_without_its_own_word(anchor, metric):
    rule = Rule.load()
    for algorithm, is_moved in (("blend", False), ("mine:Unknown", True)):
        rows = study(0, n_sources=1, algorithm=algorithm).assign(**{"reference-change": 0.3})
        praised = rows.assign(**{name: 0.2 for name in STORED_SIGNALS if "judge" in name})
        first, second = (rule.forecast(fits, anchor, metric) for fits in (rows, praised))
        assert first.notna().all(axis=None) and first.equals(second) != is_moved


def test_a_line_is_not_followed_beyond_the_study():
    rows = study(0.5)
    rule = fit_forecast({TARGET: rows})
    far, further = (rule.forecast(rows.assign(labelled=n), *TARGET) for n in (10**4, 10**6))
    assert far.equals(further)


def test_a_fit_that_changes_nothing_is_expected_to_gain_nothing():
    rows = study(0, n_sources=1).assign(**dict.fromkeys(STORED_SIGNALS, 0.0))
    assert (Rule.load().forecast(rows, *TARGET).forecast == 0).all()


def test_signals_of_version_1_are_neither_forecast_nor_fitted():
    rows = study(0.5)
    rows.loc[:9, "change"] = np.nan
    is_unknown = Rule.load().forecast(rows, *TARGET).isna()
    assert is_unknown[:10].all(axis=None) and not is_unknown[10:].any(axis=None)
    with pytest.raises(InputError, match="lack the signal `change`"):
        fit_forecast({TARGET: rows})


def test_without_signals_the_rule_knows_the_settings_and_nothing_else(tmp_path):
    rows = (
        study(0.5, n_sources=6)
        .assign(split=["random", "natural"] * 600)
        .sample(frac=1, random_state=0)
    )
    rows["origin"] = np.arange(len(rows)) % 6
    rows["gain"] += 0.1 * (rows.split == "natural")
    settings = rows.drop(columns=STORED_SIGNALS)
    fit_forecast({TARGET: rows}, signals=False).save(tmp_path / "rule.json")
    rule = Rule.load(tmp_path / "rule.json")
    assert rule.forecast(rows, *TARGET).equals(rule.forecast(settings, *TARGET))
    means = held_out_forecasts(settings, *TARGET, signals=False).groupby("split").forecast.mean()
    assert means.to_dict() == pytest.approx({"natural": 0.1, "random": 0}, abs=0.015)
