"""The folds of L, and the held-out scores that are collected from them."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cotrain_core.features.cross_validation import cross_validate, held_out_rows, stratified_folds

LABELS = np.arange(20) % 2


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 12)), min_size=2, max_size=40),
    st.integers(2, 10),
    st.integers(1, 2),
)
def test_no_fold_trains_on_a_copy_of_its_rows_or_without_a_class(rows, n_folds, step):
    labels, groups = np.array(rows).T
    among = np.arange(0, len(rows), step)
    folds = stratified_folds(labels, 0, n_folds, groups, among=among)
    tested = [rows[row] for row in held_out_rows(folds)]
    assert len(tested) == len(set(tested))
    assert set(held_out_rows(folds)) <= set(among)
    for fold in folds:
        assert set(groups[fold.training]) == set(groups) - set(groups[fold.held_out])
        assert set(labels[fold.training]) >= set(labels[among])


def test_scores_stay_with_their_rows_and_stop_at_enough():
    folds = stratified_folds(LABELS, 0)
    for enough_rows, n_rows in ((np.inf, 20), (5, 8)):
        rows, scores = cross_validate(
            folds, lambda fold: np.eye(2)[LABELS[fold.held_out]], 2, enough_rows=enough_rows
        )
        assert len(set(rows)) == n_rows
        assert (scores.argmax(axis=1) == LABELS[rows]).all()


def test_one_label_of_each_class_gives_no_folds_and_no_scores():
    folds = stratified_folds(np.arange(3), 0)
    assert cross_validate(folds, None, 3, model_shape=(2,)).scores.shape == (2, 0, 3)
