"""Decorators that compile a function with numba.

numba takes about a second to import, so it is imported only when a function is compiled.
"""

import hashlib
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any

# numba's disk cache notices changes only in a function's own file. The kernel's functions call each
# other across files, and take constants and types from a few more. So each function is cached under
# a name that ends in EDITION, a hash of all those files.
_CORE = Path(__file__).parent
SOURCES = [
    *sorted(_CORE.glob("engine/kernel/*.py")),
    *(_CORE / name for name in ("arrays.py", "jit.py", "scores.py", "features/layout.py")),
]
EDITION = hashlib.sha256(b"".join(path.read_bytes() for path in SOURCES)).hexdigest()[:10]


def _njit(function: Callable[..., Any], **options: Any) -> Any:
    from numba import njit

    return njit(**options)(function)


def entry(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and keep the machine code on disk."""
    function.__qualname__ += f"_{EDITION}"
    try:
        return _njit(function, cache=True, error_model="numpy")
    except RuntimeError:  # numba found no folder to write to, so each process compiles for itself
        return _njit(function, error_model="numpy")


def lazy_entry(function: Callable[..., Any]) -> Any:
    """Apply `entry` at the first call, so that importing the function's module stays fast.

    Only Python can call the result, and the function can call no other compiled function.
    """

    @cache
    def compiled() -> Any:
        return entry(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return compiled()(*arguments)

    return call


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled code calls."""
    return _njit(function, error_model="numpy", no_cpython_wrapper=True)


def leaf(function: Callable[..., Any]) -> Any:
    """Compile an `inner` function that allocates no array.

    It does not count references to its arguments, which for tuples of many arrays would cost more
    than the arithmetic of a round.
    """
    return _njit(function, error_model="numpy", no_cpython_wrapper=True, _nrt=False)


def in_any_order(function: Callable[..., Any]) -> Any:
    """Compile a `leaf` function whose sums may be reordered, and so vectorised, as in BLAS."""
    return _njit(function, no_cpython_wrapper=True, _nrt=False, fastmath={"contract", "reassoc"})
