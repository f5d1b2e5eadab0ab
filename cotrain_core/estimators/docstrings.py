"""Writes an estimator's docstring, in scikit-learn's format, so that `help` defines everything.

The description and the algorithm's parameters come from the docstring of the algorithm's class. The
other parameters, and the fitted attributes, are defined here.
"""

import inspect
import re
import textwrap
from dataclasses import fields
from typing import Any

from cotrain_core.learners.base import Learner

NOTATION = (
    "L is the set of labelled rows, and U the set of unlabelled rows: those with `y == -1`. "
    "X is used as it is, without weighting or centring."
)
LEARNER_TYPE = "classifier or str"

# Each name has its type and its definition.
PARAMETERS = {
    "estimator": (
        LEARNER_TYPE,
        "The base learner: a classifier with `predict_proba` or `decision_function`, or the name "
        'of a built-in learner, such as "ridge". None means {default_learner}. If it is a pipeline '
        "that starts with a vectoriser, X may be raw texts.",
    ),
    "views": (
        "str or list of array-like",
        'How the features are divided among the classifiers: "random", "spectral", "duplicate" or '
        '"noise", or for each view its columns, as positions, names, a slice or a mask.',
    ),
    "schedule": (
        '{"simultaneous", "sequential"}',
        "Whether all classifiers are trained before any of them picks, or each is retrained just "
        "before it picks.",
    ),
    "oracle": (
        "callable",
        "A function from an array of row numbers of X to the true labels of those rows. It is "
        "required if any row is unlabelled.",
    ),
    "m": (
        "int",
        "The number of rows of each class that a classifier picks in a round. With an oracle, it "
        "is the number of rows asked about in a round.",
    ),
    "k": ("int", "The greatest number of rounds."),
    "quota": (
        '{"equal", "proportional"}',
        "Whether the classes share a round's picks equally, or in proportion to their sizes in L.",
    ),
    "pool": (
        "int",
        "The number of random rows of U that are on offer in a round. None offers all of U.",
    ),
    "select": (
        '{"confident", "random"}',
        "Whether a classifier picks the rows that it is surest of, or random rows among those that "
        "it predicts as the class.",
    ),
    "alpha": (
        "pair of float",
        "The thresholds of collaborative ability (CA). A classifier is certain of a row if its "
        "largest posterior is at least the first, and uncertain if that is below the second. They "
        'affect only `history_` and `stop_on="ca"`.',
    ),
    "margin_alpha": ("pair of float", "The same thresholds, for a learner that has only margins."),
    "stop_on": (
        '{"ca", "agreement"}',
        "The signal for stopping early: CA, or the share of rows on which the classifiers differ. "
        "None does not stop early.",
    ),
    "stop_threshold": (
        "float",
        "The fit stops once the signal has been above this value, and then below it for `patience` "
        "rounds.",
    ),
    "patience": ("int", "The number of rounds in a row that the signal must stay low."),
    "held_aside": (
        "float",
        "With `stop_on`, the share of U that is kept out of training to measure the signal on.",
    ),
    "random_state": (
        "int or RandomState instance",
        "The source of every random choice. Pass an int for the same result on every call.",
    ),
}
ATTRIBUTES = {
    "classes_": ("ndarray of shape (n_classes,)", "The class labels, sorted."),
    "transduction_": (
        "ndarray of shape (n_samples,)",
        "The label that each row of X had in the last round, given or picked, or -1 if it had none.",
    ),
    "labeled_iter_": (
        "ndarray of shape (n_samples,)",
        "The round in which each row was first labelled: 0 for a row of L, and -1 for a row that "
        "has no label in `transduction_`.",
    ),
    "n_iter_": ("int", "The number of rounds that were run."),
    "termination_condition_": (
        '{"max_iter", "all_labeled", "no_change", "ca", "agreement"}',
        "Why the fit ended: it ran k rounds, a pool ran out, the algorithm had nothing more to do, "
        "or the signal of `stop_on` stopped it.",
    ),
    "history_": (
        "DataFrame",
        "A row for each iteration, from 0, with `n_labelled`, `disagreement`, and `ca` with its "
        "counts and related measures. They are measured on the rows held aside, or else on U.",
    ),
    "views_": ("list of ndarray", "The columns that each classifier sees."),
    "n_queries_": ("int", "The number of rows that the oracle was asked about."),
    "vectoriser_": (
        "Pipeline or None",
        "The first steps of `estimator`, fitted, if they were needed to turn X into numbers.",
    ),
    "n_features_in_": ("int", "The number of features seen during `fit`."),
    "feature_names_in_": (
        "ndarray of shape (n_features_in_,)",
        "The names of those features. It is set only if X was a DataFrame with string names.",
    ),
}


def estimator_docstring(estimator_class: Any) -> str:
    """Return the docstring for a subclass of `SemiSupervisedClassifier`."""
    algorithm = estimator_class.algorithm_class
    description, _, attributes_section = inspect.cleandoc(algorithm.__doc__).partition(
        "\n\nAttributes:\n"
    )
    kind, text = PARAMETERS["estimator"]
    default_learner = estimator_class.default_learner
    text = text.format(
        default_learner=f'"{default_learner}"' if default_learner else "MultinomialNB()"
    )
    # The learner comes first, then the algorithm's parameters, and then the rest.
    definitions = {
        "estimator": (kind, text),
        **_algorithm_parameters(algorithm, attributes_section),
    }
    definitions.update((name, entry) for name, entry in PARAMETERS.items() if name != "estimator")

    defaults = {parameter.name: parameter.default for parameter in fields(estimator_class)}
    parameters = [
        _entry(name, f"{kind}, default={defaults[name]!r}", text)
        for name, (kind, text) in definitions.items()
        if name in defaults
    ]
    attributes = [
        _entry(name, kind, text)
        for name, (kind, text) in ATTRIBUTES.items()
        if name != "n_queries_" or algorithm.asks_oracle
    ]
    return "\n\n".join(
        [
            description,
            textwrap.fill(NOTATION, width=88),
            "Parameters\n----------\n" + "\n\n".join(parameters),
            "Attributes\n----------\n" + "\n\n".join(attributes),
        ]
    )


def _algorithm_parameters(algorithm: Any, attributes_section: str) -> dict[str, tuple[str, str]]:
    """Return the type and the definition of each field, from the `Attributes:` of its docstring."""
    texts = dict(re.findall(r"^    (\w+): (.*(?:\n        .*)*)", attributes_section, re.MULTILINE))
    parameters = {}
    for parameter in fields(algorithm):
        is_learner = isinstance(parameter.default, Learner)
        kind = LEARNER_TYPE if is_learner else type(parameter.default).__name__
        parameters[parameter.name] = kind, " ".join(texts.get(parameter.name, "").split())
    return parameters


def _entry(name: str, kind: str, text: str) -> str:
    return f"{name} : {kind}\n" + textwrap.indent(textwrap.fill(text, width=84), "    ")
