"""Runs a stored run again, checks it against the store, and lists and summarises its picks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.algorithms.teaching_plan import Teaching
from cotrain_core.algorithms.vote_baselines import TrainedOnVotes
from cotrain_core.arrays import UNLABELLED, Floats, Ints
from cotrain_core.common.errors import InputError
from cotrain_core.engine.score_block import ScoreBlock, by_class
from cotrain_core.engine.trajectory import trajectory
from cotrain_core.features.task import Member, Task
from cotrain_core.methods.axes import VOTE_BASELINES
from cotrain_core.methods.task_builder import TaskBuilder, as_handed_to
from cotrain_core.scores import predicted
from cotrain_corpus.raw_data import RawData
from cotrain_sweep.plan.partitions import draw_partition
from cotrain_sweep.replay.stored_run import RebuiltFit, find_run, rebuild_fit
from cotrain_sweep.spec import SpecSource
from cotrain_sweep.store.folder import Location
from cotrain_sweep.store.results import Results

# The index of the members' combination among their scores. It is also the teacher of a row that no
# single member picked.
COMBINED = -1
PICK_COLUMNS = ["row", "iteration", "teacher", "given", "truth", "confidence", "text"]
# The summary calls a fall in accuracy notable from this size, and from this many test rows.
NOTABLE_FALL, NOTABLE_TEST_ROWS = 0.02, 2.5
MAX_CONFUSIONS_SHOWN = 3


@dataclass(frozen=True, eq=False)
class Replay:
    """A stored run, seen from the inside.

    Attributes:
        run: Its row of the `runs` table.
        picks: A row for each pseudo-label: the `row` of the source (from 1), the `iteration`, the
            `teacher` that picked it, the class `given`, the `truth` if known, the teacher's
            `confidence`, and the row's `text`.
        iterations: A row for each `iteration`: its test `accuracy`, and its numbers of `picks` and of
            `wrong` picks.
        members: The fitted classifiers of the last iteration.
        classes: The classes' names, in the order of the members' scores.
        vote_baselines: The stored test accuracies of its `votes-alone` and `trained-on-votes`.
    """

    run: dict[str, Any]
    picks: pd.DataFrame
    iterations: pd.DataFrame
    members: Sequence[Member]
    classes: tuple[str, ...]
    is_read_from: Callable[[Path], bool]  # whether a path holds some of the run's data
    vote_baselines: Mapping[str, float]

    @property
    def summary(self) -> str:
        """Return a few sentences on how the run went."""
        return summarise(self.run, self.picks, self.iterations, self.vote_baselines)


def replay(
    out: Location, run_id: str, *, spec: SpecSource | None = None, trust: bool = False
) -> Replay:
    """Run a stored run again, and return its picks and its fitted members.

    Args:
        out: The store.
        run_id: The run's id, or enough of its beginning to tell it from the others.
        spec: The run's spec. It is needed only if the data was handed over in memory, or has moved.
        trust: Whether to import the modules that the store's own spec names, which runs their code.

    Raises:
        InputError: If the run's data or method cannot be found, or its accuracies now differ.
    """
    results = Results(out)
    run = find_run(results, run_id)
    rebuilt = rebuild_fit(results, run, spec, trust=trust)
    corpus, key, method = rebuilt.corpus, rebuilt.fit.partition, rebuilt.fit.method
    algorithm = method.algorithm.component
    rows = draw_partition(corpus, key.sizes, key.seed)
    task = TaskBuilder(corpus, rows, key.seed).task(method, run["k"] or 0)
    rows = as_handed_to(algorithm, rows)
    with threadpool_limits(1):  # as in a sweep, so that sums are added in the same order
        accuracies, picks, members = _trace(algorithm, task, corpus.labels[rows.test])
    _check_against_store(results, run, accuracies)
    picks = _in_users_terms(picks, rebuilt, np.concatenate(rows), len(members))
    wrong = picks[picks.truth.notna() & (picks.truth != picks.given)]
    iterations = pd.DataFrame(
        {
            "iteration": range(len(accuracies)),
            "accuracy": accuracies,
            "picks": np.bincount(picks.iteration, minlength=len(accuracies)),
            "wrong": np.bincount(wrong.iteration, minlength=len(accuracies)),
        }
    )
    baselines = _vote_baselines(results, run["run_id"]) if task.voters else {}
    return Replay(run, picks, iterations, members, corpus.classes, rebuilt.is_read_from, baselines)


def _vote_baselines(results: Results, run_id: str) -> dict[str, float]:
    """Return the stored accuracy of each of `VOTE_BASELINES` that the run is paired with."""
    pairs = results.baselines
    pairs = pairs[(pairs.run_id == run_id) & pairs.role.isin(VOTE_BASELINES)]
    runs = pairs.merge(results.runs, left_on="baseline_run_id", right_on="run_id")
    return dict(zip(runs.role, runs.accuracy, strict=True))


class _Trace(NamedTuple):
    accuracies: list[float]  # on the test set, by iteration
    picks: pd.DataFrame  # with rows, teachers and classes as the task numbers them
    members: Sequence[Member]  # at the last iteration


class _Snapshot(NamedTuple):
    """The state of a fit at one iteration."""

    scores: Floats  # [member or COMBINED, row after L, class]
    pseudo_labels: Ints  # [pick, (row, label, teacher)]


def _trace(algorithm: Algorithm, task: Task, test_labels: Ints) -> _Trace:
    """Follow a fit to its end, and note its accuracy and its new picks at each iteration."""
    accuracies: list[float] = []
    picks, previous = [], None
    for block in trajectory(algorithm, task):
        for step in range(len(block)):
            current = _take_snapshot(block, step)
            test_scores = current.scores[COMBINED, -len(test_labels) :]
            accuracies.append(float(np.mean(predicted(test_scores) == test_labels)))
            picks.append(_new_picks(algorithm, task, previous, current))
            previous = current
    table = pd.concat(picks, keys=range(len(picks)), names=["iteration"]).reset_index("iteration")
    return _Trace(accuracies, table, block.iteration(len(block) - 1).members)


def _take_snapshot(block: ScoreBlock, step: int) -> _Snapshot:
    teachers = np.full_like(block.rows, COMBINED) if block.teachers is None else block.teachers
    pseudo_labels = np.column_stack([block.rows, block.labels, teachers])[: block.n_taught[step]]
    return _Snapshot(by_class(block.scores[step]), pseudo_labels)


def _new_picks(
    algorithm: Algorithm, task: Task, previous: _Snapshot | None, current: _Snapshot
) -> pd.DataFrame:
    """Return the pseudo-labels that an iteration added, with their teachers' confidence then."""
    if previous is None:  # At iteration 0 every pseudo-label is new, and no earlier scores exist.
        previous, known = current, set()
    else:
        known = set(map(tuple, previous.pseudo_labels.tolist()))
    distinct = dict.fromkeys(map(tuple, current.pseudo_labels.tolist()))
    new = np.array([pick for pick in distinct if pick not in known], dtype=np.int64).reshape(-1, 3)
    rows, labels, teachers = new.T
    scores = previous.scores[teachers, rows - task.n_labelled]

    plan = algorithm.teaching_plan(task) if isinstance(algorithm, Teaching) else None
    if plan and plan.sequential:
        # Each teacher but the first was retrained on this round's earlier picks before it picked.
        for teacher in set(teachers.tolist()) - {0}:
            learned = np.vstack([previous.pseudo_labels, new[teachers < teacher]])
            role = plan.roles[teacher]
            member = task.train_with(role.view, learned[:, 0], learned[:, 1], role.learner)
            scores[teachers == teacher] = member.scores[rows[teachers == teacher]]
    if isinstance(algorithm, TrainedOnVotes):  # Its teacher is no member, and has only shares.
        counts = task.vote_counts[rows]
        confidence = counts[np.arange(len(rows)), labels] / counts.sum(axis=1)
    else:
        confidence = softmax(scores, axis=1)[np.arange(len(rows)), labels] if len(new) else []
    return pd.DataFrame(
        {"row": rows, "teacher": teachers, "given": labels, "confidence": confidence}
    )


