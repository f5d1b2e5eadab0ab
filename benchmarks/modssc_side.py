"""Times modssc's co-training, which measures nothing on the way. speed.py runs this file in
modssc's environment, with an .npz file for each fit as its arguments.
"""

import json
import sys
import time

import numpy as np
from modssc.inductive.methods.co_training import CoTrainingMethod, CoTrainingSpec
from modssc.inductive.types import DeviceSpec, InductiveDataset


def time_fit(problem):
    """Return the seconds to fit and predict, and the test accuracy."""
    labelled, unlabelled, test, y = (
        problem[key] for key in ("labelled", "unlabelled", "test", "y")
    )
    views = {name: problem[name] for name in ("first", "second")}
    training_views = {name: (X[labelled], X[unlabelled]) for name, X in views.items()}
    test_views = {name: X[test] for name, X in views.items()}
    labelled_set = {"X_l": views["first"][labelled], "y_l": y[labelled]}
    spec = CoTrainingSpec(
        classifier_id="multinomial_nb",
        classifier_backend="sklearn",
        max_iter=int(problem["k"]),
        k_per_class=int(problem["m"]),
    )
    started = time.perf_counter()
    training_set = InductiveDataset(**labelled_set, views=training_views)
    model = CoTrainingMethod(spec).fit(training_set, device=DeviceSpec())
    predicted = model.predict_proba(InductiveDataset(**labelled_set, views=test_views)).argmax(
        axis=1
    )
    return time.perf_counter() - started, float(np.mean(predicted == y[test]))


if __name__ == "__main__":
    problems = [dict(np.load(path)) for path in sys.argv[1:]]
    time_fit({**problems[0], "k": 1})  # modssc imports scikit-learn on first use
    print(json.dumps([time_fit(problem) for problem in problems]))
