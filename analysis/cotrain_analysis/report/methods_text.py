"""A draft of a paper's paragraph on method, from the runs and the stores' provenance."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from cotrain_analysis.report.content import Content
from cotrain_analysis.statistics.significance import describe_tests
from cotrain_analysis.sweeps.outcomes import CELL
from cotrain_analysis.sweeps.settings import (
    VOTE_BASELINES,
    WITHOUT_UNLABELLED,
    is_baseline,
    names_with_params,
)
from cotrain_analysis.sweeps.sweep import Sweep
from cotrain_core.common.metrics import METRICS
from cotrain_core.methods.axes import TRANSDUCTIVE
from cotrain_sweep.store.provenance import read_records

MAX_LISTED = 12
MAX_AMOUNTS_LISTED = 4  # more are given as a range
DRAWS = {
    "stratified": "in the classes' proportions",
    "random": "at random, with at least one of each class",
    "given": "from the published labelled sets, one for each seed",
}
EQUAL_DRAW = "in equal numbers from each class"
SOFTWARE = ("cotrain", "Python", "numpy", "scipy", "scikit-learn")


def methods_paragraph(content: Content) -> str:
    """Return the paragraph as plain text."""
    sweep = content.sweep
    facts = {
        dataset["corpus_id"]: dataset
        for store in sweep.stores
        for dataset in store.datasets.values()
    }
    corpus_ids = sweep.runs.groupby("dataset").corpus_id.first()
    corpora = {name: facts.get(corpus_id, {}) for name, corpus_id in corpus_ids.items()}
    sentences = [
        *_on_methods(sweep.runs, corpora),
        *_on_partitions(sweep, corpora),
        *_on_embeddings(corpora.values()),
        *_on_pretrained_learners(sweep),
        *_on_rounds(sweep.runs),
        content.about_settings,
        f"We report test {METRICS[sweep.metric]} as mean and standard deviation over seeds.",
        *describe_tests(content.families),
        *_on_software(sweep),
        *map(str, content.notes),
    ]
    return " ".join(filter(None, sentences))


def _join(values: Iterable[object], conjunction: str = "and") -> str:
    names = [
        f"{value:,.12g}" if isinstance(value, float | int | np.number) else str(value)
        for value in values
    ]
    if len(names) > MAX_LISTED + 1:
        names[MAX_LISTED:] = [f"{len(names) - MAX_LISTED} others"]
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}"


def _amounts(values: pd.Series) -> str:
    amounts = sorted(values.dropna().unique())
    if len(amounts) <= MAX_AMOUNTS_LISTED:
        return _join(amounts, "or")
    return _join([amounts[0], amounts[-1]], "to")


def _on_methods(runs: pd.DataFrame, corpora: dict[str, dict[str, Any]]) -> Iterator[str]:
    axes = ("algorithm", "split", "learner")
    kinds = runs.drop_duplicates([*axes, *(f"{axis}_params" for axis in axes)])
    has_wrappers = (kinds.algorithm == WITHOUT_UNLABELLED).any()
    kinds = kinds[kinds.algorithm != WITHOUT_UNLABELLED]

    def names(axis: str, rows: pd.Series | slice = slice(None)) -> str:
        return _join(sorted(names_with_params(kinds, axis)[rows].dropna().unique()))

    baselines = is_baseline(kinds)
    compared = filter(None, [names("algorithm", ~baselines), names("algorithm", baselines)])
    datasets = [
        f"{name} ({facts['rows']:,} rows, {len(facts['classes'])} classes)"
        if "rows" in facts
        else name
        for name, facts in corpora.items()
    ]
    yield (
        f"We ran {' against the baselines '.join(compared)}, with {names('learner')}, on {_join(datasets)}."
    )
    if has_wrappers:
        yield "A method that brings its own learner gains over itself without unlabelled rows."
    if kinds.algorithm.isin(VOTE_BASELINES).any():
        yield (
            "The baseline votes-alone takes the voters' commonest vote, and trained-on-votes trains "
            "the text's learner once on those votes and the labels."
        )
    if splits := names("split"):
        yield f"The splits of features into views were: {splits}."


def _on_partitions(sweep: Sweep, corpora: dict[str, dict[str, Any]]) -> Iterator[str]:
    runs = sweep.runs
    draws = (
        runs.draw.str.removesuffix(TRANSDUCTIVE)
        .map(DRAWS)
        .fillna(EQUAL_DRAW)
        .mask(runs.balanced.astype(bool), EQUAL_DRAW)
    )
    sets = [
        f"{_amounts(runs.labelled)} labelled rows {_join(sorted(draws.unique()), 'or')}",
        f"{_amounts(runs.unlabelled)} unlabelled rows",
    ]
    if runs.validation.any():
        sets.append(f"{_amounts(runs.validation)} for validation")
    n_seeds = _amounts(sweep.results.groupby(CELL).seed.nunique())
    yield (
        f"Each seed, of {n_seeds} for a mean, drew {'; '.join(sets)}; and {_amounts(runs.test)} test "
        "rows. All methods saw the same rows under a seed."
    )
    if transductive := sorted(runs.dataset[runs.draw.str.endswith(TRANSDUCTIVE)].unique()):
        extent = "" if runs.draw.str.endswith(TRANSDUCTIVE).all() else "some runs on "
        yield f"In {extent}{_join(transductive)}, the unlabelled rows were also the test rows."
    if with_parts := [name for name, facts in corpora.items() if "parts" in facts]:
        yield f"The official training and test parts of {_join(with_parts)} were kept apart."
    if any(facts.get("pair") for facts in corpora.values()):
        yield (
            "In a paired data set, a row's second view is its own text (for the share same of each "
            "class), that of a random row (for the share noise), or else that of another row of its "
            "class, after Nigam and Ghani (2000)."
        )


def _on_embeddings(corpora: Iterable[dict[str, Any]]) -> list[str]:
    descriptions = set()
    for model in (model for facts in corpora for model in facts.get("embeddings", ())):
        export = f" (exported as {model['export']})" if "export" in model else ""
        prompt = f', with the prompt "{model["prompt"]}"' if "prompt" in model else ""
        descriptions.add(f"{model['model']}{export} at revision {model['revision']}{prompt}")
    return [f"Texts were embedded with {description}." for description in sorted(descriptions)]


def _on_pretrained_learners(sweep: Sweep) -> list[str]:
    records = [record for store in sweep.stores for record in read_records(store.folder).values()]
    sentences = {
        f"The learner {model['learner']} started from {model['model']} at revision {model['revision']}."
        for record in records
        for model in record.get("models", ())
    }
    return sorted(sentences)


def _on_rounds(runs: pd.DataFrame) -> Iterator[str]:
    if runs.k.isna().all():
        return
    m = runs.m if is_baseline(runs).all() else runs.m[~is_baseline(runs)]
    picks = f", with m = {_amounts(m)} picks per class and round" if m.count() else ""
    yield f"Fits ran for at most k = {_amounts(runs.k)} rounds{picks}."


def _on_software(sweep: Sweep) -> Iterator[str]:
    records = [record for store in sweep.stores for record in read_records(store.folder).values()]
    # Only the records with a spec are of commands that ran fits.
    used = [
        record["versions"] | {"Python": record["python"]} for record in records if "spec" in record
    ]
    entries = []
    for name in SOFTWARE:
        if versions := sorted({versions[name] for versions in used if versions.get(name)}):
            entries.append(f"{name} {' or '.join(versions)}")
    if entries:
        yield f"The experiments used {_join(entries)}."
