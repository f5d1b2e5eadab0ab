"""The spec of a sweep: reading it from a TOML file or a mapping, and checking its keys.

Nothing here reads data or imports a user's code. The plan does both.
"""

import json
import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from pydantic import ConfigDict, PlainValidator, create_model

from cotrain_core.common import values
from cotrain_core.common.errors import InputError, located, suggestion
from cotrain_core.methods.axes import AXES, THRESHOLD_AXES, Axis
from cotrain_corpus.dataset import Dataset, Model, parse_block
from cotrain_corpus.encoding import decode

SpecSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
# The values of each axis. A value of None asks for the default that depends on the corpus.
# The keys in `GRID_OPTIONS` are no axes, and have one value each.
Grid: TypeAlias = dict[str, Any]

TOP_KEYS = ("baselines", "measures", "forecast", "predictions")  # They stand outside any block.
# The check and the default of each key of a [grid] block that is no axis. By default a block takes
# all its settings, and follows the `forecast` at the top of the spec.
GRID_OPTIONS = {
    "sample": (values.whole_number(1), None),
    "forecast": (values.flag, None),
    "thresholds": (values.one_of("product", "zip"), "product"),
}
MAX_SPEC_BYTES = 10 * 2**20
MAX_DEPTH = 32
TOO_DEEP = f"lists or tables are nested more than {MAX_DEPTH} deep, the limit. Check the brackets."


def _make_grid_field(axis: Axis) -> tuple[Any, Sequence[Any]]:
    """Return the type and the default of an axis, as pydantic wants them for a field."""
    assert axis.check
    check = values.axis(
        axis.check,
        of_lists=axis.column == "pair",
        ranges=axis.column == "count",
        table_form=axis.table_form,
    )
    if axis.name == "views":
        check = values.views_axis
    default = axis.default if isinstance(axis.default, range) else (axis.default,)
    return Annotated[Any, PlainValidator(check)], default


# A [grid] block has the key `dataset`, its options, and a key for each axis that a spec may set.
_GRID_FIELDS: dict[str, Any] = {
    "dataset": (Annotated[Any, PlainValidator(values.axis(values.name))], ()),
    **{
        name: (Annotated[Any, PlainValidator(check)], default)
        for name, (check, default) in GRID_OPTIONS.items()
    },
    **{name: _make_grid_field(axis) for name, axis in AXES.items() if axis.check},
}
_GridBlock = create_model("Grid", __config__=ConfigDict(extra="forbid"), **_GRID_FIELDS)

# The advice for a key that is valid, but not where the user put it. In a [[dataset]] block,
# `unlabelled` is more likely to mean `unlabelled_mark` than the axis.
MISPLACED = {
    **dict.fromkeys(_GRID_FIELDS.keys() - {"unlabelled"}, "is an axis. Move it under [grid]."),
    "sample": "chooses among the settings of a grid. Move it under [grid].",
    "thresholds": "says how a grid combines the thresholds of CA. Move it under [grid].",
    **dict.fromkeys(TOP_KEYS, "belongs at the top of the file, above every block."),
}


@dataclass(frozen=True)
class Spec:
    """A spec whose keys have been checked.

    Attributes:
        datasets: The [[dataset]] blocks.
        grids: The [grid] blocks. Each has every axis, with its default if the spec gives no value.
        baselines: Whether the plan adds the baselines of each run.
        measures: The extra measures, each a name or a table of a name and parameters.
        forecast: Whether the forecast's signals are stored too, for the grids that do not say.
        predictions: Whether each run's test predictions are stored, with the partitions' rows.
        name: What messages call the spec: its path, or "spec" for a mapping.
        folder: Where relative paths start, and where the user's modules are sought.
        text: The spec as it is kept with the results.
        suffix: The format of that text: ".toml", or ".json" for a mapping.
    """

    datasets: tuple[Dataset, ...]
    grids: tuple[Grid, ...]
    baselines: bool
    measures: Sequence[Any]
    forecast: bool
    predictions: bool
    name: str
    folder: Path
    text: str
    suffix: str

    def select_grids(self, dataset_name: str) -> list[Grid]:
        """Return the grids that apply to a data set: those that name it, or name none."""
        return [
            grid for grid in self.grids if not grid["dataset"] or dataset_name in grid["dataset"]
        ]


def read_spec(source: SpecSource) -> Spec:
    """Return the spec in a TOML file, or in a mapping with the same content.

    Raises:
        InputError: If the file cannot be read, or a key or a value is invalid.
    """
    if isinstance(source, Mapping):
        with located("spec"):
            _check_depth(source)
            content = _to_plain_python(source)
            text = json.dumps(content, indent=2, default=_to_json_value)
            return _parse(content, name="spec", folder=Path.cwd(), text=text, suffix=".json")
    path = Path(source)
    with located(path):
        text, content = _read_toml(path)
        _check_depth(content)
        folder = path.resolve().parent
        return _parse(content, name=str(path), folder=folder, text=text, suffix=".toml")


