"""Reads a store into DataFrames."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from cotrain_sweep.store.folder import Folder, Location
from cotrain_sweep.store.schema import TABLES
from cotrain_sweep.store.survey import survey

if TYPE_CHECKING:
    import pandas as pd


class Results:
    """The committed rows of a store, as they were when it was opened.

    Each table is read when it is first asked for.
    """

    def __init__(self, out: Location) -> None:
        self.folder = Folder(out).require_results()
        self.survey = survey(self.folder)
        self.datasets: dict[str, Any] = self.survey.about["datasets"]
        for fault in self.survey.damaged.values():
            warnings.warn(
                f"{self.folder}: {fault}, so its rows are left out. Run the sweep to redo them.",
                stacklevel=2,
            )

    def parts(self, table: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """A table piece by piece, for when it is too large to hold."""
        return self.survey.tables(table, columns)

    def _frame(self, table: str) -> "pd.DataFrame":
        return pa.concat_tables([TABLES[table].empty_table(), *self.parts(table)]).to_pandas()

    @cached_property
    def runs(self) -> "pd.DataFrame":
        return self._frame("runs")

    @cached_property
    def iterations(self) -> "pd.DataFrame":
        return self._frame("iterations")

    @cached_property
    def ca(self) -> "pd.DataFrame":
        return self._frame("ca")

    @cached_property
    def baselines(self) -> "pd.DataFrame":
        return self._frame("baselines")

    @cached_property
    def measures(self) -> "pd.DataFrame":
        return self._frame("measures")

    @cached_property
    def errors(self) -> "pd.DataFrame":
        return self._frame("errors")
