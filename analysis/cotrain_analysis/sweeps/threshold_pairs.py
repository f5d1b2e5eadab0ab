"""CA at each stored pair of thresholds, and the fits on which the pairs can be compared."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotrain_analysis.intervals import Floats
from cotrain_analysis.sweeps.signals import SCALES, WINDOWS, describe_pair, describe_thresholds

# A fit whose members give both posteriors and margins has a pair on each of these two scales.
PAIR_COLUMNS = {"confidence": ["alpha1", "alpha2"], "margin": ["margin_alpha1", "margin_alpha2"]}
MAIN_PAIR_COLUMNS = [*PAIR_COLUMNS["confidence"], *PAIR_COLUMNS["margin"]]


class ThresholdPair(NamedTuple):
    """The thresholds for being certain and uncertain, on one of the `SCALES`."""

    scale: str
    alpha1: float
    alpha2: float


class StoredCA(NamedTuple):
    """The CA of all fits at one pair of thresholds.

    Attributes:
        is_stored: For each fit, whether the pair is stored up to its last iteration.
        means: CA's means as [fit, window]. They are NaN where it is not stored, or is 0/0.
    """

    is_stored: NDArray[np.bool_]
    means: Floats


def ca_columns(stored: Mapping[ThresholdPair, StoredCA], positions: pd.Index) -> pd.DataFrame:
    """Return CA at `positions` for each pair, in columns such as "ca quantile 0.5 0.5 whole"."""
    columns = {
        f"ca {scale} {alpha1:.15g} {alpha2:.15g} {window}": means[positions, number]
        for (scale, alpha1, alpha2), (is_stored, means) in sorted(stored.items())
        if is_stored[positions].any()
        for number, window in enumerate(WINDOWS)
        if window in ("start", "whole")
    }
    return pd.DataFrame(columns, index=positions)


def comparable_ca(
    stored: Mapping[ThresholdPair, StoredCA], cases: pd.DataFrame
) -> Iterator[tuple[ThresholdPair, str, dict[str, Floats]]]:
    """Yield each pair that can be compared on `cases`, its description, and their CA in each window.

    On one scale and in one window, the same cases have a CA at every pair, and the rest have NaN.
    The index of `cases` holds their positions in `stored`.
    """
    positions = cases.index.to_numpy()
    for scale in SCALES:
        pairs = sorted(pair for pair in stored if pair.scale == scale)
        is_stored = np.array([stored[pair].is_stored[positions] for pair in pairs])
        if not is_stored.any():
            continue
        is_compared = _largest_set_of_pairs(is_stored)
        has_all_pairs = is_stored[is_compared].all(axis=0)
        pairs = [pair for pair, compared in zip(pairs, is_compared, strict=True) if compared]
        ca = np.array([stored[pair].means[positions] for pair in pairs])  # [pair, case, window]
        ca[:, ~has_all_pairs] = np.nan

        # A pair at which CA is mostly 0/0 is dropped, or it would leave the others few cases.
        is_usable = 2 * (~np.isnan(ca)).sum(axis=1, keepdims=True) >= has_all_pairs.sum()
        is_missing_somewhere = (np.isnan(ca) & is_usable).any(axis=0)
        ca[~is_usable | is_missing_somewhere] = np.nan

        main_pairs = cases.loc[has_all_pairs, MAIN_PAIR_COLUMNS].drop_duplicates()
        for pair, by_window in zip(pairs, ca, strict=True):
            yield pair, _describe(pair, main_pairs), dict(zip(WINDOWS, by_window.T, strict=True))


def _largest_set_of_pairs(is_stored: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return the largest set of pairs that any case has, from [pair, case]; of several, the commonest."""
    n_pairs = is_stored.sum(axis=0)
    sets, n_cases = np.unique(is_stored[:, n_pairs == n_pairs.max()], axis=1, return_counts=True)
    largest: NDArray[np.bool_] = sets[:, n_cases.argmax()]
    return largest


def _describe(pair: ThresholdPair, main_pairs: pd.DataFrame) -> str:
    """Return the pair in words, with the pair of the other kind of learner that was held fixed."""
    if pair.scale not in PAIR_COLUMNS:
        return describe_pair(*pair)
    replacements = dict(zip(PAIR_COLUMNS[pair.scale], pair[1:], strict=True))
    return describe_thresholds(main_pairs.assign(**replacements))
