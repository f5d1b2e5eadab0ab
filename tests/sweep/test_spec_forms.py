"""Labels per class, m as a share of U, and a sample of the settings."""

from collections import Counter

import numpy as np
import pytest

from cotrain import InputError
from cotrain_core.engine.trajectory import trajectory
from cotrain_sweep.execution.fitter import Fitter
from cotrain_sweep.plan import fits
from cotrain_sweep.plan.partitions import draw_partition
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.plan.sample import draw_numbers
from cotrain_sweep.spec import read_spec
from making import TINY, tiny_spec, word_counts

SKEWED = TINY | {"name": "skewed", "rows": 400, "n_classes": 4, "imbalance": 9}


def planned(dataset=TINY, baselines=False, **grid):
    return make_plan(read_spec(tiny_spec(dataset, baselines, **{"seed": 0} | grid)))


def run_ids(plan):
    return {
        fits.run_id(fit.id, reading) for fit in plan.missing({}) for reading in fit.work.readings
    }


def class_counts(plan):
    """Return the rows of each class in the corpus, and in each set of the plan's first partition."""
    (corpus,), fit = plan.corpora.values(), next(plan.missing({}))
    rows = draw_partition(corpus, fit.partition.sizes, fit.partition.seed)
    assert len(set(np.concatenate(rows))) == sum(map(len, rows))
    return np.bincount(corpus.labels), *(np.bincount(corpus.labels[one]) for one in rows)


def test_per_class_balances_l_alone():
    sizes = {"unlabelled": 100, "test": 100}
    plan = planned(SKEWED, labelled={"per_class": 5}, **sizes)
    in_corpus, labelled, unlabelled, _, test = class_counts(plan)
    assert labelled.tolist() == [5, 5, 5, 5]
    np.testing.assert_allclose([unlabelled, test], [in_corpus / 4] * 2, atol=1)
    assert (plan.blocks[0].sizes.labelled, plan.blocks[0].sizes.draw) == (20, "per-class")
    assert not run_ids(plan) & run_ids(planned(SKEWED, labelled=20, **sizes))


@pytest.mark.parametrize(("dataset", "total"), [(TINY, 6), (SKEWED, 12)])
def test_per_class_keeps_the_ids_of_the_count_that_draws_the_same_rows(dataset, total):
    grid = {"balanced": dataset is SKEWED, "unlabelled": 40}
    by_count = run_ids(planned(dataset, labelled=total, **grid))
    assert run_ids(planned(dataset, labelled={"per_class": 3}, **grid)) == by_count
    assert planned(dataset, labelled=[total, {"per_class": [3]}], **grid).size.runs == 1


def test_per_class_leaves_the_smallest_class_a_test_row():
    smallest = class_counts(planned(SKEWED))[0].min()
    *_, test = class_counts(planned(SKEWED, labelled={"per_class": smallest - 1}))
    assert len(test) == 4 and test.min() == 1
    with pytest.raises(InputError, match=f"only {smallest} rows.*Lower it to {smallest - 1}"):
        planned(SKEWED, labelled={"per_class": smallest})


def test_a_random_l_has_its_number_per_class_on_average():
    n_labels = int(class_counts(planned(SKEWED))[0].min()) + 1  # more than the smallest class has
    plan = planned(SKEWED, labelled={"per_class": n_labels}, draw="random")
    assert run_ids(plan) == run_ids(planned(SKEWED, labelled=4 * n_labels, draw="random"))
    assert np.ptp(class_counts(plan)[1]) > 1 and not plan.left_out


@pytest.mark.parametrize(
    "grid",
    [
        *({"algorithm": name} for name in ("self-training", "no-exchange", "vct-1", "vct-2")),
        {"algorithm": "rasco"},
        {"algorithm": "random-labelling"},
        {"algorithm": "co-training", "quota": "proportional"},
        {"algorithm": "co-training", "views": "all"},
    ],
    ids=str,
)
def test_the_longest_k_takes_the_share_of_u(grid):
    source = word_counts(0, 400, n_classes=3, widths=(9, 8, 7))
    grid = {"views": ["view1", "view2"], "labelled": 10, "unlabelled": 216} | grid
    plan = planned({"source": source}, m={"share": 0.5}, k=[1, 3, 2], **grid)
    (corpus,), (fit,) = plan.corpora.values(), plan.missing({})
    task = Fitter.for_partition(corpus, fit.partition).task(fit.method, 3)
    *_, block = trajectory(fit.method.algorithm.component, task)
    n_copies_of_u = 2 if grid["algorithm"] == "no-exchange" else 1
    assert len(block.rows) == 108 * n_copies_of_u and not plan.notes


def test_a_share_is_rounded_to_the_nearest_m_and_the_whole_of_u_upwards():
    def at(m):
        return run_ids(planned(baselines=True, unlabelled=66, m=m))  # m = 1 takes 16 rows

    assert [at({"share": share}) for share in (0.55, 0.65, 1)] == [at(2), at(3), at(5)]
    assert planned(algorithm="em", m={"share": [0.1, 0.5]}).size.runs == 1


