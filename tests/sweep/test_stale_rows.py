"""When what a name stands for changes, its old rows are neither reused nor pooled with the new."""

import sys

import numpy as np
import pytest
from scipy import sparse

import cotrain
from cotrain_analysis import Sweep
from making import TINY_TOML, python, sweep, tiny_spec, word_counts

HEAD = """
from dataclasses import dataclass
from functools import partial
from sklearn.preprocessing import FunctionTransformer
import cotrain
from cotrain_core.algorithms.co_training import CoTraining
from cotrain_core.learners.naive_bayes import Multinomial
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
"""


@pytest.fixture
def added(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(module, spec):
        (tmp_path / "edited.py").write_text(HEAD + module)
        sys.modules.pop("edited", None)
        sys.path_importer_cache.pop(str(tmp_path), None)
        return cotrain.run_sweep(spec, "out", serial=True, progress=False).added

    return run


@pytest.mark.parametrize(
    "module",
    [
        "classifier = LogisticRegression(C={})",
        "classifier = make_pipeline(LogisticRegression(C={}))",
        "def classifier(a={}):\n "
        "return make_pipeline(FunctionTransformer(partial(lambda X: X * a)), LogisticRegression())",
        "def classifier(): return LogisticRegression(C={})",
        "class classifier(LogisticRegression):\n def __init__(self, C={}): super().__init__(C=C)",
        "@dataclass(frozen=True)\nclass classifier(Multinomial): smoothing: float = {}",
    ],
)
def test_an_edited_parameter_or_default_makes_new_runs(added, module):
    spec = tiny_spec(learner="edited:classifier", algorithm="supervised")
    assert [added(module.format(value), spec) for value in (0.5, 0.5, 20.0)] == [2, 0, 2]
    assert cotrain.load_results("out").runs.learner_params.nunique() == 2


def test_dense_rows_make_new_runs_only_for_a_scikit_learn_learner_that_takes_both(added):
    views, y = word_counts(0, 100)
    learners = [
        "sklearn.linear_model:SGDClassifier",
        "sklearn.naive_bayes:GaussianNB",
        "linear-svm",
    ]
    counts = [
        added(
            "",
            tiny_spec(
                {"source": (list(map(form, views)), y)}, algorithm="supervised", learner=learners
            ),
        )
        for form in (sparse.csr_array, np.asarray)
    ]
    assert counts == [6, 2] and len(Sweep("out").runs) == 6


def test_analyses_take_only_the_highest_version_of_a_component(added):
    for version, seeds in ((9, [0, 1, 2]), (10, [0, 1])):
        added(
            f"class Own(CoTraining): version = {version}",
            tiny_spec(algorithm="edited:Own", seed=seeds),
        )
    opened = Sweep("out")
    assert opened.fits.method_version.tolist() == ["10.1.1"] * 2 and "3 runs are left" in str(
        opened.notes[0]
    )
    assert (cotrain.load_results("out").runs.algorithm == "edited:Own").sum() == 5


def test_the_same_for_a_learner_of_one_view_or_a_second_one(added):
    grid = tiny_spec()["grid"]
    inner = [
        {"learner": {"by_view": {"first": "edited:Own"}}},
        {"algorithm": {"name": "vct-1", "second": "edited:Own"}},
    ]
    for version in (1, 2):
        added(
            f"class Own(Multinomial): version = {version}",
            tiny_spec() | {"grid": [grid | axis for axis in inner]},
        )
    fits = Sweep("out").fits
    assert (
        len(fits) == 4
        and (fits.learner_params + fits.algorithm_params).str.contains('"version":2').all()
    )


MODULE = """
import numpy as np
from {helper} import SIGN
class Own(Multinomial):
    def prepare(self, X): return X * (2 + SIGN * {0})
class Pair(CoTraining): pass
class Sureness(cotrain.Measure):
    def value(self, rows): return SIGN * {0}
"""


@pytest.mark.parametrize("edited", ["module", "helper"])
def test_edited_code_is_neither_reused_nor_mixed_in_and_undoing_brings_it_back(
    tmp_path, monkeypatch, edited
):
    """All in one process, as in a notebook, and within the second by which Python trusts its bytecode."""
    monkeypatch.chdir(tmp_path)
    name, helper = f"mine_{edited}", f"helper_{edited}"

    def run(value, seeds):
        (tmp_path / f"{helper}.py").write_text(f"SIGN = {value if edited == 'helper' else 1}")
        (tmp_path / f"{name}.py").write_text(
            HEAD + MODULE.format(value if edited == "module" else 1, helper=helper)
        )
        grids = [
            tiny_spec(seed=seeds, **axis)["grid"]
            for axis in ({"learner": f"{name}:Own"}, {"algorithm": f"{name}:Pair"}, {})
        ]
        spec = tiny_spec(baselines=False) | {"grid": grids, "measures": [f"{name}:Sureness"]}
        added = cotrain.run_sweep(spec, "out", serial=True, progress=False).added
        fits = Sweep("out").fits
        return added, len(fits), set(fits[f"{name}:Sureness_whole"])

    assert run(1, [0]) == (3, 3, {1})
    assert run(1, [0]) == (0, 3, {1})
    assert run(5, [0]) == (2, 3, {5})
    assert run(1, [0]) == (0, 3, {1})
    assert run(5, [0, 1]) == (3, 6, {5})


def test_a_librarys_learner_keeps_its_id(added):
    added("", tiny_spec(learner="sklearn.naive_bayes:ComplementNB", algorithm="supervised"))
    assert set(cotrain.load_results("out").runs.learner_params) == {"{}"}


def test_two_projects_in_one_process_each_run_their_own_code(tmp_path):
    for name, smoothing in (("a", 1.0), ("b", 50.0)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "twin_values.py").write_text(f"SMOOTHING = {smoothing}")
        (tmp_path / name / "twin.py").write_text(
            HEAD + "import importlib\n@dataclass(frozen=True)\nclass Own(Multinomial):\n"
            "    smoothing: float = importlib.import_module('twin_values').SMOOTHING"
        )
        (tmp_path / name / "s.toml").write_text(
            TINY_TOML + '[grid]\nlearner = "twin:Own"\nseed = 0\nk = 1'
        )
        runs = sweep(tmp_path / name / "s.toml", tmp_path / name / "out").runs
        assert runs.learner_params.str.contains(f'"smoothing":{smoothing}').all()
    pooled = Sweep([tmp_path / "b/out", tmp_path / "a/out"])
    assert pooled.runs.learner_params.unique().tolist() == [runs.learner_params[0]]


def test_in_a_notebook_what_a_component_uses_counts_and_nothing_else():
    script = (
        HEAD
        + """
from cotrain_core.methods.components import resolve
SCALE = 1
class Own(Multinomial):
    def prepare(self, X): return SCALE * X
def identity(): return resolve(cotrain.Learner, "__main__:Own").identity
first = identity()
def unrelated(): return first
second = identity()
SCALE = 2
print(first == second != identity())
"""
    )
    done = python("-c", script)
    assert done.stdout == "True\n", done.stderr
