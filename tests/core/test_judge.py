"""The forecast's judge, on made-up data whose classes are known."""

import numpy as np
import pytest

import cotrain
from cotrain_core.features.corpus import Partition
from cotrain_core.forecast import judge
from cotrain_core.forecast.forecaster import Forecaster
from cotrain_core.methods.task_builder import TaskBuilder
from cotrain_labelling.method_builder import build_method


def clusters(distance, n_rows=300):
    """Three rows in four are of class 0."""
    y = (np.arange(n_rows) % 4 == 0).astype(int)
    return np.random.default_rng(0).normal(size=(n_rows, 10)) + distance * (y[:, None] - 0.5), y


def forecaster_and_signals(X, y, labelled):
    corpus = cotrain.load_corpus({"name": "clusters", "source": (X, y)})
    labelled = np.array(labelled)
    rows = Partition(labelled, np.arange(40, len(y)), labelled[:0], labelled[:0])
    forecaster = Forecaster(TaskBuilder(corpus, rows, 0))
    return forecaster, forecaster.signals(build_method(corpus, "self-training", None, "ridge"), 2)


def test_it_is_as_sure_as_it_is_right():
    sureness = []
    for distance in (0, 2):
        X, y = clusters(distance)
        probabilities = forecaster_and_signals(X, y, range(40))[0].judgement.probabilities
        sureness.append(probabilities.max(axis=1).mean())
        assert sureness[-1] == pytest.approx(np.mean(probabilities.argmax(1) == y[40:]), abs=0.07)
    assert sureness[0] < 0.8 < 0.93 < sureness[1]


def test_clear_clusters_correct_the_class_shares_of_l():
    forecaster, _ = forecaster_and_signals(*clusters(2), [*range(0, 40, 4), *range(1, 40, 4)])
    assert 0.2 < forecaster.judgement.probabilities[:, 1].mean() < 0.35  # L has 0.5, and U 0.25


def test_a_large_u_is_judged_on_a_sample_of_its_rows(monkeypatch):
    monkeypatch.setattr(judge, "MOST_JUDGED_ROWS", 100)
    X, y = clusters(2)
    forecaster, signals = forecaster_and_signals(X, y, range(40))
    rows, probabilities = forecaster.judgement
    assert len(rows) == 100 and np.mean(probabilities.argmax(axis=1) == y[40 + rows]) > 0.95
    assert np.isfinite(signals["judge"]).all()


@pytest.mark.parametrize("n_rows", [42, 80], ids=["two unlabelled rows", "equal rows"])
def test_data_that_tell_nothing_give_finite_signals(n_rows):
    X, y = clusters(0, n_rows)
    X[40:] = X[40]
    _, signals = forecaster_and_signals(X, y, range(8))
    assert signals and np.isfinite(list(signals.values())).all()


def test_there_are_no_signals_if_a_class_has_no_label():
    assert forecaster_and_signals(*clusters(2), [1, 2, 3])[1] == {}
