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
from cotrain_core.features.task import Task, View
from cotrain_core.features.views import Features
from cotrain_core.learners.base import Learner
from cotrain_core.learners.naive_bayes import Multinomial
from cotrain_core.methods import defaults
from cotrain_core.methods.method import Method


def _tiny_fit(first: Learner, second: Learner, together: bool) -> None:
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
        trajectory(Rasco() if together else TwoLearners(second), task),
        Hidden(labels, labels[:0], labels),
        2,
        2,
        [defaults.THRESHOLDS],
    )


def warm_up(method: Method) -> None:
    """Before a fit's clock starts. Each mix of learners has compiled code of its own."""
    kinds = [type(own) for own in method.learners]
    kinds = [kind for kind in KINDS if kind in kinds] or [Multinomial]
    _compile(kinds[0], kinds[-1], isinstance(method.algorithm.component, Rasco))


@cache
def _compile(first: type[Learner], second: type[Learner], together: bool) -> None:
    edition = digest(f"{jit.EDITION} {Path(jit.__file__).stat().st_mtime} {jit.__file__}")
    lock = Path(tempfile.gettempdir(), f"cotrain-{edition}.lock")
    compiled = lock.with_suffix(f".{first.__name__}-{second.__name__}-{together}")
    # The lock only saves work, so one that cannot be had (another user's, say) is passed over.
    with suppress(OSError):
        if not compiled.exists():
            with FileLock(lock, timeout=300):
                _tiny_fit(first(), second(), together)
                compiled.touch()
    _tiny_fit(first(), second(), together)
