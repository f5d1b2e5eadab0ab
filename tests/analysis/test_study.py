"""The study uses cotrain as any user could, and keeps to its recorded design."""

import ast
import re
import tomllib
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

import cotrain
import cotrain_analysis
from cotrain_core.methods.defaults import SHARE_TAKEN
from cotrain_labelling.candidates import ROUNDS
from cotrain_sweep.spec import read_spec
from cotrain_sweep.starter_spec import write_starter_spec

ROOT = Path(__file__).parents[2]
STUDY = ROOT / "analysis/study"
DOCS = {"cotrain": "reference.md", "cotrain_analysis": "analysis.md"}


def used_names(source):
    """Yield the module and the name of everything that a script takes from our packages."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("cotrain"):
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            # Under another name, or as a submodule, its uses could not be followed.
            for alias in node.names:
                if alias.name.startswith("cotrain") and (alias.asname or alias.name not in DOCS):
                    yield alias.name, "*"
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in DOCS:
            yield node.value.id, node.attr


def is_public(module, name):
    if module not in DOCS or name not in import_module(module).__all__:
        return False
    return re.search(rf"`{name}\b", (ROOT / "docs" / DOCS[module]).read_text()) is not None


@pytest.mark.parametrize("script", sorted(STUDY.glob("*.py")), ids=lambda path: path.name)
def test_the_study_uses_only_documented_top_level_names(script):
    assert [use for use in used_names(script.read_text()) if not is_public(*use)] == []


@pytest.mark.parametrize(
    "source",
    [
        "from cotrain_core import streams",
        "from cotrain_analysis.intervals import means_by",
        "from cotrain_analysis import intervals",
        "import cotrain.api",
        "import cotrain; cotrain.api.budget_seconds(1)",
    ],
)
def test_an_inner_name_would_be_noticed(source):
    assert not all(is_public(*use) for use in used_names(source))


def test_every_public_name_of_the_analysis_is_documented():
    assert all(is_public("cotrain_analysis", name) for name in cotrain_analysis.__all__)


def read_specs(group):
    return {path.stem: tomllib.loads(path.read_text()) for path in (STUDY / group).glob("*.toml")}


@pytest.mark.parametrize("path", sorted(STUDY.glob("*/*.toml")), ids=lambda path: path.stem)
def test_each_spec_is_valid_and_has_the_whole_grid(path):
    grid = read_spec(path).grids[0]
    assert len(set(grid["m"])) == len(set(grid["k"])) == 4
    assert set(grid["quota"]) == {"equal", "proportional"}
    for scale in ("alpha", "margin_alpha", "quantile_alpha", "calibrated_alpha"):
        assert len(set(grid[scale])) == 12


def test_the_confirming_sources_are_other_ones_under_the_same_grids():
    exploring, confirming = read_specs("explore"), read_specs("confirm")
    origins = [
        {block["origin"] for spec in specs.values() for block in spec["dataset"]}
        for specs in (exploring, confirming)
    ]
    assert [len(names) for names in origins] == [51, 17]
    assert set.isdisjoint(*origins)
    for name in exploring.keys() - {"intents"}:
        confirming_grids = confirming[name.split("-")[0]]["grid"]
        assert all(grid in confirming_grids for grid in exploring[name]["grid"])


def test_the_forecast_is_fitted_at_the_advisors_settings_and_on_seeds_of_its_own(monkeypatch):
    monkeypatch.syspath_prepend(STUDY)
    first_seed = import_module("cases").FIRST_SEED_OF_FORECAST
    for grid in read_specs("confirm")["natural"]["grid"]:
        if grid.get("forecast"):
            assert (grid["k"], grid["m"]) == (ROUNDS, {"share": SHARE_TAKEN})
            assert grid["seed"]["start"] == first_seed
        else:
            assert grid["seed"] == {"stop": first_seed}


@pytest.mark.parametrize(("imbalance", "quota"), [(1, "equal"), (3, "proportional")])
def test_init_writes_the_setting_that_gained_most_on_the_exploring_sources(imbalance, quota):
    gains = pd.read_csv(STUDY / "tables/leads_by_setting.csv").query(
        "sources == 'exploring' and kind == 'as they come' and measure == 'gain'"
    )
    best = gains.loc[gains.estimate.idxmax()]
    keys = {"source": "synthetic", "rows": 400, "imbalance": imbalance}
    grid = tomllib.loads(write_starter_spec(keys, cotrain.load_corpus(keys)))["grid"]
    assert (grid["m"], grid["k"], grid["quota"]) == (best.m, best.k, quota)


def test_init_keeps_a_round_within_half_of_u():
    keys = {"source": "synthetic", "rows": 600, "n_classes": 20}
    grid = tomllib.loads(write_starter_spec(keys, cotrain.load_corpus(keys)))["grid"]
    assert (grid["unlabelled"], grid["m"]) == (270, 3)  # 2 classifiers x 20 classes x 3 = 120


def test_the_draw_gives_the_benchmarks_recorded_sources(corpora, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    draw, public_corpora = import_module("draw_sources"), import_module("public_corpora")
    assert draw.divide(draw.read_kinds(corpora)) == public_corpora.SOURCES
    for group, origins in public_corpora.SOURCES.items():
        assert {block["origin"] for block in public_corpora.dataset_blocks(group)} == set(origins)
