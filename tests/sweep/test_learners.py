import json

import pytest

from cotrain import InputError
from cotrain_core.algorithms import ALGORITHMS, Algorithm
from cotrain_core.learners.base import Learner
from cotrain_core.methods.components import resolve
from making import sweep, tiny_spec

LOGISTIC = "sklearn.linear_model:LogisticRegression"


def test_scikit_learn_classifiers_run_by_name_with_the_thresholds_that_fit_them(tmp_path):
    learners = [{"name": LOGISTIC, "C": 10}, "sklearn.naive_bayes:GaussianNB", "sklearn.svm:SVC"]
    spec = tiny_spec(baselines=False, seed=0, learner=[*learners, "linear-svm"])
    runs = sweep(spec, tmp_path).runs.set_index("learner")
    assert runs.learner_params[LOGISTIC] == '{"C":10}'
    assert runs.doc_length.isna().all()
    assert set(runs.index[runs.alpha1.isna()]) == {"sklearn.svm:SVC", "linear-svm"}
    assert (runs.margin_alpha1.isna() != runs.alpha1.isna()).all()


def test_vct_1_takes_any_second_learner(tmp_path):
    second = {"name": "bernoulli-nb", "smoothing": 2}
    algorithms = [
        "vct-1",
        {"name": "vct-1", "second": "linear-svm"},
        {"name": "vct-1", "second": second},
    ]
    runs = sweep(tiny_spec(seed=0, algorithm=algorithms), tmp_path).runs
    assert set(runs.algorithm) == {"vct-1", "supervised", "all-labels", "self-training"}
    stored = [json.loads(p)["second"] for p in runs.query("algorithm == 'vct-1'").algorithm_params]
    assert sorted(stored, key=lambda learner: learner["name"]) == [
        second,
        {"name": "linear-svm", "C": 1},
    ]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": LOGISTIC, "c": 1}, "unexpected keyword argument 'c'"),
        ({"name": LOGISTIC, "C": -1}, "'C' parameter"),
        ("sklearn.linear_model:Ridge", "predict_proba or decision_function"),
    ],
)
def test_a_bad_classifier_is_refused_at_planning(entry, message):
    with pytest.raises(InputError, match=message):
        resolve(Learner, entry)


def test_a_default_learner_keeps_its_parameters(tmp_path):
    (tmp_path / "defaults.py").write_text(
        "from dataclasses import dataclass\n"
        "from cotrain import Learner\n"
        "from cotrain_core.algorithms.vct import TwoLearners\n"
        "from cotrain_core.learners.svm import LinearSvm\n"
        "class Own(LinearSvm): pass\n"
        "@dataclass(frozen=True)\n"
        "class Pair(TwoLearners): second: Learner = Own(C=3.0)\n"
    )
    named = resolve(Algorithm, "defaults:Pair", str(tmp_path))
    source = {"source_digest": named.source_digests["defaults:Own"]}
    second = {"name": "defaults:Own", "C": 3, "version": 2}
    assert json.loads(named.params) == {"second": second | source} | source
    assert named.component.second.C == 3
    for name, cls in ALGORITHMS.items():
        assert resolve(Algorithm, name).component == cls()