def _check_against_store(results: Results, run: dict[str, Any], accuracies: list[float]) -> None:
    """Raise InputError unless the replay has the stored accuracy at every iteration."""
    in_run = (pc.field("fit_id") == run["fit_id"]) & (pc.field("iteration") <= run["iterations"])
    stored_accuracies = {
        row["iteration"]: row["accuracy"]
        for piece in results.survey.read_table("iterations", ["fit_id", "iteration", "accuracy"])
        for row in piece.filter(in_run).to_pylist()
    }
    for iteration in range(max(len(accuracies), run["iterations"] + 1)):
        replayed = accuracies[iteration] if iteration < len(accuracies) else np.nan
        stored = stored_accuracies.get(iteration, np.nan)
        if not np.isclose(replayed, stored, rtol=0, atol=1e-9):
            raise InputError(
                f"run {run['run_id']} comes out otherwise now: at iteration {iteration} its accuracy "
                f"is {replayed:.4f}, and {stored:.4f} is stored. A component or a library has changed; "
                f"{results.folder}/provenance has the versions that were used."
            )


def _in_users_terms(
    picks: pd.DataFrame, rebuilt: RebuiltFit, corpus_row_of_task_row: Ints, n_members: int
) -> pd.DataFrame:
    """Return the picks with the source's row numbers and texts, and with named teachers and classes."""
    corpus = rebuilt.corpus
    in_corpus = corpus_row_of_task_row[picks.row]
    in_source = corpus.source_rows[in_corpus]
    classes, truth = np.array(corpus.classes, dtype=object), corpus.labels[in_corpus]
    teachers = np.array(_teacher_names(rebuilt, n_members), dtype=object)[picks.teacher]
    picks = picks.assign(
        row=in_source + 1,
        teacher=teachers,
        given=classes[picks.given],
        truth=np.where(truth == UNLABELLED, None, classes[truth]),
        text=_texts_of(in_corpus, teachers.tolist(), rebuilt),
    )
    return picks[PICK_COLUMNS].reset_index(drop=True)