@pytest.mark.parametrize(
    ("grid", "words"),
    [
        ({"m": {"share": 0.1}}, "m = 1, at which co-training takes 26.7% of U in 4 rounds. Lower"),
        ({"m": {"share": 0.8}, "pool": 3}, "takes 20% of U in 4 rounds. Raise grid.pool"),
    ],
)
def test_a_share_that_no_m_comes_near_is_reported(grid, words):
    (note,) = planned(**grid).notes
    assert note.code == "share-of-u-missed" and words in note.text


@pytest.mark.parametrize(
    ("grid", "n_asked", "words"),
    [
        ({"m": 15}, 60, None),
        ({"m": 16}, 64, "co-training asks for 64 rows, but U has 60."),
        ({"m": 30, "algorithm": "self-training"}, 60, None),
        ({"m": 31, "algorithm": "self-training"}, 62, "Lower grid.m, or raise grid.unlabelled."),
        ({"pool": 4}, 4, None),
        ({"pool": 3}, 4, "none. Raise grid.pool."),
        ({"pool": 2, "algorithm": "vct-2"}, 4, None),
        ({"pool": 1, "algorithm": "vct-2"}, 4, "asks for 4 rows, but the pool has 2."),
    ],
    ids=str,
)
def test_a_warning_is_given_exactly_if_the_first_round_falls_short(grid, n_asked, words):
    plan = planned(k=1, **grid)
    (corpus,), (fit,) = plan.corpora.values(), plan.missing({})
    task = Fitter.for_partition(corpus, fit.partition).task(fit.method, 1)
    *_, block = trajectory(fit.method.algorithm.component, task)
    assert (len(block.rows) < n_asked) == bool(words)
    assert [(note.code, words in note.text) for note in plan.notes] == (
        [("unmet-quotas", True)] if words else []
    )


def test_unmet_quotas_are_told_once_and_only_where_rows_are_picked_by_class():
    assert len(planned(m=[20, 30], labelled=[6, 8]).notes) == 1
    for grid in ({"k": 0}, {"unlabelled": 0}, {"algorithm": ["em", "random-labelling"]}):
        assert not planned(m=100, **grid).notes


def settings(plan, corpus_id=None):
    """Return the settings of each run by its seed."""
    by_seed = {}
    for fit in plan.missing({}, corpus_id):
        method, labelled = fit.method, fit.partition.sizes.labelled
        by_seed.setdefault(fit.partition.seed, set()).update(
            (method.algorithm.name, labelled, method.point["m"], reading.k)
            for reading in fit.work.readings
        )
    return by_seed


GRID = {
    "algorithm": ["co-training", "co-boost", "supervised"],
    "labelled": [8, 12, 12],
    "m": [1, 2, 3],
    "k": [2, 5],
}


def test_a_sample_has_so_many_distinct_settings_and_grows_into_the_whole_grid():
    whole, smaller = settings(planned(**GRID))[0], set()
    assert len(whole) == 12 + 4 + 2
    for n_sampled in (1, 7, 17, 18, 19):
        sampled = settings(planned(**GRID, sample=n_sampled))[0]
        assert len(sampled) == min(n_sampled, 18) and smaller <= sampled <= whole
        smaller = sampled


def test_a_sample_is_the_same_for_every_seed_and_data_set_and_keeps_all_thresholds():
    alpha = [[0.8, 0.6], [0.9, 0.9]]
    plan = planned([TINY, SKEWED], **GRID, sample=12, seed=[3, 4], alpha=alpha)
    sampled = settings(planned(**GRID, sample=12))[0]
    possible = {setting for setting in sampled if setting[0] != "co-boost"}  # with four classes
    assert possible < sampled
    assert [settings(plan, corpus_id) for corpus_id in plan.corpora] == [
        {3: sampled, 4: sampled},
        {3: possible, 4: possible},
    ]
    for fit in plan.missing({}):
        runs_by_k = Counter(reading.k for reading in fit.work.readings if reading.k)
        assert set(runs_by_k.values()) <= {2}


def test_a_sample_keeps_the_runs_and_baselines_that_the_whole_grid_has():
    grid = {"m": {"share": [0.4, 0.8]}, "k": [1, 2, 4], "baselines": True}
    sampled = planned(**grid, sample=3)
    assert run_ids(sampled) < run_ids(planned(**grid))  # so m comes from the grid's longest k
    assert sampled.size.runs == 3 * 3 + 2


def test_a_sample_of_a_grid_too_large_to_list_is_even_and_never_changes():
    huge = {"m": range(1, 10**9), "k": range(10**9), "pool": range(1, 10**9)}
    with pytest.raises(InputError, match=r"grid\.sample"):
        planned(**huge)
    sampled = settings(planned(**huge, sample=200))[0]
    m_and_k = np.array([setting[2:] for setting in sampled])
    assert len(sampled) == 200 and np.allclose(m_and_k.mean(axis=0), 5e8, rtol=0.15)
    assert sorted(draw_numbers(50, 50)) == list(range(50))
    assert list(draw_numbers(3, 1000)) == [745, 125, 896]
