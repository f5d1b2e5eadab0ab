"""Compiles a function once, and keeps it on disk."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

# numba's cache watches only a function's own file. The kernel's call each other across files, and
# take constants and types from a few more, so each is cached under a name that changes with any.
_CORE = Path(__file__).parent
SOURCES = [
    *sorted(_CORE.glob("engine/kernel/*.py")),
    *(_CORE / name for name in ("arrays.py", "jit.py", "scores.py", "features/layout.py")),
]
EDITION = hashlib.sha256(b"".join(path.read_bytes() for path in SOURCES)).hexdigest()[:10]

inner: Any = njit(error_model="numpy", no_cpython_wrapper=True)  # called from compiled code only
# For one that makes no array. It then counts no references to those that it is handed, which for
# tuples of many arrays costs more than a round's arithmetic.
leaf: Any = njit(error_model="numpy", no_cpython_wrapper=True, _nrt=False)
# A leaf whose sums may be reordered, and so vectorised, as BLAS does with its own.
in_any_order: Any = njit(no_cpython_wrapper=True, _nrt=False, fastmath={"contract", "reassoc"})


def entry(function: Callable[..., Any]) -> Any:
    """For a function that Python calls."""
    function.__qualname__ += f"_{EDITION}"
    try:
        return njit(cache=True, error_model="numpy")(function)
    except RuntimeError:  # numba found no folder to write to, so each process compiles for itself
        return njit(error_model="numpy")(function)
