"""The names of numbered classes, from the card (README.md) of a Hugging Face data set."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from cotrain_core.common.labels import identity
from cotrain_corpus.tables.table import Table, is_a_number


def with_card(table: Table, folder: Path) -> Table:
    """Names that the files themselves give go first. A subset's card lies in the folder above."""
    subsets = _subsets(folder) or [
        own
        for own in _subsets(folder.parent)
        if folder.name in (own.get("config_name"), "data")  # where the only subset is kept
    ]
    found = [_class_names(own) for own in subsets]
    names = {
        column: classes
        for column, classes in (found[0] if found else {}).items()
        if column not in table.class_names
        and all(own.get(column) == classes for own in found)
        and _is_numbered(table, column)
    }
    return replace(table, class_names=names | table.class_names)


def _subsets(folder: Path) -> list[dict[str, Any]]:
    """None from any other README, which is no fault of the data."""
    with suppress(OSError, ValueError, yaml.YAMLError, LookupError, TypeError, RecursionError):
        front = (folder / "README.md").read_text("utf-8-sig").lstrip().split("\n---")[0]
        info = yaml.load(front, yaml.BaseLoader)["dataset_info"]  # all as text: `no` is a class
        return [dict(own) for own in (info if isinstance(info, list) else [info])]
    return []


def _class_names(subset: dict[str, Any]) -> dict[str, list[str]]:
    found = {}
    for feature in subset.get("features", ()):
        with suppress(LookupError, TypeError):
            names = feature["dtype"]["class_label"]["names"]
            if not isinstance(names, list):
                names = [names[str(number)] for number in range(len(names))]
            if all(isinstance(own, str) for own in names):
                found[feature["name"]] = names
    return found


def _is_numbered(table: Table, column: str) -> bool:
    return column in table.names and all(
        is_a_number(own) or not own
        for own in map(identity, table.columns[table.names.index(column)])
    )
