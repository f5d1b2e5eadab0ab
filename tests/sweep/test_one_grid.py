"""The keys that let one grid serve many corpora: at_most, without-embeddings, forecast and zip."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cotrain
from cotrain import InputError
from cotrain_core.features.corpus import TEST, TRAIN
from cotrain_core.features.features import Features
from cotrain_sweep.plan.fits import FORECAST
from cotrain_sweep.plan.partitions import draw_partition
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import read_spec
from cotrain_sweep.store.planned_settings import planned_settings
from making import TINY, sweep, tiny_spec, word_counts

EVEN = cotrain.load_corpus(TINY)  # 200 rows in 2 classes
SKEWED = cotrain.load_corpus(TINY | {"n_classes": 4, "imbalance": 9})
PARTLY_LABELLED = replace(EVEN, labels=np.where(np.arange(200) % 5 < 2, EVEN.labels, -1))
WITH_PARTS = replace(EVEN, parts=np.where(np.arange(200) % 4, TRAIN, TEST))
LIMIT = {"at_most": 1000}
ZIPPED = {
    "thresholds": "zip",
    "alpha": [[0.8, 0.6], [0.9, 0.7], [0.99, 0.9]],
    "quantile_alpha": [[0.5, 0.5], [0.7, 0.3], [0.9, 0.1]],
    "calibrated_alpha": [0.8, 0.6],
}


def planned(*grids, corpus=EVEN, **top):
    spec = {"dataset": TINY | {"name": corpus.name}, "baselines": False, **top}
    return make_plan(read_spec(spec | {"grid": [{"seed": 0} | grid for grid in grids]}), [corpus])


def sizes(plan):
    return [
        (block.sizes.labelled, block.sizes.unlabelled, block.sizes.test) for block in plan.blocks
    ]


@pytest.mark.parametrize(
    ("corpus", "grid", "expected"),
    [
        (EVEN, {}, (80, 79)),
        (EVEN, {"unlabelled": {"at_most": 50}, "test": {"at_most": 60}}, (50, 60)),
        (EVEN, {"unlabelled": {"at_most": 50}}, (50, 109)),
        (EVEN, {"test": {"at_most": 50}}, (109, 50)),
        (EVEN, {"test": 0.5}, (59, 100)),
        (EVEN, {"unlabelled": 100}, (100, 59)),
        (EVEN, {"validation": 20}, (70, 69)),
        (EVEN, {"test": "unlabelled"}, (159, 159)),
        (PARTLY_LABELLED, {"labelled": [4, 40, 41]}, (120, 40)),
        (WITH_PARTS, {}, (109, 50)),
        (WITH_PARTS, {"test": {"at_most": 30}}, (109, 30)),
    ],
)
def test_u_and_the_test_set_share_what_the_largest_usable_l_leaves(corpus, grid, expected):
    grid = {"labelled": [4, 41, 101], "unlabelled": LIMIT, "test": LIMIT} | grid
    plan = planned(grid, corpus=corpus)
    *usable, too_large = grid["labelled"]
    assert sizes(plan) == [(n_labelled, *expected) for n_labelled in usable]
    (reason,) = plan.left_out
    assert reason.startswith(f"grid.labelled = {too_large} on") and "only half" in reason


def test_a_sample_has_the_sizes_of_its_whole_block():
    labelled = {"start": 2, "stop": 150}
    plan = planned({"labelled": labelled, "unlabelled": LIMIT, "test": LIMIT, "sample": 8})
    assert {size[1:] for size in sizes(plan)} == {(50, 50)}


def test_a_share_of_u_is_one_of_the_lowered_size():
    grid = {"labelled": 40, "unlabelled": LIMIT, "test": LIMIT, "m": {"share": 0.5}, "k": 2}
    ((method, _),) = planned(grid).blocks[0].methods
    assert method.point["m"] == 5  # 2 rounds of 2 classifiers and 2 classes take 40 of 80 rows


def test_limits_work_without_labels_and_with_given_draws():
    blocks = [EVEN.features.block(0), np.eye(2)[EVEN.labels]]
    draws = (np.arange(0, 200, 10), np.flatnonzero(np.arange(200) % 4))
    corpus = replace(EVEN, features=Features.of(blocks, votes=[1]), draws=draws)
    limits = {"unlabelled": LIMIT, "test": LIMIT}
    plan = planned({"labelled": {"per_class": [0, 5]}, "draw": "random", **limits}, corpus=corpus)
    assert sizes(plan) == [(0, 95, 95), (10, 95, 95)]
    assert sizes(planned({"draw": "given", **limits}, corpus=corpus)) == [(20, 90, 90)]


def test_a_balanced_l_may_take_half_of_the_smallest_class():
    half = int(SKEWED.class_sizes.min()) // 2
    grid = {"labelled": {"per_class": [half, half + 1]}, "unlabelled": LIMIT, "test": LIMIT}
    plan = planned(grid | {"draw": ["stratified", "random"]}, corpus=SKEWED)
    assert [block.sizes.draw for block in plan.blocks] == ["per-class", "random", "random"]
    assert len({size[1:] for size in sizes(plan)}) == 1
    assert "as many of each class" in plan.left_out[0]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    number=st.integers(0, 3),
    per_class=st.integers(2, 60),
    most=st.tuples(st.integers(1, 200), st.integers(4, 200)),
    other=st.sampled_from([{}, {"draw": "random"}, {"balanced": True}, {"validation": 10}]),
)
def test_limits_never_stop_a_plan_and_give_the_rows_that_they_promise(
    number, per_class, most, other
):
    corpus = (EVEN, SKEWED, PARTLY_LABELLED, WITH_PARTS)[number]
    limits = {"unlabelled": {"at_most": most[0]}, "test": {"at_most": most[1]}}
    plan = planned({"labelled": {"per_class": [1, per_class]}, **limits, **other}, corpus=corpus)
    ((n_unlabelled, n_test),) = {size[1:] for size in sizes(plan)}
    assert n_unlabelled <= most[0] and n_test <= most[1]
    for block in plan.blocks:
        rows = draw_partition(corpus, block.sizes, 0)
        assert (len(rows.unlabelled), len(rows.test)) == (n_unlabelled, n_test)
        assert len(set(np.concatenate(rows))) == block.sizes.n_rows


def with_embeddings(*embeddings):
    corpus = cotrain.load_corpus({"source": word_counts(0, widths=(9, 8, 7))})
    blocks = [corpus.features.block(view) for view in range(3)]
    blocks = [
        block.toarray() if view in embeddings and hasattr(block, "toarray") else block
        for view, block in enumerate(blocks)
    ]
    return replace(corpus, features=Features.of(blocks, embeddings))


def views_and_learners(views, corpus):
    (block,) = planned({"views": views}, corpus=corpus).blocks
    return [(method.views, method.learner.name) for method, _ in block.methods]


def test_without_embeddings_takes_the_other_views_with_their_learner():
    mixed = with_embeddings(1)
    expected = [((0, 2), "multinomial-nb")]
    assert views_and_learners("without-embeddings", mixed) == expected
    assert views_and_learners(["without-embeddings"], mixed) == expected
    both = ["all", "without-embeddings"]
    assert views_and_learners(both, mixed) == views_and_learners("all", mixed) + expected
    assert views_and_learners(both, with_embeddings(0, 1, 2)) == [(None, "ridge")]
    assert views_and_learners(both, EVEN) == [(None, "multinomial-nb")]


def test_a_view_that_is_called_without_embeddings_is_not_mistaken():
    corpus = replace(EVEN, view_names=("first", "without-embeddings"))
    assert views_and_learners([["without-embeddings"]], corpus) == [((1,), "multinomial-nb")]
    with pytest.raises(InputError, match="has a view of that name"):
        planned({"views": "without-embeddings"}, corpus=corpus)


@pytest.mark.parametrize(("top", "first", "others"), [(False, True, None), (True, None, False)])
def test_a_block_overrides_the_forecast(top, first, others):
    def block(forecast, **grid):
        return grid if forecast is None else grid | {"forecast": forecast}

    grids = block(first, m=1, k=[2, 3]), block(others, m=[1, 2], k=9)
    (planned_block,) = planned(*grids, forecast=top, baselines=True).blocks
    rounds = {
        (method.algorithm.name, method.point["m"]): work.measures[FORECAST]
        for method, work in planned_block.methods
        if FORECAST in work.measures
    }
    assert rounds == {("co-training", 1): 3}


@pytest.mark.slow
def test_signals_do_not_depend_on_how_long_another_block_runs_the_fit(tmp_path):
    spec = tiny_spec(algorithm=["co-training", "self-training"], m=2, k=2, forecast=True)
    longer = spec | {"grid": [spec["grid"], spec["grid"] | {"k": 6, "forecast": False}]}
    alone, beside = (
        sweep(one, tmp_path / name).measures.sort_values(
            ["fit_id", "measure", "iteration"], ignore_index=True
        )
        for name, one in (("alone", spec), ("beside", longer))
    )
    assert alone.iteration.max() == 2
    pd.testing.assert_frame_equal(alone, beside)


def test_zip_reads_the_thresholds_side_by_side():
    ((_, work),) = planned(ZIPPED | {"k": [1, 2]}).blocks[0].methods
    assert [
        (one.k, one.alpha, one.quantile_alpha, one.calibrated_alpha) for one in work.readings
    ] == [
        (k, tuple(alpha), tuple(quantiles), (0.8, 0.6))
        for k in (1, 2)
        for alpha, quantiles in zip(ZIPPED["alpha"], ZIPPED["quantile_alpha"], strict=True)
    ]


def test_the_limits_count_zipped_thresholds_once():
    pairs = [[1, step / 200] for step in range(200)]
    grid = dict.fromkeys(("alpha", "quantile_alpha", "calibrated_alpha"), pairs)
    assert planned(grid | {"thresholds": "zip"}).size.runs == 200
    with pytest.raises(InputError, match="8,000,000 points"):
        planned(grid)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        (ZIPPED | {"margin_alpha": [[1, 1], [2, 1]]}, "alpha has 3 pairs, margin_alpha has 2"),
        ({"thresholds": "zipped"}, 'grid.thresholds: expected "product" or "zip"'),
        ({"forecast": [True]}, "grid.forecast: expected true or false"),
        ({"test": {"at_most": 0.5}}, "grid.test: at_most: expected a whole number"),
        ({"test": {"at_most": 1}}, "fewer rows than"),
        ({"unlabelled": {"most": 5}}, "grid.unlabelled: expected { at_most"),
        ({"labelled": 150, "test": LIMIT}, "nothing is left to run.*150 of the 200 rows"),
    ],
)
def test_mistakes_are_explained(grid, message):
    with pytest.raises(InputError, match=message):
        planned(grid)


@pytest.mark.slow
def test_zipped_runs_share_the_baselines_at_the_first_thresholds(tmp_path):
    spec = tiny_spec(k=[2, 4], **ZIPPED)
    zipped = sweep(spec, tmp_path / "zip")
    product = sweep(tiny_spec(k=[2, 4], **ZIPPED | {"thresholds": "product"}), tmp_path / "product")

    def links(results):
        runs = results.runs.set_index("run_id")
        pairs = results.baselines.join(runs[["fit_id", "k", "accuracy"]], on="baseline_run_id")
        pairs = pairs[pairs.run_id.isin(zipped.runs.run_id)].drop(columns="baseline_run_id")
        return pairs.sort_values(["run_id", "role"], ignore_index=True)

    pd.testing.assert_frame_equal(links(zipped), links(product))
    n_runs = zipped.runs.groupby("algorithm").size()
    assert n_runs[["co-training", "self-training", "no-exchange"]].tolist() == [12, 4, 4]
    assert set(zipped.runs.query("algorithm == 'no-exchange'").alpha1) == {0.8}
    assert planned_settings(zipped).in_last_spec.all()


@pytest.mark.slow
def test_the_analysis_lines_up_random_labels_apart_from_balanced_ones(tmp_path):
    from cotrain_analysis.sweeps.sweep import Sweep

    datasets = [TINY | {"name": f"{n} classes", "n_classes": n} for n in (2, 3)]
    grid = {"labelled": {"per_class": 3}, "draw": ["stratified", "random"]}
    sweep(tiny_spec(datasets, unlabelled=LIMIT, test=LIMIT, **grid), tmp_path)
    rows = Sweep(tmp_path).table.rows
    assert rows.groupby(["size", "draw"]).dataset.nunique().to_dict() == {
        ("3 labels per class", "stratified"): 2,
        ("3 labels per class on average", "random"): 2,
    }
