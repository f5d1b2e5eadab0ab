"""`measures = ["view-quality"]` in a sweep: which fits have it, its controls, and what it may see."""

from dataclasses import replace

import numpy as np
import pytest

from cotrain_core.quality.members import Members
from cotrain_sweep.execution.fitter import Fitter, run_fits
from cotrain_sweep.plan.partitions import draw_partition
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import read_spec
from making import assert_same_rows, snapshot, sweep, tickets_with_votes, tiny_spec

QUALITY = {"measures": ["view-quality"]}
TRUE = {"true-dependence", "true-weaker-skill", "true-stronger-skill"}
ESTIMATED = {
    "canonical-correlation", "canonical-dependence", "canonical-gap", "held-out-skill",
    "held-out-skill-stronger", "view-agreement", "teachability", "taught-skill", "taught-lead",
}  # fmt: skip


def values_by(results, *columns):
    rows = results.measures.merge(results.runs, on="fit_id")
    return rows.pivot_table(index=list(columns), columns="measure", values="value")


def test_each_requested_fit_with_a_split_stores_what_is_computed_once(tmp_path, monkeypatch):
    tasks, trained_on = [], Members.trained_on
    monkeypatch.setattr(Members, "trained_on", lambda task: tasks.append(task) or trained_on(task))
    spec = tiny_spec(seed=0, m=[1, 2], algorithm=["co-training", "self-training"]) | QUALITY
    plan = make_plan(read_spec(spec))
    fits = list(plan.missing({}))
    fitter = Fitter.for_partition(*plan.corpora.values(), fits[0].partition)
    run_fits([(fitter, fit) for fit in fits])
    assert len(tasks) == 1
    # A measure of scores would make the kernel hand back every iteration.
    assert not any(fitter.job(fit).wanted.measures for fit in fits)

    results = sweep(spec, tmp_path)
    stored = results.measures
    assert set(stored.fit_id) == set(results.runs.query("algorithm == 'co-training'").fit_id)
    assert set(stored.iteration) == {0} and len(stored) == 2 * len(TRUE | ESTIMATED)
    assert set(stored.query("needs_labels and measured_on == 'test'").measure) == TRUE
    assert set(stored.query("not needs_labels").measure) == ESTIMATED


def test_hidden_labels_change_only_the_true_measures():
    plan = make_plan(read_spec(tiny_spec(baselines=False, seed=0, validation=20) | QUALITY))
    (fit,), (corpus,) = plan.missing({}), plan.corpora.values()
    rows = draw_partition(corpus, fit.partition.sizes, 0)
    labels, hidden = corpus.labels.copy(), np.concatenate(rows[1:])
    labels[hidden] = np.random.default_rng(0).permutation(labels[hidden])
    honest, shuffled = (
        run_fits([(Fitter(version, rows, 0), fit)])[0].quality
        for version in (corpus, replace(corpus, labels=labels))
    )
    assert set(honest.estimated) == ESTIMATED and honest.estimated == shuffled.estimated
    assert all(honest.true[name] != shuffled.true[name] for name in TRUE)


@pytest.mark.slow
def test_it_can_be_added_to_a_sweep_and_is_stored_once(tmp_path):
    grown, direct = tmp_path / "grown", tmp_path / "direct"
    for spec in (tiny_spec(k=2), tiny_spec(k=2) | QUALITY, tiny_spec(k=[2, 4]) | QUALITY):
        sweep(spec, grown)
    sweep(spec, direct)
    assert_same_rows(grown, direct)
    before = snapshot(grown / "measures")
    assert len(sweep(spec, grown).measures) == 2 * len(TRUE | ESTIMATED)
    assert snapshot(grown / "measures") == before


@pytest.mark.slow
def test_the_controls_come_out_at_zero_and_one(tmp_path):
    grid = {"labelled": 40, "unlabelled": 800, "k": 1, "split": ["natural", "noise", "duplicate"]}
    spec = tiny_spec({"source": "synthetic"}, baselines=False, **grid) | QUALITY
    values = values_by(sweep(spec, tmp_path), "split")
    natural, noise, duplicate = (values.loc[split] for split in grid["split"])
    for name in ("canonical-correlation", "view-agreement", "true-dependence"):
        assert noise[name] == pytest.approx(0, abs=0.1) and duplicate[name] == pytest.approx(1)
    assert noise[["teachability", "true-weaker-skill"]].abs().max() < 0.1
    assert duplicate[["canonical-gap", "taught-lead"]].abs().max() < 1e-6
    assert natural[["canonical-dependence", "true-dependence"]].abs().max() < 0.1
    assert natural[["canonical-gap", "held-out-skill", "taught-skill"]].min() > 0.3


@pytest.mark.slow
def test_a_voter_is_compared_with_the_text_from_no_label_up(tmp_path):
    dataset = tickets_with_votes(tmp_path, 300)
    spec = tiny_spec(dataset, seed=0, labelled=[0, 20], unlabelled=180, test=100) | QUALITY
    values = values_by(sweep(spec, tmp_path / "out"), "labelled")
    assert (values["canonical-correlation"] > 0.4).all()
    assert values["held-out-skill"].notna().tolist() == [False, True]
    assert values["true-weaker-skill"][0] == pytest.approx(0)
    assert values["true-weaker-skill"][20] > 0.5
