from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import cotrain
from cotrain_core.quotas import sainte_lague
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.sources import load_corpus
from cotrain_sweep.plan.partitions import draw_partition, resolve_sizes
from making import TINY

SKEWED = load_corpus(Dataset(**TINY, n_classes=3, imbalance=8), Path())
DRAWS = st.sampled_from(["stratified", "random"])


def rows(seed, labelled, unlabelled, test="rest", balanced=False, **axes):
    sizes = resolve_sizes(SKEWED, labelled, unlabelled, test, balanced, **axes)
    return draw_partition(SKEWED, sizes, seed)


@given(st.lists(st.integers(1, 50), min_size=2, max_size=6), st.integers(0, 40))
def test_sainte_lague_is_seat_by_seat_allotment(weights, total):
    seats = [0] * len(weights)
    for _ in range(total):
        seats[max(range(len(seats)), key=lambda c: (weights[c] / (2 * seats[c] + 1), -c))] += 1
    assert sainte_lague(total, np.array(weights)).tolist() == seats


@given(
    st.integers(0, 99),
    st.integers(3, 40),
    st.integers(0, 70),
    st.integers(3, 60),
    DRAWS,
    st.sampled_from([0, 3, 30]),
)
def test_the_sets_have_their_sizes_never_overlap_and_l_has_every_class(
    seed, n_l, n_u, n_test, draw, n_v
):
    drawn = rows(seed, n_l, n_u, n_test, draw=draw, validation=n_v)
    assert list(map(len, drawn)) == [n_l, n_u, n_v, n_test]
    assert len(set(np.concatenate(drawn))) == n_l + n_u + n_v + n_test
    assert set(SKEWED.labels[drawn.labelled]) == {0, 1, 2}


@given(st.integers(0, 99), st.integers(3, 40), st.integers(1, 20))
def test_a_larger_l_contains_a_smaller_one_and_leaves_the_test_set_alone(seed, n_l, n_added):
    small, large = rows(seed, n_l, 50, 40), rows(seed, n_l + n_added, 50, 40)
    assert set(small.labelled) < set(large.labelled)
    assert small.test.tolist() == large.test.tolist()


def test_balanced_makes_l_and_u_equal_across_classes():
    drawn = rows(0, 6, 24, balanced=True)
    assert np.bincount(SKEWED.labels[drawn.labelled]).tolist() == [2, 2, 2]
    assert np.bincount(SKEWED.labels[drawn.unlabelled]).tolist() == [8, 8, 8]


def test_shares_and_rest_become_counts():
    assert list(map(len, rows(0, 0.1, "rest", 0.25))) == [20, 130, 0, 50]
    assert list(map(len, rows(0, 0.1, 0.5, validation=0.1))) == [20, 100, 20, 60]


def test_the_order_of_u_says_nothing_of_its_classes():
    places = np.arange(100)
    slopes = [
        np.corrcoef(places, SKEWED.labels[rows(s, 6, 100).unlabelled])[0, 1] for s in range(30)
    ]
    assert abs(np.mean(slopes)) < 0.06


@given(st.integers(0, 99), DRAWS)
def test_a_validation_set_takes_only_rows_that_were_left(seed, draw):
    without, drawn = (rows(seed, 12, 60, 50, draw=draw, validation=n) for n in (None, 30))
    for name in ("labelled", "unlabelled", "test"):
        assert getattr(drawn, name).tolist() == getattr(without, name).tolist()


def test_a_random_l_varies_as_a_simple_random_sample_does_and_grows_by_adding_rows():
    drawn = [rows(seed, 60, 0, draw="random").labelled for seed in range(3000)]
    counts = [np.sum(SKEWED.labels[labelled] == 0) for labelled in drawn]
    mean, variance = stats.hypergeom.stats(200, SKEWED.class_sizes[0], 60)
    assert np.mean(counts) == pytest.approx(mean, abs=0.2)
    assert np.var(counts) == pytest.approx(variance, rel=0.1)
    assert all(
        set(rows(seed, 5, 0, draw="random").labelled) < set(drawn[seed]) for seed in range(30)
    )


def test_a_validation_part_serves_where_the_chosen_classes_have_no_test_part():
    frame = pd.DataFrame(
        {
            "label": ["cats", "dogs"] * 40 + ["fish"] * 10,
            "part": ["train"] * 60 + ["dev"] * 20 + ["test"] * 10,
            "text": "some words",
        }
    )
    block = {"source": frame, "text": "text", "part": "part", "classes": ["cats", "dogs"]}
    sizes = resolve_sizes(cotrain.load_corpus(block), 6, 20, None, False, "part")
    assert (sizes.validation, sizes.test) == (20, 34)
