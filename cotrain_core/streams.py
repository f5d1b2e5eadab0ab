"""Named random streams, so that no random choice disturbs another.

Only PCG64's raw output is used: NumPy keeps that stable, unlike the methods of `Generator`.
"""

import hashlib

import numpy as np
from numpy.typing import NDArray

from cotrain_core.arrays import Bools, Floats, Ints


def _raw(seed: int, name: str, size: int) -> NDArray[np.uint64]:
    digest = hashlib.blake2b(f"{seed}/{name}".encode(), digest_size=16).digest()
    return np.random.PCG64(int.from_bytes(digest, "little")).random_raw(size)


def uniform(seed: int, name: str, size: int) -> Floats:
    """`size` numbers in [0, 1). A longer draw begins with the shorter one."""
    return (_raw(seed, name, size) >> np.uint64(11)) * 2.0**-53


def permutation(seed: int, name: str, size: int) -> Ints:
    """The numbers below `size`, shuffled."""
    return np.argsort(_raw(seed, name, size))


def lower_half(seed: int, name: str, size: int) -> Bools:
    """Marks the first half of `permutation`, without sorting."""
    raw = _raw(seed, name, size)
    marks: Bools = raw < np.partition(raw, size // 2)[size // 2]
    return marks
