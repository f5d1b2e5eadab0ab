"""The methods that both libraries have, on the same rows and learners. Runs in either environment."""

import json
import sys
import time

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.tree import DecisionTreeClassifier


def tree():
    return DecisionTreeClassifier(max_features="sqrt")


def theirs(seed, views):
    from sslearn import wrapper

    nb, three = MultinomialNB(), [MultinomialNB(), LogisticRegression(), BernoulliNB()]
    return {
        "self-training": wrapper.SelfTraining(nb, criterion="k_best", k_best=10, max_iter=20),
        "co-training": wrapper.CoTraining(nb, max_iterations=30, poolsize=75, random_state=seed),
        "tri-training": wrapper.TriTraining(nb, random_state=seed),
        "democratic": wrapper.DemocraticCoLearning(three, random_state=seed),
        "rasco": wrapper.Rasco(nb, max_iterations=20, n_estimators=8, random_state=seed),
        "co-forest": wrapper.CoForest(tree(), n_estimators=6, random_state=seed),
    }


def ours(seed, views):
    import cotrain

    seeded = {"random_state": seed}
    return {
        "self-training": cotrain.SelfTrainingClassifier(m=5, k=20, **seeded),
        "co-training": cotrain.CoTrainingClassifier(views=views, k=30, pool=75, **seeded),
        "tri-training": cotrain.TriTrainingClassifier(**seeded),
        "democratic": cotrain.DemocraticClassifier(
            second=LogisticRegression(), third=BernoulliNB(), **seeded
        ),
        "rasco": cotrain.RascoClassifier(k=20, **seeded),
        "co-forest": cotrain.CoForestClassifier(tree(), features=1.0, **seeded),
    }


def measure(path, library):
    """For each method, each seed's accuracy and seconds to fit and predict."""
    data, found = np.load(path), {}
    X, y, n_labelled = data["X"], data["y"], int(data["n_labelled"])
    X = sparse.csr_array(X) if library is ours else X  # sslearn's loops need arrays
    for seed, (train, test) in enumerate(zip(data["train"], data["test"], strict=True)):
        views = [
            own.tolist()
            for own in np.array_split(np.random.default_rng(seed).permutation(X.shape[1]), 2)
        ]
        labels = np.where(np.arange(len(train)) < n_labelled, y[train], -1)
        for name, model in library(seed, views).items():
            options = {"features": views} if (library, name) == (theirs, "co-training") else {}
            rows, held_out, started = X[train], X[test], time.perf_counter()
            accuracy = np.mean(model.fit(rows, labels, **options).predict(held_out) == y[test])
            found.setdefault(name, []).append((accuracy, time.perf_counter() - started))
    return found


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], theirs)))
