"""`auc_within` and `combined_predictor`, against naive twins and on simulated results."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge

import cotrain_analysis as analysis
from cotrain import InputError
from cotrain_analysis.statistics.combination import PENALTY


def simulated(n_sources=6, n_rows=40, seed=0):
    random = np.random.default_rng(seed)
    size = n_sources * n_rows
    rows = pd.DataFrame(random.normal(size=(size, 3)), columns=["x", "z", "y"])
    return rows.assign(
        origin=np.repeat([f"source {number}" for number in range(n_sources)], n_rows),
        seed=random.integers(4, size=size),
        level=random.choice([0, 0.3, np.nan], size),
    ).sample(frac=1, random_state=0)


def naive_pairs(rows, predictor, above):
    rows = rows.dropna(subset=[predictor, "y"]).reset_index()
    pairs = rows[rows.y > above].merge(rows[rows.y <= above], on=["origin", "level"])
    return pairs.assign(win=(np.sign(pairs[f"{predictor}_x"] - pairs[f"{predictor}_y"]) + 1) / 2)


@pytest.mark.parametrize("n_sources", [2, 6])
def test_auc_within_equals_a_count_of_all_pairs(n_sources):
    rows = simulated(n_sources)
    rows = rows.assign(x=rows.x.round(), z=rows.z.where(rows.z > -1), y=rows.y.where(rows.y < 2))
    table = analysis.auc_within(rows, ["x", "z"], "y", ["level"], above=0.5)
    assert table.predictor.tolist() == ["x", "z"]
    unit = "origin" if n_sources >= 5 else "seed"
    for found in table.itertuples():

        def naive(rows, predictor=found.predictor):
            return naive_pairs(rows, predictor, 0.5).groupby("origin").win.mean().mean()

        without = [naive(rows[rows[unit] != value]) for value in rows[unit].unique()]
        freedom = len(without) - 1
        margin = stats.t.ppf(0.975, freedom) * np.sqrt(freedom * np.var(without))
        expected = naive(rows) + np.array([0, -margin, margin])
        assert [found.estimate, found.low, found.high] == pytest.approx(expected.clip(0, 1))
        pairs = naive_pairs(rows, found.predictor, 0.5)
        n_rows = len({*pairs.index_x, *pairs.index_y})
        assert (found.corpora, found.rows, found.pairs) == (n_sources, n_rows, len(pairs))


@pytest.mark.parametrize(("tie", "above"), [(0.1 + 0.2 - 0.3, 0), (0.83 - 0.82, 0.01)])
def test_a_rounding_error_is_no_gain(tie, above):
    rows = simulated()
    rows["y"] = np.where(rows.x > 0, 0.5, tie)
    assert tie > above
    assert analysis.auc_within(rows, ["x"], "y", [], above).estimate.item() == 1
    assert analysis.auc(rows.assign(y=rows.y - above), "x", "y").estimate == pytest.approx(1)


def test_a_predictor_without_pairs_keeps_its_row():
    for rows in (simulated().assign(x=np.nan), simulated().iloc[:0]):
        (found,) = analysis.auc_within(rows, "x", "y", "level").itertuples()
        assert np.isnan(found.estimate) and found.pairs == 0


def naive_combination(rows, training, predictors):
    def features(part, means):
        columns = part[predictors] - means
        for one, other in combinations(predictors, 2):
            columns[one + other] = columns[one] * columns[other]
        return centred(columns, part)

    def centred(values, part):
        return values - values.groupby([part.origin, part.level], dropna=False).transform("mean")

    predictions = []
    for origin, own in rows.groupby("origin"):
        others = training[training.origin != origin].dropna(subset="y")
        weight = 1 / others.groupby("origin").y.transform("size") / others.origin.nunique()
        means = others[predictors].mul(weight, axis=0).sum()
        scale = np.sqrt((features(others, means) ** 2).mul(weight, axis=0).sum())
        ridge = Ridge(PENALTY, fit_intercept=False)
        ridge.fit(features(others, means) / scale, centred(others.y, others), weight)
        predictions.append(pd.Series(ridge.predict(features(own, means) / scale), own.index))
    return pd.concat(predictions).loc[rows.index]


@pytest.mark.parametrize("has_training_rows", [False, True])
def test_the_combination_equals_scikit_learns_ridge(has_training_rows):
    rows = simulated(3).assign(x=lambda rows: 5 + rows.x, y=lambda rows: rows.y.where(rows.y < 1))
    training = simulated(2, seed=1) if has_training_rows else None
    found = analysis.combined_predictor(rows, ["x", "z"], "y", ["level"], training)
    naive = naive_combination(rows, rows if training is None else training, ["x", "z"])
    pd.testing.assert_series_equal(found, naive, check_names=False)


def test_the_combination_finds_a_product_that_neither_predictor_shows():
    rows = simulated(n_rows=100)
    rows["y"] = rows.x * rows.z + 0.1 * rows.y
    rows["both"] = analysis.combined_predictor(rows, ["x", "z"], "y", ["level"])
    x, z, both = analysis.auc_within(rows, ["x", "z", "both"], "y", ["level"]).estimate
    assert max(x, z) < 0.6 and both > 0.9


def test_a_sources_own_target_never_moves_its_prediction():
    rows = simulated()
    is_first = rows.origin == "source 0"
    before = analysis.combined_predictor(rows, ["x", "z"], "y", [])
    changed = rows.assign(y=rows.y.mask(is_first, rows.x))
    assert analysis.combined_predictor(changed, ["x", "z"], "y", [])[is_first].equals(
        before[is_first]
    )
    # An intercept would turn this shift of one source into a shift of all the others' predictions.
    shifted = analysis.combined_predictor(rows.assign(y=rows.y + 9 * is_first), ["x", "z"], "y", [])
    pd.testing.assert_series_equal(shifted, before)


def test_bad_input_is_refused():
    rows = simulated()
    with pytest.raises(InputError, match='"z" is missing in 1 of 240 rows'):
        analysis.combined_predictor(rows.assign(z=rows.z.iloc[1:]), ["x", "z"], "y", [])
    with pytest.raises(InputError, match='No source but "source 0"'):
        analysis.combined_predictor(simulated(1), ["x"], "y", [])
    for analyse in (analysis.auc_within, analysis.combined_predictor):
        with pytest.raises(InputError, match=r'no column "levels"\. Similar ones are level'):
            analyse(rows, ["x"], "y", ["levels"])
        for predictor, target in (("origin", "y"), ("x", "origin")):
            with pytest.raises(InputError, match='"origin" does not hold numbers'):
                analyse(rows, [predictor], target, [])
