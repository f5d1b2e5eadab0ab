"""Small tasks and sweeps for tests."""

import json
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import duckdb
import numpy as np
import pandas as pd
from click.testing import CliRunner
from scipy import sparse

import cotrain
from cotrain.cli import main
from cotrain_core.engine.jobs import Job, run_jobs
from cotrain_core.engine.measuring import Wanted
from cotrain_core.features.features import Features
from cotrain_core.features.task import Task, View
from cotrain_core.learners.naive_bayes import Multinomial
from cotrain_corpus.data_reader import read_data
from cotrain_sweep.store import schema

TINY = {"source": "synthetic", "rows": 200, "vocabulary": 100, "words": 15}
TINY_TOML = '[[dataset]]\nsource = "synthetic"\nrows = 200\nvocabulary = 100\nwords = 15\n'
KEYS = {table: keys for table, keys in schema.KEYS.items() if table != "errors"}


def word_counts(seed, n_rows=60, n_classes=2, widths=(12, 9), rate=0.6):
    """Two views with some empty and some repeated rows, so that scores tie."""
    random = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    views = [
        random.poisson(rate * random.exponential(size=(n_classes, width))[y]).astype(float)
        for width in widths
    ]
    for view in views:
        view[random.integers(n_rows, size=3)] = 0
        view[random.integers(n_rows, size=4)] = view[random.integers(n_rows)]
    return views, y


def tickets(n_rows=90, n_labelled=30, signal=0.6, seed=0):
    """Short texts of two classes, the first few labelled; and every row's class."""
    random = np.random.default_rng(seed)
    words = np.array(
        [a + b + c for a in "bdgk" for b in "aeiou" for c in ("na", "ro", "si")]
    ).reshape(2, -1)
    codes = random.permutation(np.arange(n_rows) % 2)
    texts = [
        " ".join(
            random.choice(words[code if random.random() < signal else random.integers(2)])
            for _ in range(9)
        )
        for code in codes
    ]
    truth = pd.Series(np.array(["garden", "kitchen"])[codes])
    return pd.DataFrame({"text": texts, "label": truth.where(truth.index < n_labelled)}), truth


def tickets_with_votes(folder, n_rows):
    """Write tickets with a voter that guesses every third row, and return their [[dataset]] keys."""
    table, truth = tickets(n_rows)
    guesses = np.random.default_rng(0).choice(["garden", "kitchen", ""], len(truth))
    votes = truth.where(np.arange(len(truth)) % 3 > 0, guesses)
    table.assign(label=truth, llm=votes).to_csv(folder / "tickets.csv", index=False)
    views = {"words": "text", "llm": {"votes": ["llm"]}}
    return {"source": str(folder / "tickets.csv"), "label": "label", "views": views}


def measure(algorithm, task, hidden, thresholds=()):
    return run_jobs([Job(algorithm, task, Wanted(hidden, thresholds=thresholds))])[0]


def make_task(views, y, n_labelled, n_unlabelled, learner=None, seed=0, dense=(), **settings):
    features = Features.of(
        [view if n in dense else sparse.csr_array(view) for n, view in enumerate(views)]
    )
    natural = tuple(View(features.view_columns(view)) for view in range(len(views)))
    return Task(
        features=features,
        source_rows=np.arange(len(y)),
        labels=y[:n_labelled],
        n_unlabelled=n_unlabelled,
        n_classes=len(set(y)),
        natural=natural,
        whole=View(np.arange(features.n_columns)),
        learner=learner or Multinomial(),
        seed=seed,
        views=natural,
        **settings,
    )


def tiny_spec(dataset=TINY, baselines=True, **grid):
    axes = {"seed": [0, 1], "labelled": 6, "unlabelled": 60, "k": 4} | grid
    return {"dataset": dataset, "baselines": baselines, "grid": axes}


def predicting(dataset=TINY, **grid):
    return tiny_spec(dataset, **grid) | {"predictions": True}


def sweep(spec, out, **options):
    summary = cotrain.run_sweep(spec, out, serial=True, progress=False, **options)
    results = cotrain.load_results(out)
    assert not summary.failed, results.errors.traceback.iloc[-1]
    return results


def assert_same_rows(out, other):
    """As plain Parquet, so that doubled or uncommitted rows would show."""
    for table, keys in KEYS.items():
        first, second = (
            pd.read_parquet(folder / table)
            .drop(columns="seconds", errors="ignore")
            .sort_values(keys, ignore_index=True)
            for folder in (out, other)
        )
        assert len(first) or table in ("baselines", "measures", "partitions", "predictions")
        assert not first.duplicated(keys).any()
        pd.testing.assert_frame_equal(first, second, check_exact=True)


def n_rows_in_duckdb(out, table):
    """DuckDB refuses files whose columns differ."""
    query = "select * from read_parquet(?)"
    return len(duckdb.execute(query, [f"{out}/{table}/*.parquet"]).fetchall())


def status(out):
    return SimpleNamespace(**json.loads(cli("status", out, "--json").stdout))


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_raw(source, folder=Path(), **keys):
    """Read a source as `init` does, which guesses the column of labels."""
    return read_data({"source": source, **keys}, folder, may_guess=True, has_rows_to_label=False)[2]


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def python(*arguments, timeout=240, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
