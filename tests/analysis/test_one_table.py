"""The summary, the functions and the exports agree with each other, and with plain Parquet."""

import io
import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cotrain_analysis as analysis
from cotrain.cli.gains import print_gains
from cotrain_analysis.intervals import mean_interval, means_by
from cotrain_analysis.report.content import content_of
from cotrain_analysis.report.headlines import method_headlines
from cotrain_analysis.report.paper import paper_files
from making import TINY, sweep, tiny_spec

AXES = ["dataset", "labelled", "unlabelled", "split", "pool", "quota"]


def some_of(*values):
    return st.lists(st.sampled_from(values), min_size=1, max_size=2, unique=True)


@st.composite
def specs(draw):
    datasets = [TINY | {"name": "a"}, TINY | {"name": "b", "signal": 0.2, "imbalance": 2}]
    grid = {"m": draw(some_of(1, 2, 3)), "k": draw(some_of(1, 2, 4)), "test": 60}
    grid |= draw(st.sampled_from([{}, {"validation": 30}]))
    other_axes = [
        {"labelled": [6, 12]},
        {"unlabelled": [30, 60]},
        {"split": ["natural", "random"]},
        {"pool": ["all", 20]},
        {"quota": ["equal", "proportional"]},
        {"alpha": [[0.8, 0.6], [0.9, 0.9]]},
        {"algorithm": ["co-training", "self-training"]},
    ]
    grid |= draw(st.sampled_from(other_axes))
    return tiny_spec(datasets[: draw(st.integers(1, 2))], seed=range(3), **grid)


def plain_gains(folder):
    """Return the mean gain of each setting of co-training, from the Parquet files alone."""
    runs = pd.read_parquet(folder / "runs").drop_duplicates(["fit_id", "k"])
    supervised = runs[runs.algorithm == "supervised"].set_index("partition_id").accuracy
    runs = runs[runs.algorithm == "co-training"].fillna({"pool": 0})
    runs = runs.assign(gain=runs.accuracy - runs.partition_id.map(supervised))
    if runs.validation.isna().all():
        return sorted(runs.groupby([*AXES, "m", "k"]).gain.mean())
    chosen = [
        min(group.itertuples(), key=lambda run: (-run.validation_accuracy, run.m, run.k))
        for _, group in runs.groupby([*AXES, "seed"])
    ]
    return sorted(pd.DataFrame(chosen).groupby(AXES).gain.mean())


def check_that_all_agree(spec, folder, capsys):
    sweep(spec, folder)
    expected, opened = plain_gains(folder), analysis.Sweep(folder)
    assert not opened.results.duplicated(["size", "dataset", "name", "seed"]).any()
    content = content_of(opened)
    files = paper_files(content)

    def exported(name):
        return pd.read_csv(io.BytesIO(files[f"tables/{name}.csv"]))

    def of_co_training(table):
        return table[table.method.str.startswith("co-training")]

    tables = [
        analysis.methods_by_dataset(opened).rename(columns={"gain": "estimate"}),
        analysis.gains(opened),
        analysis.against_baselines(opened).query("role == 'supervised'"),
        analysis.verdicts(opened, by="dataset").rename(columns={"gain": "estimate"}),
        exported("results").rename(columns={"gain": "estimate"}),
        exported("gains"),
        exported("by_dataset").query("measure == 'gain'"),
    ]
    first, *others = (
        of_co_training(table).sort_values(["dataset", "size", "name"])[["estimate", "low", "high"]]
        for table in tables
    )
    assert sorted(first.estimate) == pytest.approx(expected)
    for other in others:
        np.testing.assert_allclose(other, first, rtol=1e-5, atol=1e-9)

    overall = of_co_training(exported("overall")).query("measure == 'gain'").estimate
    assert sorted(overall) == pytest.approx(sorted(of_co_training(exported("verdicts")).gain))
    lines = " ".join(line["rest"] for line in method_headlines(content))
    assert any(f"{100 * (overall.max() + nudge):+z.1f} points" in lines for nudge in (-1e-6, 1e-6))

    capsys.readouterr()
    print_gains(str(folder))
    printed = [line for line in capsys.readouterr().out.splitlines() if " co-training " in line]
    spellings = {f"{100 * (gain + nudge):+z.1f}" for gain in expected for nudge in (-1e-9, 1e-9)}
    assert printed and all(spellings & set(line.split()) for line in printed)


@pytest.mark.parametrize("validation", [{}, {"validation": 30}])
def test_all_agree_on_a_grid_of_m_and_k(validation, tmp_path, capsys):
    check_that_all_agree(
        tiny_spec(m=[1, 3], k=[1, 4], seed=range(3), **validation), tmp_path, capsys
    )


@pytest.mark.slow
def test_all_agree_on_generated_sweeps(tmp_path, capsys):
    folders = (tmp_path / str(number) for number in itertools.count())

    @settings(max_examples=8)
    @given(specs())
    def check(spec):
        check_that_all_agree(spec, next(folders), capsys)

    check()


@settings(max_examples=30)
@given(seed=st.integers(0, 99), n_corpora=st.integers(1, 7), n_seeds=st.sampled_from([1, 2, 5, 60]))
def test_the_means_of_all_groups_at_once_are_those_of_each_alone(seed, n_corpora, n_seeds):
    random = np.random.default_rng(seed)
    sizes = {"origin": n_corpora, "seed": n_seeds, "group": 3}
    rows = pd.DataFrame({name: random.integers(size, size=200) for name, size in sizes.items()})
    rows["gain"] = np.where(random.random(200) < 0.3, np.nan, random.normal(size=200))
    for row in means_by(rows, ["group"], ["gain"]).itertuples():
        group = rows[rows.group == row.group]
        alone = mean_interval(group, group.gain)
        assert (row.estimate, row.low, row.high) == pytest.approx(alone[:3], nan_ok=True)
        assert row.over == alone.over
