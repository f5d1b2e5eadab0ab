"""Columns, rows and classes that would make `label` claim more than is true."""

import json
import re
import tomllib
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cotrain
from cotrain_core.common.errors import Question
from cotrain_core.common.labels import unify
from cotrain_corpus import diagnostics
from cotrain_corpus.class_names import check_classes
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.inferred_dataset import open_data
from making import cli, read_raw, tickets


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_label(frame, *flags):
    frame.to_csv("in.csv", index=False)
    return cli("label", "in.csv", "--out", "out.csv", "--no-embed", "--json", *flags)


def without_notes(summary):
    """Return a summary without its notes, which tell how the data was read, and so may differ."""
    return {key: summary[key] for key in summary.keys() - {"notes", "warnings", "messages"}}


def labelled(frame, *flags):
    result = run_label(frame, *flags)
    assert result.exit_code == 0, result.stderr
    return without_notes(json.loads(result.stdout)), pd.read_csv("out.csv")


@pytest.mark.parametrize(
    ("filler", "share", "stray"), [(None, 1, 0), ("-", 0.4, 0), (None, 1, 0.1)]
)
def test_notes_that_were_written_while_labelling_change_nothing(filler, share, stray):
    frame, truth = tickets(200, 50, signal=0.2)
    draws = np.random.default_rng(1).random(200)
    notes = "clearly about the " + truth + ", row " + frame.index.astype(str)
    noted = frame.assign(
        remarks=notes.where(draws < np.where(frame.label.notna(), share, stray), filler)
    )
    assert labelled(frame)[0] == labelled(noted, "--out", "other.csv")[0]
    plain, model = (
        cotrain.TextLabeller(embed=False).fit(X.drop(columns="label"), frame.label)
        for X in (frame, noted)
    )
    assert without_notes(model.summary_) == without_notes(plain.summary_)
    assert "remarks" in model.notes_[0]
    assert "flatters" in str(read_raw(noted, views=["text", "remarks"]).notes)


@pytest.mark.parametrize("kind", ["often blank", "other words", "other range"])
def test_a_column_that_only_the_user_can_judge_is_asked_about(kind):
    frame, truth = tickets(240, 40)
    is_known, random = frame.label.notna(), np.random.default_rng(0)
    if kind == "often blank":
        frame["more"] = tickets(240, seed=1)[0].text.where(is_known | (random.random(240) < 0.3))
    elif kind == "other words":
        frame["more"] = (
            ("closed as a " + truth + " matter").where(is_known, "still open in the queue")
            + " "
            + frame.text.str[:4]
        )
    else:
        frame = frame.assign(
            text=random.normal(size=240),
            more=random.random(240) + is_known * (10 + 20 * (truth == "garden")),
        )
        frame = frame.rename(columns={"text": "size"})
    result = run_label(frame)
    assert result.exit_code == 2 and '"more" is not the same on the labelled rows' in result.stderr
    for flags, is_used in zip(
        re.findall("--set '(.*)'", result.stderr), (False, True), strict=True
    ):
        key, value = flags.split("=", 1)
        names = read_raw(frame, **tomllib.loads(f"{key} = {value}")).column_names
        assert ("more" in str(names)) == is_used


def test_a_number_that_varies_only_beside_labels_is_no_feature_but_a_rare_classs_is():
    frame, truth = tickets(400, 20)
    random = np.random.default_rng(0)
    numbers = frame[["label"]].assign(a=random.normal(size=400), b=random.normal(size=400))
    checked = ((truth == "garden") & frame.label.notna()) * 1
    rare = checked | (random.random(400) < 0.05)
    assert read_raw(numbers.assign(checked=checked, rare=rare)).column_names == {
        "all": ["a", "b", "rare"]
    }


@pytest.mark.parametrize("flags", [[], ["--algorithm", "self-training"]])
@pytest.mark.parametrize("copy", [str, str.upper, "RT {}".format])
def test_copies_of_coin_flips_are_not_taken_for_skill(flags, copy):
    frame, _ = tickets(180, 30, signal=0)
    copies = frame[:30].assign(text=frame.text.map(copy))
    summary, _ = labelled(pd.concat([frame, copies, copies]), *flags)
    assert summary["accuracy"]["low"] < 0.55 and summary["accuracy"]["estimate"] < 0.65
    assert summary["accept"]["rows"] < 15


