"""Measures `TextLabeller` with votes, and with nothing but the names of the classes.

PYTHONPATH=benchmarks python benchmarks/labelling/votes.py explore|all [ROWS.csv]
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from corpora import N_ROWS
from joblib import Parallel, delayed
from quality import N_SEEDS, draw_labelled
from scipy import stats

from cotrain import TextLabeller
from cotrain_corpus.inferred_dataset import open_data
from cotrain_corpus.preparation.embedding_models import make_embedder
from cotrain_corpus.preparation.embeddings import embed_texts
from cotrain_corpus.preparation.name_votes import as_words
from cotrain_labelling.method_builder import build_method
from cotrain_labelling.predictions import label_rows

DATA = Path(os.environ["COTRAIN_DATA"])
EXPLORING = [
    "hausa-headlines",
    "media-bias",
    "noun-relations",
    "question-types",
    "six-emotions",
    "spouses",
]
CONFIRMING = [
    "discourse-acts",
    "implicit-hate",
    "politeness",
    "restaurant-stars",
    "tweet-stance",
    "yoruba-headlines",
]
NAMED = [
    "airline-tweets",
    "banking77",
    "snips",
    "stackoverflow-titles",
    "trec-questions",
    "tweet-emotion",
]
LABELS_PER_CLASS = (0, 1, 2, 5, 20)


def read_sample(folder, name):
    """Return up to N_ROWS random rows of a data set."""
    table = pd.read_parquet(DATA / folder / f"{name}.parquet")
    return table.iloc[np.random.default_rng(0).permutation(len(table))[:N_ROWS]]


def votes_alone(votes, classes, labels):
    """Return each row's commonest vote. Ties go to the commonest label, or else the commonest vote."""
    counts = np.column_stack([(votes == name).sum(axis=1) for name in classes])
    order = [(labels == name).sum() for name in classes] if len(labels) else counts.sum(axis=0)
    return classes[(counts + np.array(order) / (np.sum(order) + 1)).argmax(axis=1)]


def fit(texts, given, votes, classes=None, *, control=False):
    """Return a fitted labeller, its labels, and, if wanted, those of the control without exchange."""
    labeller = TextLabeller(classes=classes)
    table = pd.DataFrame({"text": texts, "label": given, **votes}, dtype=object).fillna("")
    keys = {"source": table, "text": "text", "label": "label"} | (
        {"votes": list(votes)} if votes else {}
    )
    data = open_data("X", keys, **labeller.preparation_options())
    labeller.fit_prepared(data)
    if not control:
        return labeller, labeller.transduction_, None
    method = build_method(data.corpus, {"name": "vote-blend", "exchange": False})
    labelling = label_rows(data.corpus, method, 1, 0, labeller.labelling_.sample)
    predicted = [labelling.classes[number] for number in labelling.predicted]
    return labeller, labeller.transduction_, np.array(labelling.by_source_row(data.raw, predicted))


def measure_votes(name):
    """Return a result for each number of labels and seed on one set with votes."""
    table = read_sample("votes", name)
    texts, truth = table.text.tolist(), table.label.to_numpy()
    classes, y = np.unique(truth, return_inverse=True)
    voters = {column: table[column].to_numpy() for column in table.filter(regex="^vote_")}
    first = dict([next(iter(voters.items()))])
    if name == "spouses":  # its first voter is the majority of the others
        del voters["vote_rules"]
    rows = []
    for per_class in LABELS_PER_CLASS:
        for seed in range(N_SEEDS if per_class else 1):
            labelled = draw_labelled(y, per_class, seed, "random") if per_class else []
            is_labelled = np.isin(np.arange(len(y)), labelled)
            given = np.where(is_labelled, truth, None)
            labeller, by_first, by_control = fit(texts, given, first, control=True)
            predictions = {
                "votes": votes_alone(table[list(first)], classes, truth[is_labelled]),
                "control": by_control,
                "first": by_first,
                "all": by_first if len(voters) == 1 else fit(texts, given, voters)[1],
            }
            if per_class:
                predictions["text"] = fit(texts, given, {})[1]
            result = {
                key: np.mean((values == truth)[~is_labelled]) for key, values in predictions.items()
            }
            if per_class:
                estimate, low, high = labeller.summary_["accuracy"].values()
                result["bias"] = estimate - result["first"]
                result["covered"] = float(low <= result["first"] <= high)
            rows.append({"set": name, "labels": per_class, "seed": seed, **result})
    return rows


def measure_names(name):
    """Return the accuracy of the nearest name, and of the labeller that is given only the names."""
    table = read_sample("text", name)
    texts, truth = table.text.tolist(), table.label.to_numpy()
    classes, model = np.unique(truth), make_embedder(True, Path())
    names = embed_texts(list(map(as_words, classes)), model).vectors
    nearest = classes[(embed_texts(texts, model).vectors @ names.T).argmax(axis=1)]
    _, by_labeller, by_control = fit(texts, [None] * len(texts), {}, list(classes), control=True)
    predictions = {"nearest name": nearest, "control": by_control, "labeller": by_labeller}
    return {key: np.mean(values == truth) for key, values in predictions.items()}


def print_votes(table):
    """Print each set's means over seeds, their means, and the exchange's 95% interval over sets."""
    by_set = 100 * table.drop(columns="seed").groupby(["labels", "set"]).mean()
    by_set["lead"] = by_set["first"] - by_set.votes
    by_set["exchange"] = by_set["first"] - by_set.control
    print(by_set.round(1).to_string())
    for group, names in [("exploring", EXPLORING), ("confirming", CONFIRMING), ("all", None)]:
        by_labels = by_set.query("set in @names" if names else "set == set").groupby("labels")
        margins = stats.t.ppf(0.975, by_labels.size() - 1) * by_labels.exchange.sem()
        summary = by_labels.mean().assign(margin=margins, least_lead=by_labels.lead.min())
        print(f"\n{group} sets\n{summary.round(1).to_string()}")


if __name__ == "__main__":
    is_exploring = sys.argv[1] == "explore"
    by_set = Parallel(n_jobs=-1)(
        map(delayed(measure_votes), EXPLORING + CONFIRMING * (not is_exploring))
    )
    table = pd.DataFrame([row for rows in by_set for row in rows])
    if len(sys.argv) > 2:
        table.to_csv(sys.argv[2], index=False)
    print_votes(table)
    if not is_exploring:
        named = 100 * pd.DataFrame(Parallel(n_jobs=-1)(map(delayed(measure_names), NAMED)), NAMED)
        named.loc["mean"] = named.mean()
        print(f"\nclass names alone\n{named.round(1).to_string()}")
