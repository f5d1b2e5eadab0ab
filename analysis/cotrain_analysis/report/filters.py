"""The page's filters: the values that each offers, and the value that each row of a table has."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from cotrain_analysis.statistics.comparison import PLACE
from cotrain_analysis.sweeps.names import axis_values
from cotrain_analysis.sweeps.outcomes import CELL
from cotrain_analysis.sweeps.settings import PARTITION_COLUMNS, names_with_params

TITLES = {"dataset": "Data set", "method": "Method", "size": "Labelled size"}


class Filters:
    """The filters for data set, method, size and each varied axis.

    A row's *key* for a filter is its value as the filter's menu shows it. The key is null if the
    row has no single value, as supervised learning has no m. Such a row passes the filter.

    Attributes:
        axes: The varied axes.
        settings: A row for each size, data set and name before any choice, with those names and
            with its value as text on each of the `axes`, and on m and k.
        values: The values that each filter offers, in order.
    """

    def __init__(self, outcomes: pd.DataFrame, varied_axes: Sequence[str]) -> None:
        self.axes = list(varied_axes)
        rows = outcomes[~outcomes.duplicated(CELL)].sort_values("size_order", kind="stable")
        texts = {axis: _axis_texts(rows, axis) for axis in ("m", "k", *self.axes)}
        self.settings = rows[[*CELL, "corpus", "method", "variant"]].assign(**texts)
        self.values = {
            "dataset": in_natural_order(rows.corpus),
            "method": in_natural_order(rows.method),
            "size": list(rows["size"].unique()),
            **{axis: in_natural_order(texts[axis].dropna()) for axis in self.axes},
        }
        # A table may call a row by its name, or by its method alone.
        self._labelled = pd.concat(
            [self.settings.assign(label=self.settings[column]) for column in ("name", "method")]
        )

    def menus(self) -> list[dict[str, Any]]:
        """Return each filter's `name`, `title` and `values`."""
        return [
            {"name": name, "title": TITLES.get(name, name), "values": values}
            for name, values in self.values.items()
        ]

    def keys(self, table: pd.DataFrame) -> dict[str, list[pd.Series]]:
        """Return the rows' keys for each filter that can act on the table.

        A test of two methods has two keys for a filter, and passes if either does.
        """
        keys: dict[str, list[pd.Series]] = {name: [] for name in self.values}
        corpora = dict(zip(self.settings.dataset, self.settings.corpus, strict=True))
        corpora |= {corpus: corpus for corpus in self.values["dataset"]}
        if "dataset" in table:
            keys["dataset"].append(table.dataset.map(corpora))
        for column in ("name" if "name" in table else "method", "against"):
            if column in table:
                for name, key in self._keys_by_label(table, column).items():
                    keys[name].append(key)
        for name in ("size", *self.axes):
            if name in table and not keys[name]:
                texts = axis_values(table, name).where(table[name].notna())
                if texts.notna().any() and texts.dropna().isin(self.values[name]).all():
                    keys[name].append(texts)
        return {name: columns for name, columns in keys.items() if columns}

    def _keys_by_label(self, table: pd.DataFrame, column: str) -> dict[str, pd.Series]:
        """Return the keys that follow from a column of names or of methods."""
        place = [
            name for name in PLACE if name in table and table[name].isin(self.settings[name]).all()
        ]
        groups = self._labelled.groupby([*place, "label"])[["method", *self.axes]]
        single_values = groups.first().where(groups.nunique() == 1)
        labels = table[place].assign(label=table[column].astype("str"))
        keys = labels.join(single_values, on=[*place, "label"])
        return {name: keys[name] for name in single_values if keys[name].notna().any()}


def in_natural_order(texts: Iterable[str]) -> list[str]:
    """Return the distinct texts, sorted so that "m=2" comes before "m=10"."""

    def parts(text: str) -> list[str | float]:
        pieces = re.split(r"([0-9]+(?:\.[0-9]+)?)", text)
        return [float(piece) if place % 2 else piece for place, piece in enumerate(pieces)]

    return sorted(dict.fromkeys(texts), key=parts)


def _axis_texts(rows: pd.DataFrame, axis: str) -> pd.Series:
    """Return each row's value on an axis as text, or null if the axis does not apply to it."""
    if axis == "m":
        return rows.m_in_spec
    if axis == "algorithm":
        return rows.variant
    if f"{axis}_params" in rows:
        return names_with_params(rows, axis)
    texts = axis_values(rows, axis)
    # In a fit with rounds, null is a value too: a null pool is all of U.
    return texts if axis in PARTITION_COLUMNS else texts.where(rows[axis].notna() | rows.k.notna())