@pytest.mark.slow
def test_the_advisor_and_label_take_copies_among_numbers():
    frame = tickets(130, 30)[0][["label"]].assign(
        **dict(zip("abcd", np.random.default_rng(0).normal(size=(4, 130)), strict=True))
    )
    summary, _ = labelled(pd.concat([frame, frame[:30], frame[:30]]))
    assert summary["labelled"] == 90 and summary["accuracy"]["low"] < 0.55


def test_scikit_learns_cross_validation_keeps_copies_together():
    frame = pd.concat([tickets()[0]] * 3, ignore_index=True)
    folds = list(cotrain.LabelledKFold(3).split(frame.text.tolist(), frame.label))
    assert sum(len(test) for _, test in folds) == 90
    assert all(set(frame.text[train]).isdisjoint(frame.text[test]) for train, test in folds)


def test_rows_without_text_get_no_label_and_change_nothing():
    frame, _ = tickets()
    blank = pd.DataFrame(
        {"id": -1, "text": ["", " ", "-", "n/a", "#REF!"] * 4, "label": ["garden"] + [None] * 19}
    )
    both = pd.concat(
        [blank.assign(id=range(100, 120)), frame.assign(id=range(90))], ignore_index=True
    )
    summary, out = labelled(both, "--ask", 70)
    assert summary == labelled(frame, "--ask", 70, "--out", "other.csv")[0]
    assert out.predicted[:20].equals(out.label[:20]) and out.loc[
        :19, ["confidence", "ask"]
    ].isna().all(axis=None)
    model = cotrain.TextLabeller(embed=False, ask=70).fit(
        both.text.replace("#REF!", ""), both.label
    )
    assert without_notes(model.summary_) == summary
    assert model.transduction_[:3].tolist() == ["garden", None, None]
    assert model.ask_.min() >= 20
    codes = both.label.map({"garden": 0, "kitchen": 1}).fillna(-1).astype(int)
    assert np.bincount(model.fit(both.text, codes).transduction_[:4] + 1).tolist() == [3, 1]


def test_texts_with_no_known_word_are_not_accepted():
    frame, _ = tickets()
    unknown = pd.DataFrame({"text": ["z" + "q" * n for n in range(1, 31)]})
    assert labelled(pd.concat([frame, unknown]))[1].confidence[90:].max() < 0.7


@pytest.mark.parametrize("full", ["category", "label", "sentiment"])
def test_a_full_column_does_not_outrank_a_partly_filled_one_by_its_name(full):
    frame, truth = tickets()
    frame = frame.rename(columns={"label": "my_answer"}).assign(**{full: truth[::-1].to_numpy()})
    result = run_label(frame)
    assert (
        result.exit_code == 2
        and f"--label {full}" in result.stderr
        and "--label my_answer" in result.stderr
    )


def test_a_telling_name_with_blanks_settles_it_for_label_but_not_for_init():
    frame, truth = tickets()
    frame = frame.rename(columns={"label": "topic"}).assign(channel=["web", "mail", "web"] * 30)
    assert labelled(frame)[0]["counts"].keys() == set(truth)
    assert "--label channel" in cli("init", "in.csv", "--no-embed").stderr


@pytest.mark.parametrize(
    ("usual", "odd", "is_doubted"),
    [
        ("kitchen", "kitchn", True),
        ("kitchen", "kitchens", True),
        ("spam", "spma", True),
        ("not spam", "not_spam", True),
        ("café", "cafe", True),
        ("kitchen", "ktchn", True),
        ("kitchen", "kitchen (?)", True),
        ("kitchen", "kitchen/other", True),
        ("spam", "unsure", True),
        ("spam", "?", True),
        ("spam", "spam|other", True),
        ("level1", "level2", False),
        ("class 1", "class 11", False),
        ("1.5", "15", False),
        ("type a", "type b", False),
        ("c", "c++", False),
        ("1", "-1", False),
        ("relevant", "irrelevant", False),
    ],
)
def test_which_classes_are_asked_about(usual, odd, is_doubted):
    labels = [usual] * 12 + ["other"] * 12 + [odd, None]
    check_classes(labels, Dataset(source="x", aliases={odd: odd}))
    if is_doubted:
        with pytest.raises(cotrain.InputError, match="aliases"):
            check_classes(labels, Dataset(source="x"))
    else:
        check_classes(labels, Dataset(source="x"))


