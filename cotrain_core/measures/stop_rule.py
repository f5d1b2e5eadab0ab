"""Stopping once the classifiers have nothing left to tell each other."""

import numpy as np

from cotrain_core.arrays import Floats, Ints

NEVER = -1


def stopping_iteration(signal: Floats, threshold: float, patience: int) -> Ints:
    """When the rule fires, or NEVER, for each curve along the last axis of `signal`.

    It fires when the signal, having been above `threshold`, has been below it for `patience`
    rounds in a row. With few labels nobody is certain at first, so a low start does not count.
    """
    steps = np.arange(signal.shape[-1])
    has_been_above = np.logical_or.accumulate(signal > threshold, axis=-1)
    last_not_below = np.maximum.accumulate(np.where(signal < threshold, -1, steps), axis=-1)
    fires = has_been_above & (steps - last_not_below >= patience)
    return np.where(fires.any(axis=-1), fires.argmax(axis=-1), NEVER)
