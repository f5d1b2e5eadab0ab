"""Specs and estimators as Python's users write them."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import StackingClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.pipeline import make_pipeline

import cotrain
from making import TINY, cli, sweep, tiny_spec, word_counts

(X, _), TRUTH = word_counts(0, n_rows=90, rate=2)
Y = np.where(np.arange(90) < 30, TRUTH, -1)
TEXTS = [" ".join(f"word{c:02}" for c, n in enumerate(row) for _ in range(int(n))) for row in X]


def test_numpy_in_a_grid_gives_the_runs_of_plain_values(tmp_path):
    plain = tiny_spec(seed=[0, 1], labelled=[0.05, 0.1], alpha=[[0.8, 0.6]], k=2)
    theirs = tiny_spec(
        TINY | {"rows": np.int64(200)},
        seed=np.arange(2),
        labelled=list(np.linspace(0.05, 0.1, 2)),
        alpha=np.array([[0.8, 0.6]]),
        k=np.int32(2),
    )
    planned = len(sweep(plain, tmp_path).runs)
    assert cotrain.run_sweep(theirs, tmp_path, serial=True, progress=False).reused == planned


def test_class_weight_by_name(tmp_path):
    def accuracy_without(name):
        learner = {"name": "sklearn.linear_model:LogisticRegression", "class_weight": {name: 1e-6}}
        data = {"source": (X, np.where(np.arange(90) % 3, "Common", "Rare"))}
        spec = tiny_spec(data, False, seed=0, unlabelled=0, algorithm="supervised", learner=learner)
        return sweep(spec, tmp_path / name).runs.accuracy.item()

    assert (accuracy_without("rare"), accuracy_without("Common")) == pytest.approx(
        (2 / 3, 1 / 3), abs=0.02
    )
    with pytest.raises(cotrain.InputError, match=r'no class "rear"\. Did you mean "Rare"'):
        accuracy_without("rear")


class FromZero(MultinomialNB):
    def fit(self, X, y):
        if set(y) != {0, 1}:
            raise ValueError("Invalid classes")
        return super().fit(X, y)


def predicted(estimator, rows=X, y=Y):
    return (
        cotrain.CoTrainingClassifier(estimator, k=3, random_state=0)
        .fit(rows, y)
        .predict(rows)
        .tolist()
    )


def test_a_learner_that_wants_labels_from_zero():
    names = np.array(["no", "yes", -1], dtype=object)
    assert predicted(FromZero(), y=names[Y]) == names[predicted(FromZero())].tolist()


def test_a_default_stack():
    members = [("a", MultinomialNB()), ("b", BernoulliNB())]
    assert predicted(StackingClassifier(members, cv=2)) == predicted(
        StackingClassifier(members, LogisticRegression(), cv=2)
    )


@pytest.mark.parametrize("rest", [[MultinomialNB()], [TfidfTransformer(), LogisticRegression()]])
def test_a_vectoriser_inside_does_what_it_does_outside(rest):
    outside = predicted(
        make_pipeline(*rest) if rest[1:] else rest[0], CountVectorizer().fit_transform(TEXTS)
    )
    for texts in (TEXTS, pd.Series(TEXTS), np.array(TEXTS)):
        assert predicted(make_pipeline(CountVectorizer(), *rest), texts) == outside


@pytest.mark.parametrize(
    "y", [Y, np.array(["no", "yes", "-1"])[Y], np.array(["no", "yes", -1], dtype=object)[Y]]
)
def test_folds_score_labelled_rows_only_and_always_train_on_the_others(y):
    model, folds = cotrain.SelfTrainingClassifier(k=2), cotrain.LabelledKFold(3)
    splits = list(folds.split(X, y))
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(30))
    assert all(sorted([*train, *test]) == list(range(90)) for train, test in splits)
    by_hand = [
        f1_score(Y[test], model.fit(X[train], Y[train]).predict(X[test]), average="macro")
        for train, test in splits
    ]
    assert cross_val_score(model, X, y, cv=folds, scoring="f1_macro").tolist() == by_hand
    assert (
        GridSearchCV(model, {"m": [1, 2]}, cv=folds, scoring="roc_auc", error_score="raise")
        .fit(X, y)
        .best_score_
        > 0.5
    )


@pytest.mark.slow
def test_escape_codes_reach_neither_the_terminal_nor_a_figure(tmp_path):
    names = np.array(["\x1b]0;title\x07a", "b\x1b[2J"])
    sweep(
        tiny_spec(
            {"source": ({"l\x1beft": X, "right": X}, names[TRUTH]), "name": "da\x1b[1mt\x02a"},
            unlabelled=30,
        ),
        tmp_path,
    )
    assert "\x1b" not in cli("report", tmp_path).output
    assert [ElementTree.parse(path) for path in tmp_path.glob("figures/*.svg")]
