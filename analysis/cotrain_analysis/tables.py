"""Small helpers for the tables of rows that users pass to the analyses."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotrain_core.common.errors import InputError

TIE_DECIMALS = 12  # values that agree in so many decimals are tied


def as_columns(names: str | Sequence[str] | None) -> list[str]:
    """Return one name, several or none as a list without repeats."""
    return (
        [names] if isinstance(names, str) else list(dict.fromkeys(() if names is None else names))
    )


def require_columns(rows: pd.DataFrame, names: Iterable[str]) -> None:
    """Raise an InputError if the table lacks one of the columns."""
    for name in names:
        if name not in rows:
            similar = get_close_matches(str(name), list(map(str, rows.columns)))
            advice = f"Similar ones are {', '.join(similar)}." if similar else "Add it first."
            raise InputError(f'The table has no column "{name}". {advice}')


def as_numbers(rows: pd.DataFrame, name: str) -> NDArray[np.float64]:
    """Return a column as floats, with NaN where it is null, or raise an InputError."""
    try:
        numbers: NDArray[np.float64] = rows[name].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError(
            f'The column "{name}" does not hold numbers, so it can be no predictor or target. To '
            "compare only rows that agree in it, name it in `within`."
        ) from None
    return numbers


def group_numbers(rows: pd.DataFrame, columns: Sequence[str]) -> NDArray[np.int64]:
    """Return a number from 0 for each row, which is the same where rows agree in all `columns`."""
    groups = rows.groupby(as_columns(columns), dropna=False, sort=False)
    numbers: NDArray[np.int64] = groups.ngroup().to_numpy()
    return numbers


def exceeds(values: Any, limit: float = 0.0) -> Any:
    """Mark the values above `limit`. Two equal scores may differ by a rounding error, which is not."""
    return np.round(values - limit, TIE_DECIMALS) > 0
