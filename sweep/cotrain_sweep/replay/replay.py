"""Runs a stored run again, checks it against the store, and lists its picks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.algorithms.teaching_plan import Teaching
from cotrain_core.arrays import UNLABELLED, Floats, Ints
from cotrain_core.common.errors import InputError
from cotrain_core.engine.score_block import ScoreBlock
from cotrain_core.engine.trajectory import trajectory
from cotrain_core.features.task import Member, Task
from cotrain_core.methods.task_builder import as_handed_to
from cotrain_core.scores import predicted
from cotrain_corpus.preparation.corpus_builder import source_rows
from cotrain_sweep.execution.fitter import Fitter
from cotrain_sweep.plan.partitions import partition
from cotrain_sweep.replay.stored_run import Found, find, stored_run
from cotrain_sweep.replay.story import story_of
from cotrain_sweep.spec import SpecSource
from cotrain_sweep.store.folder import Location
from cotrain_sweep.store.results import Results

TOGETHER = -1  # in place of a teacher
COLUMNS = ["row", "iteration", "teacher", "given", "truth", "confidence", "text"]


@dataclass(frozen=True, eq=False)
class Replay:
    run: dict[str, Any]  # its row of `runs`
    picks: pd.DataFrame  # in COLUMNS
    iterations: pd.DataFrame  # `iteration`, `accuracy`, and the numbers of `picks` and `wrong` ones
    members: Sequence[Member]  # as they ended
    classes: tuple[str, ...]  # in the order of the members' scores
    _is_read_from: Callable[[Path], bool]

    @property
    def summary(self) -> str:
        return story_of(self.run, self.picks, self.iterations)


def replay(
    out: Location, run_id: str, *, spec: SpecSource | None = None, trust: bool = False
) -> Replay:
    """`spec` is needed only if the data was handed over in memory, or has been moved.

    `trust` allows importing the modules that the store's own spec names, which runs their code.
    """
    results = Results(out)
    run = stored_run(results, run_id)
    found = find(results, run, spec, trust=trust)
    corpus, key, method = found.corpus, found.fit.partition, found.fit.method
    rows, algorithm = partition(corpus, key.sizes, key.seed), method.algorithm.component
    task = Fitter(corpus, rows, key.seed).task(method, run["k"] or 0)
    rows = as_handed_to(algorithm, rows)
    test = slice(-len(rows.test), None)
    accuracies, picks, before = [], [], None
    with threadpool_limits(1):  # as in a sweep
        for block in trajectory(algorithm, task):
            for step in range(len(block)):
                now = _Step.of(block, step)
                accuracies.append(
                    np.mean(predicted(now.scores[-1, test]) == corpus.labels[rows.test])
                )
                picks.append(_picks(algorithm, task, before or now, now, is_first=not before))
                before = now
        members = block.iteration(len(block) - 1).members
    _check(results, run, accuracies)
    table = pd.concat(picks, keys=range(len(picks)), names=["iteration"]).reset_index(0)
    table = _named(table, found, np.concatenate(rows), len(members))
    is_wrong = table.truth.notna() & (table.truth != table.given)
    counts = {
        name: np.bincount(own.iteration, minlength=len(picks))
        for name, own in (("picks", table), ("wrong", table[is_wrong]))
    }
    iterations = pd.DataFrame({"iteration": range(len(picks)), "accuracy": accuracies, **counts})
    return Replay(run, table, iterations, members, corpus.classes, found.is_read_from)


@dataclass(frozen=True, eq=False)
class _Step:
    scores: Floats  # [member or their combination, row after L, class]
    taught: Ints  # [pick, (row, label, teacher)]

    @classmethod
    def of(cls, block: ScoreBlock, step: int) -> "_Step":
        teachers = np.full_like(block.rows, TOGETHER) if block.teachers is None else block.teachers
        taught = np.column_stack([block.rows, block.labels, teachers])[: block.n_taught[step]]
        return cls(block.by_class(step, slice(None)), taught)


def _picks(
    algorithm: Algorithm, task: Task, before: _Step, now: _Step, *, is_first: bool
) -> pd.DataFrame:
    """What is taught now and was not in the round before, and how sure its teacher was then."""
    known = set() if is_first else set(map(tuple, before.taught.tolist()))
    new = [own for own in dict.fromkeys(map(tuple, now.taught.tolist())) if own not in known]
    rows, labels, teachers = np.array(new, dtype=np.int64).reshape(-1, 3).T
    scores = before.scores[teachers, rows - task.n_labelled]
    if isinstance(algorithm, Teaching) and (plan := algorithm.teaching_plan(task)).sequential:
        for teacher in set(teachers.tolist()) - {0}:  # it had learned this round's earlier picks
            seen = np.vstack([before.taught, np.array(new)[teachers < teacher]])
            role = plan.roles[teacher]
            member = task.train_with(role.view, seen[:, 0], seen[:, 1], role.learner)
            scores[teachers == teacher] = member.scores[rows[teachers == teacher]]
    confidence = softmax(scores, axis=1)[np.arange(len(rows)), labels] if new else []
    return pd.DataFrame(
        {"row": rows, "teacher": teachers, "given": labels, "confidence": confidence}
    )


def _check(results: Results, run: dict[str, Any], accuracies: list[Any]) -> None:
    is_own = (pc.field("fit_id") == run["fit_id"]) & (pc.field("iteration") <= run["iterations"])
    parts = results.parts("iterations", ["fit_id", "iteration", "accuracy"])
    stored = {
        r["iteration"]: r["accuracy"] for part in parts for r in part.filter(is_own).to_pylist()
    }
    for number in range(max(len(accuracies), run["iterations"] + 1)):
        found = accuracies[number] if number < len(accuracies) else np.nan
        if not np.isclose(found, kept := stored.get(number, np.nan), rtol=0, atol=1e-9):
            raise InputError(
                f"run {run['run_id']} comes out otherwise now: at iteration {number} its accuracy is "
                f"{found:.4f}, and {kept:.4f} is stored. A component or a library has changed; "
                f"{results.folder}/provenance has the versions that were used."
            )


def _named(picks: pd.DataFrame, found: Found, in_corpus: Ints, n_members: int) -> pd.DataFrame:
    """Rows, teachers and classes as the user knows them."""
    corpus, method = found.corpus, found.fit.method
    rows = in_corpus[picks.row]
    in_source = np.array(source_rows(found.raw, corpus))[rows]
    views = [corpus.view_names[view] for view in corpus.views_in(method.views)]
    is_natural = method.split is not None and method.split.name == "natural"
    teachers = views if is_natural else [str(number + 1) for number in range(n_members)]
    together = (
        "oracle" if method.algorithm.component.asks_oracle else "all" if n_members > 1 else "1"
    )
    texts = {name: view for name, view in found.raw.views.items() if isinstance(view, list)}
    # An embedding's text mostly repeats the others.
    texts = {name: own for name, own in texts.items() if name not in found.raw.embeddings} or texts

    classes, truth = np.array(corpus.classes, dtype=object), corpus.labels[rows]
    return picks.assign(
        row=in_source + 1,
        teacher=np.array([*teachers, together], dtype=object)[picks.teacher],
        given=classes[picks.given],
        truth=np.where(truth == UNLABELLED, None, classes[truth]),
        text=["\n".join(own[row] for own in texts.values()) or None for row in in_source],
    )[COLUMNS].reset_index(drop=True)
