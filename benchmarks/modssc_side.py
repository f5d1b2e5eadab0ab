"""Times modssc's co-training, in its own environment. It measures nothing on the way."""

import json
import sys
import time

import numpy as np
from modssc.inductive.methods.co_training import CoTrainingMethod, CoTrainingSpec
from modssc.inductive.types import DeviceSpec, InductiveDataset


def fit(data):
    labelled, unlabelled, test, y = (data[key] for key in ("labelled", "unlabelled", "test", "y"))
    whole = {name: data[name] for name in ("first", "second")}
    views = {name: (X[labelled], X[unlabelled]) for name, X in whole.items()}
    held_out = {name: X[test] for name, X in whole.items()}
    start = {"X_l": views["first"][0], "y_l": y[labelled]}
    spec = CoTrainingSpec(
        classifier_id="multinomial_nb",
        classifier_backend="sklearn",
        max_iter=int(data["k"]),
        k_per_class=int(data["m"]),
    )
    started = time.perf_counter()
    model = CoTrainingMethod(spec).fit(InductiveDataset(**start, views=views), device=DeviceSpec())
    said = model.predict_proba(InductiveDataset(**start, views=held_out)).argmax(axis=1)
    return time.perf_counter() - started, float(np.mean(said == y[test]))


if __name__ == "__main__":
    fits = [dict(np.load(path)) for path in sys.argv[1:]]
    fit(fits[0] | {"k": 1})  # it imports scikit-learn on first use
    print(json.dumps([fit(data) for data in fits]))
