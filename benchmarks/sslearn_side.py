"""The methods that both sslearn and cotrain have, with the same learners.

against_sslearn.py imports this file for cotrain, and runs it in sslearn's environment. Neither
environment has the other library, so each is imported where it is used.
"""

import json
import sys
import time
from collections import defaultdict

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.tree import DecisionTreeClassifier


def sslearn_estimators(seed):
    """Return sslearn's estimators, by the name of the method."""
    from sslearn import wrapper

    bayes, tree = MultinomialNB(), DecisionTreeClassifier(max_features="sqrt")
    three_learners = [MultinomialNB(), LogisticRegression(), BernoulliNB()]
    return {
        "self-training": wrapper.SelfTraining(bayes, criterion="k_best", k_best=10, max_iter=20),
        "co-training": wrapper.CoTraining(bayes, max_iterations=30, poolsize=75, random_state=seed),
        "tri-training": wrapper.TriTraining(bayes, random_state=seed),
        "democratic": wrapper.DemocraticCoLearning(three_learners, random_state=seed),
        "rasco": wrapper.Rasco(bayes, max_iterations=20, n_estimators=8, random_state=seed),
        "co-forest": wrapper.CoForest(tree, n_estimators=6, random_state=seed),
    }


def cotrain_estimators(seed, views):
    """Return our estimators, by the name of the method."""
    import cotrain

    tree = DecisionTreeClassifier(max_features="sqrt")
    return {
        "self-training": cotrain.SelfTrainingClassifier(m=5, k=20, random_state=seed),
        "co-training": cotrain.CoTrainingClassifier(views=views, k=30, pool=75, random_state=seed),
        "tri-training": cotrain.TriTrainingClassifier(random_state=seed),
        "democratic": cotrain.DemocraticClassifier(
            second=LogisticRegression(), third=BernoulliNB(), random_state=seed
        ),
        "rasco": cotrain.RascoClassifier(k=20, random_state=seed),
        "co-forest": cotrain.CoForestClassifier(tree, features=1.0, random_state=seed),
    }


def measure(path, library):
    """Return, for each method of a library, each seed's accuracy and seconds to fit and predict."""
    task, is_ours = np.load(path), library == "cotrain"
    X = sparse.csr_array(task["X"]) if is_ours else task["X"]  # sslearn's loops need dense arrays
    y, n_labelled = task["y"], int(task["n_labelled"])
    results = defaultdict(list)
    for seed, (train, test) in enumerate(zip(task["train"], task["test"], strict=True)):
        shuffled_columns = np.random.default_rng(seed).permutation(X.shape[1])
        views = [half.tolist() for half in np.array_split(shuffled_columns, 2)]
        labels = np.where(np.arange(len(train)) < n_labelled, y[train], -1)
        estimators = cotrain_estimators(seed, views) if is_ours else sslearn_estimators(seed)
        for method, estimator in estimators.items():
            fit_params = {"features": views} if method == "co-training" and not is_ours else {}
            X_train, X_test = X[train], X[test]
            started = time.perf_counter()
            predicted = estimator.fit(X_train, labels, **fit_params).predict(X_test)
            results[method].append((np.mean(predicted == y[test]), time.perf_counter() - started))
    return results


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], "sslearn")))