def test_the_key_that_a_question_names_settles_it():
    frame, _ = tickets()
    typed = frame.assign(
        label=frame.label.mask(frame.index == frame.label.eq("kitchen").idxmax(), "kitchn")
    )
    result = run_label(typed)
    assert result.exit_code == 2 and """--set 'aliases={ kitchn = "kitchen" }'""" in result.stderr
    summary, out = labelled(typed, "--set", 'aliases={ kitchn = "kitchen" }')
    assert summary == labelled(frame, "--out", "other.csv")[0] and out.label.equals(typed.label)
    with pytest.raises(ValueError, match="mistyped"):
        cotrain.TextLabeller(embed=False).fit(typed.text, typed.label)
    model = cotrain.TextLabeller(False, aliases={"kitchn": "kitchen"}).fit(typed.text, typed.label)
    assert without_notes(model.summary_) == summary
    assert "unlabelled_mark" in run_label(frame.fillna("NA")).stderr  # as R writes blanks


def test_leading_zeros_and_a_spreadsheets_errors_make_no_class():
    cells = ["01", "1", "01", "q02", "Q2", "1.01", "1.1", "10", "0", "#N/A", "#DIV/0!"]
    assert unify(cells) == ["01", "01", "01", "q02", "q02", "1.01", "1.1", "10", "0", None, None]


def test_the_estimator_reads_classes_as_the_command_does():
    frame, _ = tickets()
    scale = [-1, 0, 1] * 10 + [None] * 60
    model = cotrain.TextLabeller(embed=False).fit(frame.text, scale)
    assert model.classes_.tolist() == [-1, 0, 1] and model.summary_["labelled"] == 30
    assert model.score(frame.text, scale) == np.mean(model.predict(frame.text[:30]) == scale[:30])
    names = ["café", unicodedata.normalize("NFD", "café"), "bar"] * 10 + [None] * 60
    assert model.fit(frame.text, names).classes_.tolist() == ["bar", "café"]
    with pytest.raises(ValueError, match="blank"):
        cotrain.SelfTrainingClassifier().fit(np.eye(4), ["a", "b", "", ""])


def n_unlabelled_in(codes, **keys):
    """Return how many rows are unlabelled when `init` opens a file with these labels."""
    tickets(40)[0].assign(label=codes).to_csv("in.csv", index=False)
    return open_data("in.csv", keys, for_a_sweep=True).corpus.n_unlabelled


@pytest.mark.parametrize(
    "codes",
    [
        [0, 1] * 14 + [-1] * 12,
        [0, 1, -1, 2] * 10,
        [0, 1, -1, 2, 3] * 8,
        [-1, 0, -1, 1, -1, 2, -1, -1] * 5,
        [0, 1, -1, 1] * 10,
        [1] * 14 + [0] * 14 + [-1] * 12,
        [0, 1, -1, 2, None] * 8,
    ],
)
def test_minus_one_beside_numbered_classes_is_asked_about(codes):
    with pytest.raises(Question, match="unlabelled_mark=-1") as asked:
        n_unlabelled_in(codes)
    as_a_mark, as_a_class = asked.value.choices.values()
    assert n_unlabelled_in(codes, **as_a_mark) == codes.count(None) + codes.count(-1)
    assert n_unlabelled_in(codes, **as_a_class) == codes.count(None)


@pytest.mark.parametrize("codes", [[-1, 0, 1, None] * 10, [-1, 1] * 20, [-2, -1, 0, 1, 2] * 8])
def test_minus_one_on_an_evident_scale_is_a_class(codes):
    assert n_unlabelled_in(codes) == codes.count(None)


def test_a_spec_takes_minus_one_for_a_class_and_warns():
    tickets(40)[0].assign(label=[0, 1, -1, 2] * 10).to_csv("in.csv", index=False)
    corpus = open_data("a.toml", {}, spec_block=({"source": "in.csv"}, Path())).corpus
    assert "-1" in corpus.classes
    assert "minus-one-class" in [note.code for note in diagnostics.find_warnings(corpus)]
