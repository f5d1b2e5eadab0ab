import pandas as pd
import pytest
from scipy import stats

from cotrain_analysis import Sweep
from cotrain_analysis.intervals import means_by
from making import TINY, sweep, tiny_spec, word_counts


def test_each_run_is_paired_with_supervised_on_its_own_partition_and_learner(tmp_path):
    spec = tiny_spec(
        {"source": "digits"},
        labelled=[10, 20],
        doc_length=["raw", 3],
        alpha=[[0.8, 0.6], [0.9, 0.9]],
    )
    runs = sweep(spec, tmp_path).runs
    gains = Sweep(tmp_path).paired.query("algorithm == 'co-training'")
    assert len(gains) == 8
    for run in gains.itertuples():
        same = (runs.seed == run.seed) & (runs.labelled == run.labelled)
        (start,) = runs[
            same & (runs.doc_length == run.doc_length) & (runs.algorithm == "supervised")
        ].accuracy
        assert run.gain == run.accuracy - start


def test_repeats_of_a_seed_do_not_narrow_an_interval():
    values = [0.1, 0.4, 0.2, 0.5]
    frame = pd.DataFrame({"origin": "a", "seed": list(range(4)) * 10, "gain": values * 10})
    (row,) = means_by(frame, ["origin"], ["gain"]).itertuples()
    assert (row.low, row.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


def last_steps(results):
    return results.iterations.sort_values("iteration").groupby("fit_id").last()


@pytest.mark.parametrize("views", ["all", ["view1", "view3"], ["view3", "view1", "view2"]])
def test_baselines_learn_from_as_many_rows_whatever_the_number_of_views(views, tmp_path):
    data = {"source": word_counts(0, 200, widths=(5, 6, 7, 8))}
    results = sweep(tiny_spec(data, views=views, seed=0, k=3), tmp_path)
    runs = results.runs.dropna(subset="k").set_index("algorithm")
    assert last_steps(results).n_labelled[runs.fit_id].nunique() == 1 and len(runs) == 3
    (fit,) = Sweep(tmp_path).fits.itertuples()
    assert fit.self_training == runs.accuracy["self-training"]
    assert fit.no_exchange == runs.accuracy["no-exchange"]


def test_co_testing_is_compared_at_the_budget_that_it_spent_and_with_nothing_that_self_labels(
    tmp_path,
):
    spec = tiny_spec(TINY | {"signal": 0.6}, algorithm=["co-testing", "co-training"], k=50)
    results = sweep(spec, tmp_path)
    at_random = results.iterations.merge(
        results.runs.query("algorithm == 'random-labelling'")[["fit_id", "seed"]]
    ).set_index(["seed", "n_labelled"])
    fits = Sweep(tmp_path).fits.query("algorithm == 'co-testing'")
    spent = last_steps(results).n_labelled[fits.fit_id]
    assert spent.max() < 6 + 50
    expected = at_random.accuracy[list(zip(fits.seed, spent, strict=True))]
    assert fits.random_labelling.tolist() == expected.tolist()
    assert fits[["exchange", "self_labelling", "over_self_training"]].isna().all(axis=None)
