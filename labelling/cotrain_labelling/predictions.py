"""Learns from all the labels that there are, labels every row, and finds how far to trust that."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtr

from cotrain_core import streams
from cotrain_core.algorithms.blend.algorithm import Blend, Blended
from cotrain_core.algorithms.blend.neighbourhood import MOST_UNLABELLED, Neighbourhood
from cotrain_core.algorithms.blend.queries import doubt, most_telling
from cotrain_core.algorithms.blend.reliability import HeldOut, Reliability, Standard
from cotrain_core.algorithms.blend.shares import likely_shares
from cotrain_core.algorithms.calibration import FOLDS, folds_of, with_copies
from cotrain_core.algorithms.committee import Committee
from cotrain_core.arrays import UNLABELLED, Bools, Floats, Ints
from cotrain_core.estimators.history import follow
from cotrain_core.features.corpus import Corpus, Partition
from cotrain_core.features.task import Task
from cotrain_core.features.views import Features
from cotrain_core.measures.stop_rule import NEVER
from cotrain_core.methods import defaults
from cotrain_core.methods.method import Method
from cotrain_core.methods.task_builder import TaskBuilder
from cotrain_core.scores import predicted

ENOUGH_HELD_OUT = 1000


@dataclass(frozen=True, eq=False)
class Sample:
    """How the labels came about."""

    is_asked: Bools  # by row of the corpus
    is_chosen: bool  # the others were picked by their class, and do not tell its share

    @classmethod
    def of(cls, corpus: Corpus, is_asked: Bools, kind: str | None = None) -> "Sample":
        first = corpus.labels[(corpus.labels != UNLABELLED) & ~is_asked]
        counts = np.unique(first, return_counts=True)[1]
        # Equal, or more even than a random draw would be: one label may have been corrected.
        is_even = len(set(counts)) <= 1 or (
            chdtr(len(counts) - 1, len(counts) * counts.var() / counts.mean()) < 0.01
        )
        return cls(is_asked, kind == "chosen" if kind else bool(is_even))

    @property
    def kind(self) -> str:
        return "chosen" if self.is_chosen else "random"


@dataclass(frozen=True, eq=False)
class Labelling:
    """Its arrays go by row of the corpus."""

    method: Method
    sample: Sample
    committee: Committee
    reliability: Reliability
    held_out_rows: Ints  # those of the corpus behind `reliability.held_out`
    scores: Floats
    predicted: Ints
    confidence: Floats
    votes: dict[str, Ints]  # by member
    iteration: Ints  # at which it was taken: 0 for a given label, -1 for never
    n_rounds: int


def own_partition(corpus: Corpus, seed: int, is_asked: Bools | None = None) -> Partition:
    """Every label in L, those that were asked for last; every other row in U; and no test set."""
    pool = np.flatnonzero(corpus.labels == UNLABELLED)
    pool = pool[streams.permutation(seed, "order", len(pool))]
    labelled = np.flatnonzero(corpus.labels != UNLABELLED)
    if is_asked is not None:
        labelled = labelled[np.argsort(is_asked[labelled], kind="stable")]
    return Partition(labelled, pool, pool[:0], pool[:0])


def _bounded(rows: Partition) -> Partition:
    return rows._replace(unlabelled=rows.unlabelled[:MOST_UNLABELLED])


def _task(
    corpus: Corpus, rows: Partition, method: Method, k: int, seed: int, sample: Sample
) -> Task:
    task = TaskBuilder(corpus, rows, seed).task(
        method, k * ("k" in method.algorithm.component.axes)
    )
    return replace(task, n_asked=int(sample.is_asked[rows.labelled].sum()))


def _as_directions(task: Task) -> Task:
    """As ridge sees the rows by default, whatever the method's own learner wants."""
    return replace(task, weighting=None, centre=True)