def _read_toml(path: Path) -> tuple[str, dict[str, Any]]:
    """Return the text of a TOML file, and its content."""
    try:
        if path.stat().st_size > MAX_SPEC_BYTES:
            raise InputError("this is too large to be a spec (the limit is 10 MiB).")
        text = decode(path.read_bytes())
        return text, tomllib.loads(text)
    except OSError as error:
        raise InputError(f"cannot read the spec ({error.strerror}). Check the path.") from None
    except UnicodeError:
        raise InputError("this cannot be read as text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"this is not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError(TOO_DEEP) from None


def _check_depth(content: Any, depth: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise InputError(TOO_DEEP)
    if isinstance(content, Mapping):
        for key, value in content.items():
            is_data_in_memory = key == "source" and isinstance(value, tuple)
            if not is_data_in_memory:
                _check_depth(value, depth + 1)
    elif type(content) is list:
        for value in content:
            _check_depth(value, depth + 1)


def _to_plain_python(value: Any) -> Any:
    """Return the value with Python's numbers and lists in place of NumPy's and pandas'.

    The data in `source`, and a loader's `params`, are left as they are.
    """
    if isinstance(value, Mapping):
        return {
            _to_plain_python(key): item if key in ("source", "params") else _to_plain_python(item)
            for key, item in value.items()
        }
    if type(value) in (list, tuple):
        return type(value)(map(_to_plain_python, value))
    return _to_plain_python(value.tolist()) if hasattr(value, "tolist") else value


def _to_json_value(value: Any) -> Any:
    """Return a range or a path as a spec would write it. Of data in memory, only name the type."""
    if isinstance(value, range):
        return {"start": value.start, "stop": value.stop, "step": value.step}
    return os.fspath(value) if isinstance(value, os.PathLike) else f"<{type(value).__name__}>"


def _parse(content: Mapping[str, Any], *, name: str, folder: Path, text: str, suffix: str) -> Spec:
    _check_top_keys(content)
    with located("baselines"):
        baselines = values.flag(content.get("baselines", True))
    with located("forecast"):
        forecast = values.flag(content.get("forecast", False))
    with located("predictions"):
        predictions = values.flag(content.get("predictions", False))
    with located("measures"):
        measures = content.get("measures", [])
        if measures != []:
            measures = values.axis(values.name_or_table)(measures)
    datasets = _parse_blocks(Dataset, "dataset", content["dataset"])
    grids = tuple(map(dict, _parse_blocks(_GridBlock, "grid", content.get("grid", {}))))
    datasets, grids = _split_into_levels(datasets, grids)
    _check_dataset_names(datasets, grids)
    _check_zipped_thresholds(grids)
    return Spec(
        datasets, grids, baselines, measures, forecast, predictions, name, folder, text, suffix
    )


def _check_top_keys(content: Mapping[str, Any]) -> None:
    valid_keys = ("dataset", "grid", *TOP_KEYS)
    for key in content:
        if key not in valid_keys:
            advice = MISPLACED.get(key) or f"is not a known key. {suggestion(key, valid_keys)}"
            raise InputError(f"{key} {advice}")
    if "dataset" not in content:
        raise InputError('dataset is missing. Add a [[dataset]] block, say with source = "digits".')


def _parse_blocks(model: type[Model], key: str, content: Any) -> tuple[Model, ...]:
    """Return the blocks called `key`, which the spec gives as one table or as a list of them."""
    blocks = [content] if isinstance(content, Mapping) else content
    are_tables = values.is_list(blocks) and all(isinstance(block, Mapping) for block in blocks)
    if not are_tables or not blocks:
        raise InputError(
            f"{key}: expected one or more [[{key}]] blocks, got {values.format_value(content)}."
        )
    return tuple(
        parse_block(model, key, block, f" (block {number})" if len(blocks) > 1 else "", MISPLACED)
        for number, block in enumerate(blocks, 1)
    )


def _split_into_levels(
    blocks: Sequence[Dataset], grids: Sequence[Grid]
) -> tuple[tuple[Dataset, ...], tuple[Grid, ...]]:
    """Return a data set for each level of `pair`, and grids that name those in place of the block."""
    _check_dataset_names(blocks, ())
    levels = {block.name: block.split_into_levels() for block in blocks}
    names = {name: [dataset.name for dataset in datasets] for name, datasets in levels.items()}

    def name_levels(grid: Grid) -> Grid:
        named = [level for name in grid["dataset"] for level in names.get(name, [name])]
        return {**grid, "dataset": tuple(dict.fromkeys(named))}

    datasets = tuple(dataset for datasets in levels.values() for dataset in datasets)
    return datasets, tuple(map(name_levels, grids))


def _check_zipped_thresholds(grids: Sequence[Grid]) -> None:
    for number, grid in enumerate(grids, 1):
        lengths = {axis: len(grid[axis]) for axis in THRESHOLD_AXES if len(grid[axis]) > 1}
        if grid["thresholds"] == "zip" and len(set(lengths.values())) > 1:
            which = f" (block {number})" if len(grids) > 1 else ""
            listed = ", ".join(f"{axis} has {length:,} pairs" for axis, length in lengths.items())
            raise InputError(
                f'grid.thresholds{which}: "zip" reads the lists side by side, but {listed}. Give '
                "them the same length, or a single pair."
            )


def _check_dataset_names(datasets: Sequence[Dataset], grids: Sequence[Grid]) -> None:
    names = [dataset.name for dataset in datasets]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f'dataset.name: "{name}" is used twice. Give each its own name.')
    for grid in grids:
        for name in grid["dataset"]:
            if name not in names:
                raise InputError(f'grid.dataset: there is no "{name}". {suggestion(name, names)}')
