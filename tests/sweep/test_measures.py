from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.naive_bayes import MultinomialNB

import cotrain
import cotrain_analysis as analysis
from cotrain_sweep.plan.partitions import draw_partition
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import read_spec
from making import assert_same_rows, cli, snapshot, sweep, tiny_spec, word_counts


@dataclass(frozen=True)
class Differing(cotrain.Measure):
    measured_on = ("test", "unlabelled")

    def value(self, rows):
        assert rows.labels is None
        first, second = (rows.scores.round(9)).argmax(axis=2)
        return np.mean(first != second)


MEASURES = {"measures": [f"{__name__}:Differing", "log-loss"]}


@pytest.mark.slow
def test_a_users_measure_is_stored_and_raced_unless_it_needs_labels(tmp_path):
    results = sweep(tiny_spec(seed=range(10)) | MEASURES, tmp_path)
    stored = results.measures[~results.measures.needs_labels].merge(results.iterations)
    for name, column in (("test", "disagreement"), ("unlabelled", "disagreement_unlabelled")):
        rows = stored[stored.measured_on == name]
        assert len(rows) == results.iterations[column].count() and rows.value.equals(rows[column])
    raced = (
        analysis.predictors(tmp_path)
        .query("statistic == 'across'")
        .groupby("predictor")
        .estimate.apply(list)
    )
    assert raced[f"{__name__}:Differing"] == raced["disagreement"] and "log-loss" not in raced
    assert f"{__name__}:Differing on unlabelled" in raced
    assert cli("report", tmp_path).exit_code == 0
    assert "Differing" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_log_loss_and_the_validation_accuracy_are_scikit_learns(n_classes, tmp_path):
    views, y = word_counts(0, 200, n_classes)
    spec = (
        tiny_spec({"source": (views, y)}, algorithm="supervised", seed=0, validation=30) | MEASURES
    )
    plan, results, X = make_plan(read_spec(spec)), sweep(spec, tmp_path), np.hstack(views)
    rows = draw_partition(*plan.corpora.values(), plan.blocks[0].sizes, 0)
    model = MultinomialNB().fit(X[rows.labelled], y[rows.labelled])
    losses = results.measures.query("measure == 'log-loss'").set_index("measured_on").value
    for name, held_out in (("test", rows.test), ("validation", rows.validation)):
        assert losses[name] == pytest.approx(
            log_loss(y[held_out], model.predict_proba(X[held_out]))
        )
    assert results.runs.validation_accuracy[0] == model.score(
        X[rows.validation], y[rows.validation]
    )


def test_a_measure_added_to_a_finished_sweep_stores_only_what_is_new(tmp_path):
    sweep(tiny_spec(k=[2, 6]), tmp_path / "grown")
    before = snapshot(tmp_path / "grown/iterations")
    for k in (2, [2, 6], [2, 6]):
        sweep(tiny_spec(k=k) | MEASURES, tmp_path / "grown")
    assert snapshot(tmp_path / "grown/iterations") == before
    assert len(list(tmp_path.glob("grown/measures/part-*"))) == 2
    sweep(tiny_spec(k=[2, 6]) | MEASURES, tmp_path / "once")
    assert_same_rows(tmp_path / "grown", tmp_path / "once")
