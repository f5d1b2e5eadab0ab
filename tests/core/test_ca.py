import math
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import naive
from cotrain import ca_measures, collaborative_ability
from cotrain_core.measures.stop_rule import stopping_iteration
from making import sweep, tiny_spec

confidences = st.lists(st.tuples(*[st.floats(0.5, 1)] * 2), min_size=1).map(
    lambda rows: tuple(zip(*rows, strict=True))
)


def test_a_worked_example():
    ability = collaborative_ability(
        [0.9, 0.8, 0.5, 0.55, 0.7, 0.6], [0.95, 0.5, 0.9, 0.5, 0.9, 0.5]
    )
    assert astuple(ability) == (6, 1, 1, 1, 1, 2, 2, 3, 3)
    assert ability.ca == 0.5


def test_ca_is_nan_when_every_row_lies_between_the_thresholds():
    assert math.isnan(collaborative_ability([0.7], [0.7]).ca)


@given(confidences)
def test_the_counts_agree_with_counting_row_by_row(pair):
    thresholds = (0.8, 0.6)
    assert list(astuple(collaborative_ability(*pair))) == naive.certainty_counts(
        *pair, thresholds, thresholds
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0.9], [0.9], 0.5, 0.7), "alpha1 >= alpha2"),
        (([0.9], [0.9, 0.8]), "shapes"),
        (([[0.9, 0.1]], [[0.9, 0.1]]), r"max\(axis=1\)"),
        (([math.nan], [0.9]), "NaN"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(ValueError, match=message):
        collaborative_ability(*arguments)


alphas = st.lists(st.floats(0.5, 1), min_size=2, max_size=2).map(lambda a: sorted(a, reverse=True))


@given(confidences, alphas)
def test_ca_is_symmetric_and_between_0_and_1(pair, alpha):
    one_way, other_way = (collaborative_ability(*order, *alpha) for order in (pair, pair[::-1]))
    assert one_way.ca == pytest.approx(other_way.ca, nan_ok=True)
    assert math.isnan(one_way.ca) or 0 <= one_way.definition_4 <= one_way.ca <= 1
    assert one_way.ca_2_given_1 == other_way.ca_1_given_2
    assert one_way.definition_4 == pytest.approx(one_way.ca_2_given_1 + one_way.ca_1_given_2)


@given(confidences, alphas)
def test_ca_is_0_for_identical_classifiers(pair, alpha):
    ability = collaborative_ability(pair[0], pair[0], *alpha)
    assert ability.definition_4 == 0 and not ability.ca > 0


@given(confidences, st.floats(0.5, 1))
def test_with_one_threshold_ca_is_the_papers_formula(pair, alpha):
    a, b = np.array(pair) >= alpha
    ability = collaborative_ability(*pair, alpha, alpha)
    assert ability.ca == pytest.approx(a.mean() + b.mean() - 2 * (a & b).mean())
    assert (
        ability.ca
        == pytest.approx(ability.definition_4)
        == pytest.approx(1 - ability.ucc - ability.ccc)
    )
    assert ability.under_independence == pytest.approx(
        a.mean() + b.mean() - 2 * a.mean() * b.mean()
    )


@given(confidences, alphas)
def test_under_independence_is_the_ca_of_all_pairings_of_rows(pair, alpha):
    crossed = collaborative_ability(*(grid.ravel() for grid in np.meshgrid(*pair)), *alpha)
    expected = collaborative_ability(*pair, *alpha).under_independence
    assert crossed.ca == pytest.approx(expected, nan_ok=True)


def test_ca_falls_as_the_views_grow_dependent(tmp_path):
    dials = [0, 0.5, 0.9, 1]
    datasets = [{"source": "synthetic", "name": str(d), "dependence": d} for d in dials]
    results = sweep(tiny_spec(datasets, baselines=False, labelled=20, seed=range(10)), tmp_path)
    ca = results.runs.groupby("dataset").ca.mean()[list(map(str, dials))].tolist()
    assert ca[0] > ca[1] > ca[2] > ca[3] == 0
    derived = ca_measures(results.ca)
    np.testing.assert_array_equal(derived.ca, results.ca.ca)
    np.testing.assert_array_equal(derived.ucc, results.ca.n_uu / results.ca.n)


@given(st.lists(st.sampled_from([0.0, 0.2, 0.3, 0.5, math.nan]), min_size=1), st.integers(1, 4))
def test_the_stopping_rule_agrees_with_following_it_round_by_round(signal, patience):
    expected = naive.stopping_iteration(signal, 0.3, patience)
    assert stopping_iteration(np.array(signal), 0.3, patience) == expected
