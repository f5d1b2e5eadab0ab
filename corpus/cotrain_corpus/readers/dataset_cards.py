"""The names of numbered classes, from the card (README.md) of a Hugging Face data set."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from cotrain_core.common.labels import normalised
from cotrain_corpus.tables.table import Table, is_whole_number

DEFAULT_SUBSET_FOLDER = "data"  # where a data set with one subset keeps its files


def with_class_names_from_card(table: Table, source: Path | str) -> Table:
    """Return the table with the class names in the card, if `source` is a local folder with one.

    Names that the files themselves give go first. Where the source has several subsets, only the
    names on which they all agree count.
    """
    if not isinstance(source, Path) or not source.is_dir():
        return table
    subsets = [_class_names(subset) for subset in _subsets_in(source.resolve())]
    if not subsets:
        return table
    class_names = {
        column: names
        for column, names in subsets[0].items()
        if all(subset.get(column) == names for subset in subsets) and _is_numbered(table, column)
    }
    return replace(table, class_names=class_names | table.class_names)


def _subsets_in(folder: Path) -> list[dict[str, Any]]:
    """Return the subsets on the folder's own card, or else its entry on the card above it."""
    return _read_card(folder) or [
        subset
        for subset in _read_card(folder.parent)
        if folder.name in (subset.get("config_name"), DEFAULT_SUBSET_FOLDER)
    ]


def _read_card(folder: Path) -> list[dict[str, Any]]:
    """Return the card's entry for each subset. A README that is no card has none, and is no fault."""
    with suppress(OSError, ValueError, yaml.YAMLError, LookupError, TypeError, RecursionError):
        front_matter = (folder / "README.md").read_text("utf-8-sig").lstrip().split("\n---")[0]
        # This loader leaves all values as text, so that a class called `no` does not become False.
        subsets = yaml.load(front_matter, yaml.BaseLoader)["dataset_info"]
        return [dict(subset) for subset in (subsets if isinstance(subsets, list) else [subsets])]
    return []


def _class_names(subset: dict[str, Any]) -> dict[str, list[str]]:
    """Return the names of the classes in the order of their numbers, by column."""
    class_names = {}
    for feature in subset.get("features", ()):
        with suppress(LookupError, TypeError):  # most features are no classes
            names = feature["dtype"]["class_label"]["names"]
            if not isinstance(names, list):
                names = [names[str(number)] for number in range(len(names))]
            if all(isinstance(name, str) for name in names):
                class_names[feature["name"]] = names
    return class_names


def _is_numbered(table: Table, column: str) -> bool:
    if column not in table.names:
        return False
    cells = map(normalised, table.columns[table.names.index(column)])
    return all(is_whole_number(cell) for cell in cells if cell)
