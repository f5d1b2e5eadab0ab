"""A sweep with votes: its baselines in the store, the analysis, the report and a replay."""

import json

import numpy as np
import pytest

import cotrain
import cotrain_analysis as analysis
from cotrain_core.algorithms import ALGORITHMS
from making import cli, sweep, tickets_with_votes

VOTE_ROLES = {"votes-alone", "trained-on-votes"}


def voting_spec(folder, **grid):
    dataset = tickets_with_votes(folder, 160)
    axes = {"seed": 0, "labelled": [0, 6], "unlabelled": 80, "test": 60, "k": 2} | grid
    return {"dataset": dataset, "grid": axes}


def baselines_of(results, algorithm, labelled):
    """Return the rows of the baselines of an algorithm's one run, by their roles."""
    runs = results.runs.set_index("run_id")
    (run_id,) = runs.index[(runs.algorithm == algorithm) & (runs.labelled == labelled)]
    pairs = results.baselines[results.baselines.run_id == run_id]
    return run_id, runs.loc[pairs.baseline_run_id].set_axis(pairs.role)


@pytest.mark.slow
def test_a_run_with_votes_has_their_baselines_and_its_replay_tells_them(tmp_path):
    results = sweep(voting_spec(tmp_path, labelled=0, quota="proportional"), tmp_path / "out")
    run_id, baselines = baselines_of(results, "co-training", 0)
    assert set(baselines.index) == VOTE_ROLES | {
        "supervised", "supervised:llm", "all-labels", "self-training:llm", "no-exchange",
    }  # fmt: skip
    assert baselines.accuracy["supervised"] == baselines.accuracy["votes-alone"] > 0.7
    replayed = cotrain.replay(tmp_path / "out", run_id)
    assert replayed.vote_baselines == baselines.accuracy[list(VOTE_ROLES)].to_dict()
    assert f"votes-alone {baselines.accuracy['votes-alone']:.1%}" in replayed.summary
    assert set(replayed.picks.teacher[replayed.picks.iteration == 1]) == {"llm"}


@pytest.mark.slow
def test_all_algorithms_are_analysed_and_reported_from_no_label_up(tmp_path):
    out = tmp_path / "out"
    spec = voting_spec(
        tmp_path, algorithm=list(ALGORITHMS), validation=8, calibrated_alpha=[0.8, 0.6]
    )
    results = sweep(spec | {"forecast": True}, out)
    opened = analysis.Sweep(out)
    assert not opened.notes
    assert not cotrain.run_sweep(spec | {"forecast": True}, out, serial=True, progress=False).failed
    assert len(cotrain.load_results(out).runs) == len(results.runs)

    leads = analysis.against_baselines(opened).query("name == 'co-training, natural'")
    assert all(set(roles) >= VOTE_ROLES for _, roles in leads.groupby("size").role)
    main_table = analysis.methods_by_dataset(opened)
    assert set(main_table.labelled[main_table.method.str.startswith("votes-alone")]) == {0, 6}
    assert not analysis.verdicts(opened).algorithm.isin(VOTE_ROLES).any()

    assert cli("report", out).exit_code == 0
    assert "trained-on-votes trains" in (out / "methods.md").read_text()
    assert '"symlog"' in (out / "report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["co-training-afresh", "vote-blend"])
def test_the_exchange_step_is_the_lead_over_the_same_algorithm_without_it(name, tmp_path):
    results = sweep(voting_spec(tmp_path, algorithm=name), tmp_path / "out")
    rows = analysis.Sweep(tmp_path / "out").results.query("algorithm == @name")
    exchanges = np.array([json.loads(params)["exchange"] for params in rows.algorithm_params])
    with_exchange, controls = (rows[mask].set_index("labelled") for mask in (exchanges, ~exchanges))
    assert sorted(controls.index) == [0, 6]
    assert with_exchange.exchange.equals(
        with_exchange.accuracy - controls.accuracy.reindex_like(with_exchange.accuracy)
    )
    assert rows.gain.notna().all()
    assert rows.has_own_learner.equals((rows.labelled > 0) & (name == "vote-blend"))
    verdicts = analysis.verdicts(tmp_path / "out")
    assert len(verdicts) == 2 and not verdicts.lacks_fair_baseline.any()
    assert set(results.baselines.role) >= VOTE_ROLES
