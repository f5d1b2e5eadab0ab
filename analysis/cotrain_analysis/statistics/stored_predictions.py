"""The test predictions that a sweep stores with `predictions = true`, with classes as numbers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cotrain_analysis.sweeps.sweep import Sweep

Integers = NDArray[np.integer[Any]]

NO_ROUNDS = -1  # in place of the null k of a fit without rounds


class Predicted(NamedTuple):
    """One run's test set: each row's place in its source, its true class and its predicted class."""

    rows: Integers
    truth: Integers
    classes: Integers


@dataclass(frozen=True, eq=False)
class StoredPredictions:
    """The stored predictions of a sweep.

    Attributes:
        class_numbers: The number of each class name, over all corpora.
        test_sets: The source rows and their true classes, by partition id.
        predicted: The predicted classes, by fit id and k.
    """

    class_numbers: dict[str, int] = field(default_factory=dict)
    test_sets: dict[str, tuple[Integers, Integers]] = field(default_factory=dict)
    predicted: dict[tuple[str, int], Integers] = field(default_factory=dict)

    def of_runs(
        self, partition_ids: Iterable[str], fit_ids: Iterable[str], ks: pd.Series
    ) -> list[Predicted | None]:
        """Return the predictions of each run, or None for a run that has none stored."""
        rounds = ks.astype("Float64").fillna(NO_ROUNDS).astype(int).tolist()
        return [
            Predicted(*self.test_sets[partition_id], self.predicted[fit_id, k])
            if (fit_id, k) in self.predicted and partition_id in self.test_sets
            else None
            for partition_id, fit_id, k in zip(partition_ids, fit_ids, rounds, strict=True)
        ]


_ALREADY_READ: WeakKeyDictionary[Sweep, StoredPredictions] = WeakKeyDictionary()


def stored_predictions(sweep: Sweep) -> StoredPredictions:
    """Return the predictions in all the sweep's folders. They are read once for each `Sweep`."""
    if sweep not in _ALREADY_READ:
        _ALREADY_READ[sweep] = _read_predictions(sweep)
    return _ALREADY_READ[sweep]


def _read_predictions(sweep: Sweep) -> StoredPredictions:
    stored = StoredPredictions()
    for piece in _pieces(sweep, "partitions", ["partition_id", "test_rows", "test_labels"]):
        rows = _split(pc.list_flatten(piece["test_rows"]).to_numpy(), piece["test_rows"])
        truth = _as_class_numbers(piece["test_labels"], stored.class_numbers)
        test_sets = zip(rows, truth, strict=True)
        stored.test_sets.update(zip(piece["partition_id"].to_pylist(), test_sets, strict=True))
    for piece in _pieces(sweep, "predictions", ["fit_id", "k", "predicted"]):
        rounds = piece["k"].fill_null(NO_ROUNDS).to_pylist()
        keys = zip(piece["fit_id"].to_pylist(), rounds, strict=True)
        classes = _as_class_numbers(piece["predicted"], stored.class_numbers)
        stored.predicted.update(zip(keys, classes, strict=True))
    return stored


def _pieces(sweep: Sweep, table: str, columns: list[str]) -> Iterator[pa.Table]:
    for store in sweep.stores:
        yield from (piece for piece in store.read_in_pieces(table, columns) if len(piece))


def _as_class_numbers(lists: pa.ChunkedArray, class_numbers: dict[str, int]) -> list[Integers]:
    """Return each list of class names as numbers, and add new names to `class_numbers`."""
    names = pc.list_flatten(lists).cast(pa.large_string())
    for name in names.unique().to_pylist():
        class_numbers.setdefault(name, len(class_numbers))
    numbers = pc.index_in(names, pa.array(list(class_numbers), pa.large_string())).to_numpy()
    return _split(numbers.astype(np.min_scalar_type(len(class_numbers))), lists)


def _split(flat: Integers, lists: pa.ChunkedArray) -> list[Integers]:
    """Cut `flat` into pieces that are as long as the `lists`."""
    return np.split(flat, np.cumsum(pc.list_value_length(lists).to_numpy())[:-1])
