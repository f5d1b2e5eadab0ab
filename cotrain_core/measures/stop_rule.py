"""The rule that stops a fit once its classifiers have nothing left to teach each other."""

import numpy as np

from cotrain_core.arrays import Floats, Ints

NEVER = -1  # in place of an iteration, for something that did not happen


def stopping_iteration(signal: Floats, threshold: float, patience: int) -> Ints:
    """Return the iteration at which the rule fires, or `NEVER`, for each curve in `signal`.

    The rule fires when the signal has been above `threshold`, and then below it for `patience`
    iterations in a row. A low start does not count, since with few labels no classifier is certain
    at first. The last axis of `signal` is the iteration.
    """
    iterations = np.arange(signal.shape[-1])
    has_been_above = np.logical_or.accumulate(signal > threshold, axis=-1)
    last_not_below = np.maximum.accumulate(np.where(signal < threshold, -1, iterations), axis=-1)
    fires = has_been_above & (iterations - last_not_below >= patience)
    return np.where(fires.any(axis=-1), fires.argmax(axis=-1), NEVER)