def label_rows(corpus: Corpus, method: Method, k: int, seed: int, sample: Sample) -> Labelling:
    algorithm, rows = method.algorithm.component, own_partition(corpus, seed, sample.is_asked)
    if isinstance(algorithm, Blend):  # it would only score the others
        algorithm, rows = replace(algorithm, sample=sample.kind), _bounded(rows)  # type: ignore[arg-type]
    task, used = _task(corpus, rows, method, k, seed, sample), np.concatenate(rows)
    task = replace(task, groups=corpus.copies(rows.labelled))
    history = follow(algorithm, task, defaults.THRESHOLDS)
    committee = Committee.of(history.final, task)
    if isinstance(history.final, Blended):
        by_member = committee.by_member_as_fitted(corpus.features, used)
        scores, reliability = committee.combine(by_member), history.final.reliability
    else:
        by_member = committee.by_member(corpus.features)
        scores = committee.combine(by_member)
        reliability = _cross_validated(corpus, rows, method, task, scores, sample)
    if corpus.is_text:
        scores = neutral_where_empty(scores, corpus.features, reliability)
    is_given, best = corpus.labels != UNLABELLED, predicted(scores)
    chances = reliability.probabilities(scores)[np.arange(len(best)), best]
    is_natural = isinstance(algorithm, Blend) or (method.split and method.split.name == "natural")
    names = corpus.view_names if is_natural else [str(n + 1) for n in range(len(by_member))]
    iteration = np.full_like(corpus.labels, NEVER)
    iteration[used] = history.first_taught
    return Labelling(
        method=method,
        sample=sample,
        committee=committee,
        reliability=reliability,
        held_out_rows=rows.labelled[reliability.held_out.rows],
        scores=scores,
        predicted=np.where(is_given, corpus.labels, best),
        confidence=np.where(is_given, 1.0, chances),
        votes={name: predicted(own) for name, own in zip(names, by_member, strict=False)},
        iteration=iteration,
        n_rounds=len(history.table) - 1,
    )


def neutral_where_empty(scores: Floats, features: Features, reliability: Reliability) -> Floats:
    """A text with no known word tells nothing, though all such texts look alike to a classifier."""
    if features.embeddings:
        return scores
    return np.where(features.lengths.sum(axis=0)[:, None] > 0, scores, reliability.standard.middle)


def _cross_validated(
    corpus: Corpus, rows: Partition, method: Method, whole: Task, scores: Floats, sample: Sample
) -> Reliability:
    """By repeating the fit on a bounded U, into which each fold of L is moved in turn."""
    rows = _bounded(rows)
    m = max(round(whole.m * len(rows.unlabelled) / max(whole.n_unlabelled, 1)), 1)
    held, held_scores = whole.labelled[:0], scores[:0]
    for fold in folds_of(whole.labels, whole.seed, FOLDS, whole.groups):
        if len(held) >= ENOUGH_HELD_OUT:
            break
        moved = np.append(rows.labelled[fold], rows.unlabelled)
        known = np.delete(rows.labelled, with_copies(fold, whole.groups))
        own = rows._replace(labelled=known, unlabelled=moved)
        task = replace(_task(corpus, own, method, whole.k, whole.seed, sample), m=m)
        final = follow(method.algorithm.component, task, defaults.THRESHOLDS).final
        found = Committee.of(final, task).combine([member.scores for member in final.members])
        found = Standard.of(found)(found[task.unlabelled[: len(fold)]])
        held, held_scores = np.append(held, fold), np.vstack([held_scores, found])
    task = _as_directions(_task(corpus, rows, method, 0, whole.seed, sample))
    scores, shares = scores[np.concatenate(rows)], likely_shares(task, is_chosen=sample.is_chosen)
    held_out = HeldOut(held, held_scores)
    return Reliability.of(
        task, scores, Standard.of(scores), held_out, shares, is_chosen=sample.is_chosen
    )


def rows_to_ask(corpus: Corpus, labelling: Labelling, n: int, is_open: Bools, seed: int) -> Ints:
    """Up to `n` of the unlabelled rows that are open, the most telling first."""
    is_open = is_open & (corpus.labels == UNLABELLED)
    if not n or not is_open.any():
        return np.empty(0, dtype=np.int64)
    rows = _bounded(own_partition(corpus, seed, labelling.sample.is_asked))
    task = _as_directions(_task(corpus, rows, labelling.method, 0, seed, labelling.sample))
    doubts, used = (
        doubt(labelling.scores / labelling.reliability.standard.scale),
        np.concatenate(rows),
    )
    best = used[most_telling(Neighbourhood(task), doubts[used], is_open[used], n)]
    others = np.setdiff1d(np.flatnonzero(is_open), best)
    return np.append(best, others[np.argsort(-doubts[others], kind="stable")])[:n]
