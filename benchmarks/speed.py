"""Time per fit: a sweep beside the lean scikit-learn loop, modssc and Ray Tune.

The sweep's time covers everything from the plan to the files on disk: partitions, splits, all
measures of every iteration, Parquet and commits. Preparing the corpus is left out on both sides.
On one core the two take turns, and each ratio is that of their medians.

    python benchmarks/speed.py [NAME ...]
"""

import statistics
import sys
import tempfile
import time
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from cotrain_sweep.execution.driver import Listener, run_plan
from cotrain_sweep.execution.executor import open_serial
from cotrain_sweep.execution.fitter import Fitter
from cotrain_sweep.plan.partitions import partition
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import read_spec
from cotrain_sweep.store.folder import Folder
from cotrain_sweep.store.results import Results
from environments import run_in
from lean import lean_fit
from tasks import ALL_GROUPS, DENSE, LONG, NEWS, SHORT, spec_of
from tuning import against_tune

TURNS = 5


def time_sweep(plan):
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        run_plan(plan, Folder(out), open_serial, Listener())
        seconds = time.perf_counter() - started
        return seconds / plan.size.fits, Results(out).runs.sort_values("seed").accuracy.to_numpy()


def rival_inputs(plan, fit):
    """The views and the partition of one of the sweep's fits, made off the rival's clock."""
    corpus, method = plan.corpora[fit.partition.corpus_id], fit.method
    task = Fitter.of(corpus, fit.partition).task(method, fit.work.k)
    everything = np.arange(len(corpus.labels))
    views = [
        role.learner.prepare(
            corpus.features.select(everything, role.view.columns, task.form_of(role.learner))
        )
        for role in method.algorithm.component.teaching_plan(task).roles
    ]
    labelled, unlabelled, _, test = partition(corpus, fit.partition.sizes, fit.partition.seed)
    settings = task.m, task.k, method.algorithm.name == "co-training-sequential"
    return views, (corpus.labels, labelled, unlabelled, test, *settings)


def time_lean(inputs, first=MultinomialNB, second=None):
    started = time.perf_counter()
    curves = [lean_fit(views, [first(), (second or first)()], *rest) for views, rest in inputs]
    return (time.perf_counter() - started) / len(inputs), [curve[-1][0] for curve in curves]


def time_modssc(inputs):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.npz") for number in range(len(inputs))]
        for path, ((first, second), rest) in zip(paths, inputs, strict=True):
            named = zip(("y", "labelled", "unlabelled", "test", "m", "k"), rest, strict=False)
            np.savez(path, first=first.toarray(), second=second.toarray(), **dict(named))
        seconds, accuracies = zip(*run_in("modssc", "modssc_side.py", *paths), strict=True)
    return statistics.mean(seconds), accuracies


def on_one_core(spec, time_rival, n_rival):
    """Seconds per fit on each side, and their mean accuracies on the rival's partitions."""
    plan = make_plan(read_spec(spec))
    inputs = [rival_inputs(plan, fit) for fit in islice(plan.missing({}), n_rival)]
    time_sweep(make_plan(read_spec(spec | {"grid": spec["grid"] | {"seed": 0}})))  # compiles
    with threadpool_limits(1):
        turns = [(*time_rival(inputs), *time_sweep(plan)) for _ in range(TURNS)]
    theirs, ours = (statistics.median(turn[place] for turn in turns) for place in (0, 2))
    return (
        theirs,
        ours,
        f"{100 * np.mean(turns[0][1]):.2f}, {100 * turns[0][3][:n_rival].mean():.2f}",
    )


def on_ray(spec):
    return *against_tune(make_plan(read_spec(spec))), "the same fits"


lean_bernoulli = partial(time_lean, first=BernoulliNB)
lean_svm = partial(time_lean, second=LinearSVC)
lean_ridge = partial(time_lean, first=RidgeClassifier)
lean_logistic = partial(time_lean, first=partial(LogisticRegression, C=30))
# name: how to measure it (the last number is the rival's fits per turn)
CONTESTS = {
    "lean-long": (on_one_core, spec_of(LONG, 150), time_lean, 1),
    "lean-short": (on_one_core, spec_of(SHORT, 1500), time_lean, 20),
    "lean-bernoulli": (on_one_core, spec_of(LONG, 80, learner="bernoulli-nb"), lean_bernoulli, 1),
    "lean-all-groups": (on_one_core, spec_of(ALL_GROUPS, 4), time_lean, 1),
    "lean-vct-1": (on_one_core, spec_of(LONG, 10, algorithm="vct-1"), lean_svm, 1),
    "lean-ridge": (on_one_core, spec_of(DENSE, 30, learner="ridge"), lean_ridge, 3),
    "lean-logistic": (on_one_core, spec_of(DENSE, 15, learner="logistic"), lean_logistic, 3),
    "lean-logistic-news": (on_one_core, spec_of(NEWS, 20, learner="logistic"), lean_logistic, 3),
    "modssc-long": (on_one_core, spec_of(LONG, 150), time_modssc, 1),
    "modssc-short": (on_one_core, spec_of(SHORT, 1500), time_modssc, 10),
    "tune-long": (on_ray, spec_of(LONG, 400)),
}

if __name__ == "__main__":
    print("| contest | rival, ms | cotrain, ms | ratio | accuracy: theirs, ours |")
    print("|---|---|---|---|---|")
    for name in sys.argv[1:] or CONTESTS:
        contest, *arguments = CONTESTS[name]
        theirs, ours, accuracy = contest(*arguments)
        times = f"{1e3 * theirs:,.1f} | {1e3 * ours:.2f} | {theirs / ours:.1f}"
        print(f"| {name} | {times} | {accuracy} |", flush=True)
