"""The page's filters: the values that each offers, and the value that each row of a table has."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from cotrain_analysis.statistics.comparison import PLACE
from cotrain_analysis.sweeps.names import axis_values
from cotrain_analysis.sweeps.outcomes import CELL
from cotrain_analysis.sweeps.settings import PARTITION_COLUMNS, names_with_params

Keys = list[str | None]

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
        corpora: The key for each name of a data set, which is the name of its corpus.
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
        self.corpora = dict(zip(rows.dataset, rows.corpus, strict=True))
        self.corpora |= {corpus: corpus for corpus in self.values["dataset"]}
        self._lookups: dict[tuple[str, ...], dict[tuple[str, ...], Keys]] = {}

    def menus(self) -> list[dict[str, Any]]:
        """Return each filter's `name`, `title` and `values`."""
        return [
            {"name": name, "title": TITLES.get(name, name), "values": values}
            for name, values in self.values.items()
        ]

    def keys(self, table: pd.DataFrame) -> dict[str, list[Keys]]:
        """Return the rows' keys for each filter that can act on the table.

        A test of two methods has two keys for a filter, and passes if either does.
        """
        keys: dict[str, list[Keys]] = {name: [] for name in self.values}
        if "dataset" in table:
            keys["dataset"].append([self.corpora.get(name) for name in table.dataset.tolist()])
        for column in ("name" if "name" in table else "method", "against"):
            if column in table:
                for name, found in self._keys_by_label(table, column).items():
                    keys[name].append(found)
        for name in ("size", *self.axes):
            if name in table and not any(map(any, keys[name])):
                texts = [_as_text(value) for value in table[name].tolist()]
                keys[name] = [texts] if {*texts} <= {*self.values[name], None} else []
        return {name: columns for name, columns in keys.items() if any(map(any, columns))}

    def _keys_by_label(self, table: pd.DataFrame, column: str) -> dict[str, Keys]:
        """Return the keys for the method and the axes that follow from a column of labels."""
        place = tuple(
            name
            for name in PLACE
            if name in table and {*table[name].unique()} <= {*self.settings[name].unique()}
        )
        lookup, names = self._lookup(place), ["method", *self.axes]
        unknown: Keys = [None] * len(names)
        labels = zip(*(table[name].tolist() for name in (*place, column)), strict=True)
        found = [lookup.get(label, unknown) for label in labels]
        return {name: [keys[number] for keys in found] for number, name in enumerate(names)}

    def _lookup(self, place: tuple[str, ...]) -> dict[tuple[str, ...], Keys]:
        """Return those keys for the values of `place` and a label, which is a name or a method."""
        if place not in self._lookups:
            labelled = pd.concat(
                [self.settings.assign(label=self.settings[column]) for column in ("name", "method")]
            )
            groups = labelled.groupby([*place, "label"])[["method", *self.axes]]
            single_values = groups.first().where(groups.nunique() == 1).reset_index()
            self._lookups[place] = {
                tuple(row[: len(place) + 1]): [_as_text(value) for value in row[len(place) + 1 :]]
                for row in single_values.to_numpy().tolist()
            }
        return self._lookups[place]


def _as_text(value: Any) -> str | None:
    if pd.isna(value):
        return None
    return f"{value:.12g}" if isinstance(value, float) else str(value)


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
