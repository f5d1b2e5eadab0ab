"""The study's scripts use cotrain as any user could, and keep to their recorded design."""

import ast
import re
import tomllib
from importlib import import_module
from pathlib import Path

import pytest

import cotrain_analysis
from cotrain_labelling.candidates import ROUNDS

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


def test_the_study_runs_as_many_rounds_as_the_advisor(monkeypatch):
    monkeypatch.syspath_prepend(STUDY)
    assert import_module("design").ROUNDS == ROUNDS


def test_the_draw_gives_the_recorded_sources(corpora, monkeypatch):
    monkeypatch.syspath_prepend(STUDY)
    draw = import_module("draw_sources")
    recorded = tomllib.loads((STUDY / "sources.toml").read_text())
    assert draw.divide(draw.read_kinds(corpora)) == recorded
