"""`forecast = true`: the stored signals, and what they may not see."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from sklearn.naive_bayes import MultinomialNB
from threadpoolctl import threadpool_limits

import cotrain_analysis as analysis
from cotrain_analysis.forecast.inputs import STORED_SIGNALS
from cotrain_core.algorithms import ALGORITHMS
from cotrain_core.features.cross_validation import stratified_folds
from cotrain_core.forecast import forecaster
from cotrain_core.forecast.forecaster import Forecaster
from cotrain_core.methods.task_builder import TaskBuilder
from cotrain_labelling.method_builder import build_method
from cotrain_sweep.plan.partitions import draw_partition
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import read_spec
from making import TINY, assert_same_rows, cli, snapshot, sweep, tiny_spec, word_counts

FORECAST = {"forecast": True}
LABEL_FREE = [
    name
    for name, algorithm in ALGORITHMS.items()
    if not (algorithm.asks_oracle or algorithm.is_ceiling or algorithm.learns_validation)
    and not algorithm.needs_votes
]


def corpus_and_rows(spec):
    plan = make_plan(read_spec(spec))
    (corpus,) = plan.corpora.values()
    return corpus, draw_partition(corpus, plan.blocks[0].sizes, 0)


def at_the_end(results):
    return results.measures.sort_values("iteration").groupby("measure").value.last()


@pytest.mark.parametrize("algorithm", ["co-training", "vct-1", "label-spreading", "smoothed-ridge"])
def test_no_hidden_label_and_no_test_row_moves_a_signal(algorithm):
    views, y = word_counts(0, 150, 3)
    corpus, rows = corpus_and_rows(tiny_spec({"source": (views, y)}, labelled=12))
    labels = np.random.default_rng(0).permutation(corpus.labels)
    labels[rows.labelled] = corpus.labels[rows.labelled]
    for view in views:
        view[rows.test] = view[rows.test][::-1]
    other, _ = corpus_and_rows(tiny_spec({"source": (views, y)}, labelled=12))
    method = build_method(corpus, algorithm)

    def signals(probed):
        return pd.DataFrame(Forecaster(TaskBuilder(probed, rows, 0)).signals(method, 3))

    assert signals(corpus).equals(signals(replace(other, labels=labels)))
    labels[rows.labelled] = np.roll(labels[rows.labelled], 1)
    assert not signals(corpus).equals(signals(replace(other, labels=labels)))


@pytest.mark.parametrize("algorithm", ["co-training", "supervised", "smoothed-ridge"])
def test_a_sweeps_own_fit_gives_the_signals_of_a_fit_without_test_rows(algorithm, tmp_path):
    spec = tiny_spec(
        {"source": word_counts(0, 150, 3)}, algorithm=algorithm, labelled=12, seed=0, k=3
    )
    plan = make_plan(read_spec(spec | FORECAST | {"baselines": False}))
    (fit,), (corpus, rows) = plan.missing({}), corpus_and_rows(spec)
    with threadpool_limits(1):  # as in a sweep, since the judge adds in single precision
        apart = Forecaster(TaskBuilder(corpus, rows, 0)).signals(fit.method, fit.work.k)
    stored = at_the_end(sweep(spec | FORECAST | {"baselines": False}, tmp_path))
    assert stored.to_dict() == {name: curve[-1] for name, curve in apart.items()}


def test_stay_change_and_cross_validation_are_those_of_a_plain_loop(tmp_path):
    views, y = word_counts(1, 200, 3, widths=(100, 100), rate=0.04)
    spec = tiny_spec(
        {"source": (views, y)}, algorithm="em", seed=0, labelled=24, k=1, doc_length="raw"
    )
    (_, rows), X = corpus_and_rows(spec), np.hstack(views)

    def predictions(labelled, pool):
        start = MultinomialNB().fit(X[labelled], y[labelled])
        weights = np.append(np.ones(len(labelled)), start.predict_proba(X[pool]).T)
        every = np.concatenate([labelled, np.tile(pool, 3)])
        classes = np.append(y[labelled], np.repeat(range(3), len(pool)))
        return start.predict(X[pool]), MultinomialNB().fit(X[every], classes, weights).predict(
            X[pool]
        )

    lead = []
    for fold in stratified_folds(y[rows.labelled], 0, 4):
        moved = rows.labelled[fold.held_out]
        both = predictions(rows.labelled[fold.training], np.append(rows.unlabelled, moved))
        before, after = (predicted[-len(moved) :] == y[moved] for predicted in both)
        lead += [*(1.0 * after - before)]
    signals = at_the_end(sweep(spec | FORECAST, tmp_path))
    before, after = predictions(rows.labelled, rows.unlabelled)
    stay = cohen_kappa_score(before, after)
    assert signals["change"] == pytest.approx(np.mean(before != after))
    assert signals["stay"] == pytest.approx(stay) and stay < 1
    assert signals["cross-validation"] == pytest.approx(np.mean(lead) * 24 / 64) and np.mean(lead)


def test_every_algorithm_that_needs_only_l_has_them_and_supervised_has_no_lead(tmp_path):
    spec = tiny_spec(algorithm=[*LABEL_FREE, "co-testing"], seed=0, k=2, baselines=False)
    results = sweep(spec | FORECAST, tmp_path)
    stored = results.measures.merge(results.runs[["fit_id", "algorithm"]])
    names = stored.groupby("algorithm").measure.agg(set)
    assert set(names.index) == set(LABEL_FREE) and all(
        measures >= set(STORED_SIGNALS) for measures in names
    )
    assert stored.value.notna().all() and not stored.needs_labels.any()
    supervised = stored[stored.algorithm == "supervised"].set_index("measure").value
    assert supervised[["stay", "change", "judge", "cross-validation"]].tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("labelled", [2, 10], ids=["nothing to hold out", "usual"])
def test_it_works_on_numbers_with_negative_values(labelled, tmp_path):
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, 10)) + y[:, None]
    sweep(tiny_spec({"source": (X, y)}, learner="ridge", labelled=labelled) | FORECAST, tmp_path)
    fits = analysis.Sweep(tmp_path).fits
    assert (fits.forecast_low < fits.forecast).all() and (fits.forecast < fits.forecast_high).all()
    assert fits.judge.notna().all() and fits.cross_validation.isna().all() == (labelled == 2)


@pytest.mark.slow
def test_added_to_a_finished_sweep_it_stores_only_what_is_new_and_is_raced(tmp_path):
    spec, later, whole = tiny_spec(TINY, seed=range(8)), tmp_path / "later", tmp_path / "whole"
    sweep(spec, later)
    assert "forecast" not in analysis.Sweep(later).fits
    before = {
        path: content for path, content in snapshot(later).items() if path.suffix == ".parquet"
    }
    sweep(spec | FORECAST, later)
    sweep(spec | FORECAST, whole)
    assert before.items() <= snapshot(later).items()
    assert_same_rows(later, whole)
    raced = set(analysis.predictors(later).predictor)
    assert {"forecast", "judge", "stay", "cross_validation", "skilled-ca"} < raced
    assert not any(name.startswith("reference") for name in raced)
    accuracy, f1 = (analysis.Sweep(later, metric).fits for metric in ("accuracy", "macro_f1"))
    assert accuracy.stay.equals(f1.stay) and not accuracy.judge.equals(f1.judge)
    assert cli("report", later).exit_code == 0
    assert "for the forecast from L and U" in (later / "report.html").read_text()


def test_signals_without_change_give_a_note_and_no_forecast(tmp_path, monkeypatch):
    spec = tiny_spec(seed=0, k=1) | FORECAST
    sweep(spec, tmp_path / "new")
    monkeypatch.setattr(forecaster, "all_signals", lambda _: {"judge": np.zeros(2)})
    sweep(spec, tmp_path / "old")
    new, old = (analysis.Sweep(tmp_path / name) for name in ("new", "old"))
    assert not new.notes and new.fits.forecast.notna().all()
    assert [note.code for note in old.notes] == ["old-forecast-signals"]
    assert old.fits.forecast.isna().all()
