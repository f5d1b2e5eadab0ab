"""Compiles the kernels once for a machine, rather than in all its workers at the same time."""

import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock

from cotrain_core import jit
from cotrain_core.algorithms.relatives.rasco import Rasco
from cotrain_core.algorithms.vct import TwoLearners
from cotrain_core.common.ids import digest
from cotrain_core.engine.compiled import KINDS
from cotrain_core.engine.measuring import Hidden, measure
from cotrain_core.engine.trajectory import trajectory
from cotrain_core.features.features import Features
from cotrain_core.features.task import Task, View
from cotrain_core.learners.base import Learner
from cotrain_core.learners.naive_bayes import Multinomial
from cotrain_core.methods import defaults
from cotrain_core.methods.method import Method

LOCK_SECONDS = 300  # how long a worker waits for another to compile


def warm_up(method: Method) -> None:
    """Compile or load the kernels that a method needs, so that no fit's clock counts that time."""
    # Each mix of learners has its own compiled code, and so has RASCO, whose members pick together.
    used = [type(learner) for learner in method.learners]
    kinds = [kind for kind in KINDS if kind in used] or [Multinomial]
    _compile(kinds[0], kinds[-1], isinstance(method.algorithm.component, Rasco))


@cache
def _compile(first: type[Learner], second: type[Learner], is_rasco: bool) -> None:
    """Let one process fill numba's disk cache while the others wait, and then load from it."""
    edition = digest(f"{jit.EDITION} {Path(jit.__file__).stat().st_mtime} {jit.__file__}")
    lock = Path(tempfile.gettempdir(), f"cotrain-{edition}.lock")
    compiled_marker = lock.with_suffix(f".{first.__name__}-{second.__name__}-{is_rasco}")
    # The lock only saves work, so one that cannot be had (another user's, say) is passed over.
    with suppress(OSError):
        if not compiled_marker.exists():
            with FileLock(lock, timeout=LOCK_SECONDS):
                _run_tiny_fit(first(), second(), is_rasco)
                compiled_marker.touch()
    _run_tiny_fit(first(), second(), is_rasco)


def _run_tiny_fit(first: Learner, second: Learner, is_rasco: bool) -> None:
    """Run and measure a fit on six rows, two each in L, U and the test set."""
    labels, view = np.array([0, 1]), View(np.arange(6))
    task = Task(
        features=Features.of([np.eye(6)]),
        source_rows=np.arange(6),
        labels=labels,
        n_unlabelled=2,
        n_classes=2,
        natural=(view,),
        whole=view,
        learner=first,
        seed=0,
    )
    measure(
        trajectory(Rasco() if is_rasco else TwoLearners(second), task),
        Hidden(unlabelled=labels, validation=labels[:0], test=labels),
        n_labelled=2,
        n_classes=2,
        thresholds=[defaults.THRESHOLDS],
    )