def _teacher_names(rebuilt: RebuiltFit, n_members: int) -> list[str]:
    """Return the name of each member, and last the name for COMBINED."""
    corpus, method = rebuilt.corpus, rebuilt.fit.method
    if method.split is not None and method.split.name == "natural":
        names = [corpus.view_names[view] for view in corpus.views_in(method.views)]
    else:
        names = [str(number) for number in range(1, n_members + 1)]
    if isinstance(method.algorithm.component, TrainedOnVotes):
        return [*names, "votes"]
    if method.algorithm.component.asks_oracle:
        return [*names, "oracle"]
    return [*names, "all" if n_members > 1 else "1"]


def _texts_of(rows: Ints, teachers: Sequence[str], rebuilt: RebuiltFit) -> list[str | None]:
    """Return the text of each of these rows of the corpus.

    A paired row has two, each after its view's name. Its teacher's leads, since tables cut the rest.
    """
    corpus, views = rebuilt.corpus, _text_views(rebuilt.raw)

    def own_text(row: int) -> str:
        return "\n".join(view[corpus.source_rows[row]] for view in views)

    if corpus.partners is None:
        return [own_text(row) or None for row in rows]
    first, second = corpus.view_names
    texts: list[str | None] = []
    for row, teacher in zip(rows, teachers, strict=True):
        both = [f"{first}: {own_text(row)}", f"{second}: {own_text(corpus.partners[row])}"]
        texts.append("\n".join(reversed(both) if teacher == second else both))
    return texts


