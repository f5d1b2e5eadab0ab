"""The tables of a store, as DataFrames."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from cotrain_core.common.notes import Note
from cotrain_sweep.store.folder import Folder, Location
from cotrain_sweep.store.schema import TABLES
from cotrain_sweep.store.survey import survey

if TYPE_CHECKING:
    import pandas as pd


class Results:
    """The committed rows of a store, as they were when it was opened.

    Each table is read when it is first asked for. Damaged parts are left out, with a warning.

    Attributes:
        folder: The store's folder.
        survey: Which of its parts count.
        datasets: The facts of each data set, such as its classes and views, by name.
    """

    def __init__(self, out: Location) -> None:
        self.folder = Folder(out).require_results()
        self.survey = survey(self.folder)
        self.datasets: dict[str, Any] = self.survey.state.datasets
        for fault in self.survey.damaged.values():
            warnings.warn(
                f"{self.folder}: {fault}, so its rows are left out. Run the sweep to redo them.",
                stacklevel=2,
            )

    def read_in_pieces(self, table: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """Yield a table one part file at a time, for when it is too large to hold in memory."""
        return self.survey.read_table(table, columns)

    @property
    def data_notes(self) -> dict[str, list[Note]]:
        """Return the notes and warnings about each corpus, by its id, as they were last recorded."""
        return self.survey.data_notes

    def _read_frame(self, table: str) -> "pd.DataFrame":
        pieces = self.survey.read_table(table)
        return pa.concat_tables([TABLES[table].empty_table(), *pieces]).to_pandas()

    @cached_property
    def runs(self) -> "pd.DataFrame":
        """Return a row for each run, with its settings and its final accuracies."""
        return self._read_frame("runs")

    @cached_property
    def iterations(self) -> "pd.DataFrame":
        """Return a row for each fit and iteration, with the accuracies at that iteration."""
        return self._read_frame("iterations")

    @cached_property
    def ca(self) -> "pd.DataFrame":
        """Return CA and its counts for each fit, iteration, pair of members, set and thresholds."""
        return self._read_frame("ca")

    @cached_property
    def baselines(self) -> "pd.DataFrame":
        """Return a row for each run and role, with the id of the run that is its baseline."""
        return self._read_frame("baselines")

    @cached_property
    def measures(self) -> "pd.DataFrame":
        """Return the values of the further measures that the spec asked for."""
        return self._read_frame("measures")

    @cached_property
    def partitions(self) -> "pd.DataFrame":
        """Return the source rows, from 1, of each partition with predictions, and its test labels."""
        return self._read_frame("partitions")

    @cached_property
    def predictions(self) -> "pd.DataFrame":
        """Return for each fit and k the predicted classes, in the order of its `test_rows`."""
        return self._read_frame("predictions")

    @cached_property
    def errors(self) -> "pd.DataFrame":
        """Return a row for each failed attempt at a fit."""
        return self._read_frame("errors")