def _text_views(raw: RawData) -> list[list[str]]:
    """Return the texts of each text view. An embedded one mostly repeats another, so it is a last resort."""
    joined = raw.joined_texts()
    return [joined] if joined else list(raw.text_views.values())


def summarise(
    run: dict[str, Any],
    picks: pd.DataFrame,
    iterations: pd.DataFrame,
    vote_baselines: Mapping[str, float] = {},
) -> str:
    """Return a few sentences on a run's accuracy and its picks, given those attributes of its replay."""
    split = f" on the {run['split']} split" if run["split"] else ""
    heading = (
        f'{run["algorithm"]}{split} with {run["learner"]}, on "{run["dataset"]}" with {run["labelled"]} '
        f"labels, seed {run['seed']}. The replay matches the stored accuracy at every iteration."
    )
    lines = [heading, *_describe_accuracy(iterations, run["test"])]
    if vote_baselines:
        scores = [
            f"{role} {vote_baselines[role]:.1%}"
            for role in VOTE_BASELINES
            if role in vote_baselines
        ]
        lines.append(f"Its baselines on the same test rows: {', '.join(scores)}.")
    return "\n".join([*lines, *_describe_picks(picks)])


def _describe_accuracy(iterations: pd.DataFrame, n_test_rows: int) -> Iterator[str]:
    accuracy = iterations.accuracy
    first, last, n_rounds = accuracy.iloc[0], accuracy.iloc[-1], len(accuracy) - 1
    if not n_rounds:
        yield f"It has no rounds. Test accuracy is {last:.1%}."
        return
    rounds = "round" if n_rounds == 1 else "rounds"
    yield f"Test accuracy went from {first:.1%} to {last:.1%} in {n_rounds} {rounds}."
    if accuracy.max() - last < max(NOTABLE_FALL, NOTABLE_TEST_ROWS / n_test_rows):
        yield f"Nothing went badly wrong: at its best, it was {accuracy.max():.1%}."
        return
    last_peak = int(accuracy[::-1].idxmax())
    losses = -accuracy.diff()[last_peak + 1 :]
    worst = iterations.loc[losses.idxmax()]
    verdict = "Things went wrong" if last < first else "It gained, but fell back"
    cause = f", when {worst.wrong:.0f} of {worst.picks:.0f} picks were wrong" if worst.wrong else ""
    yield (
        f"{verdict} from round {last_peak + 1}: it had reached {accuracy[last_peak]:.1%}, and never did "
        f"again. Most was lost in round {worst.iteration:.0f}, {100 * losses.max():.1f} points{cause}."
    )


def _describe_picks(picks: pd.DataFrame) -> Iterator[str]:
    if picks.empty:
        yield "It picked no rows."
    checked = picks.dropna(subset="truth")
    if len(checked) < len(picks):
        yield f"{len(picks) - len(checked):,} of its {len(picks):,} picks have no true label to check."
    if checked.empty:
        return
    is_wrong = checked.given != checked.truth
    wrong = checked[is_wrong]
    if wrong.empty:
        yield f"0 of {len(checked):,} picks were wrong."
        return
    yield (
        f"{len(wrong):,} of {len(checked):,} picks were wrong, the first in round "
        f"{wrong.iteration.min()}."
    )
    if checked.teacher.nunique() > 1:
        shares = is_wrong.groupby(checked.teacher).mean()
        by_teacher = [f"{teacher} {share:.0%}" for teacher, share in shares.items()]
        yield f"Wrong picks by teacher: {', '.join(by_teacher)}."
    counts = wrong.groupby(["truth", "given"]).size().nlargest(MAX_CONFUSIONS_SHOWN)
    confusions = [f'"{truth}" taken for "{given}" ({n:,})' for (truth, given), n in counts.items()]
    yield f"The classes most confused: {', '.join(confusions)}."
