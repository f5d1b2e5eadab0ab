"""The spec: what a sweep's TOML file may say, checked before any data is read."""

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
from cotrain_core.methods.axes import AXES, Axis
from cotrain_corpus.dataset import Dataset, Model, parse_block
from cotrain_corpus.encoding import decode

SpecSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
Grid: TypeAlias = dict[str, Sequence[Any]]  # each axis's values; None leaves one to the plan
TOP_KEYS = ("baselines", "measures", "forecast")
MAX_SPEC_BYTES = 10 * 2**20
MAX_DEPTH = 32
TOO_DEEP = f"lists or tables are nested more than {MAX_DEPTH} deep, the limit. Check the brackets."


def _field(axis: Axis) -> tuple[Any, Sequence[Any]]:
    assert axis.check
    of_lists = axis.column == "pair" or axis.name == "views"
    check = values.axis(axis.check, of_lists=of_lists, ranges=axis.column == "count")
    default = axis.default if isinstance(axis.default, range) else (axis.default,)
    return Annotated[Any, PlainValidator(check)], default


_FIELDS: dict[str, Any] = {name: _field(axis) for name, axis in AXES.items() if axis.check}
_GridBlock = create_model(
    "Grid",
    __config__=ConfigDict(extra="forbid"),
    dataset=(Annotated[Any, PlainValidator(values.axis(values.name))], ()),
    **_FIELDS,
)
# What to tell the user of a key that is valid, but not where they put it
MISPLACED = {
    **dict.fromkeys(
        _GridBlock.model_fields.keys() - {"unlabelled"}, "is an axis. Move it under [grid]."
    ),
    **dict.fromkeys(TOP_KEYS, "belongs at the top of the file, above every block."),
}


@dataclass(frozen=True)
class Spec:
    datasets: tuple[Dataset, ...]
    grids: tuple[Grid, ...]
    baselines: bool
    measures: Sequence[Any]  # names, or tables with parameters
    forecast: bool
    name: str  # how messages refer to it
    folder: Path  # relative paths and the user's modules are looked for here
    text: str  # as it is kept with the results
    suffix: str


def read_spec(source: SpecSource) -> Spec:
    """From a TOML file, or from a mapping with the same content."""
    if isinstance(source, Mapping):
        with located("spec"):
            check_depth(source)
        source = _plain(source)
        text = json.dumps(source, indent=2, default=_as_json)
        with located("spec"):
            return Spec(*_parse(source), "spec", Path.cwd(), text, ".json")
    path = Path(source)
    with located(path):
        try:
            if path.stat().st_size > MAX_SPEC_BYTES:
                raise InputError("this is too large to be a spec (the limit is 10 MiB).")
            text = decode(path.read_bytes())
            content = tomllib.loads(text)
        except OSError as error:
            raise InputError(f"cannot read the spec ({error.strerror}). Check the path.") from None
        except UnicodeError:
            raise InputError("this cannot be read as text. Save it as UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"this is not valid TOML: {error}.") from None
        except RecursionError:
            raise InputError(TOO_DEEP) from None
        check_depth(content)
        return Spec(*_parse(content), str(path), path.resolve().parent, text, ".toml")


def check_depth(content: Any, depth: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise InputError(TOO_DEEP)
    if isinstance(content, Mapping):
        # A pair is data in memory, which may be large.
        inner = [
            value
            for key, value in content.items()
            if key != "source" or not isinstance(value, tuple)
        ]
    else:
        inner = content if type(content) is list else []
    for value in inner:
        check_depth(value, depth + 1)


def _plain(value: Any) -> Any:
    """NumPy's and pandas' numbers and arrays as Python's own. The data is left as it is."""
    if isinstance(value, Mapping):
        return {
            _plain(key): own if key in ("source", "params") else _plain(own)
            for key, own in value.items()
        }
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return _plain(value.tolist()) if hasattr(value, "tolist") else value


def _as_json(value: Any) -> Any:
    """As a spec could say it; data in memory is only named."""
    if isinstance(value, range):
        return {"start": value.start, "stop": value.stop, "step": value.step}
    return os.fspath(value) if isinstance(value, os.PathLike) else f"<{type(value).__name__}>"


def _parse(
    content: Mapping[str, Any],
) -> tuple[tuple[Dataset, ...], tuple[Grid, ...], bool, Sequence[Any], bool]:
    top_keys = ("dataset", "grid", *TOP_KEYS)
    for key in content:
        if key not in top_keys:
            advice = MISPLACED.get(key) or f"is not a known key. {suggestion(key, top_keys)}"
            raise InputError(f"{key} {advice}")
    if "dataset" not in content:
        raise InputError('dataset is missing. Add a [[dataset]] block, say with source = "digits".')
    with located("baselines"):
        baselines = values.flag(content.get("baselines", True))
    with located("forecast"):
        forecast = values.flag(content.get("forecast", False))
    with located("measures"):
        listed = content.get("measures", [])
        measures = [] if listed == [] else values.axis(values.name_or_table)(listed)
    datasets = _blocks(Dataset, "dataset", content["dataset"])
    grids = tuple(map(dict, _blocks(_GridBlock, "grid", content.get("grid", {}))))
    names = [dataset.name for dataset in datasets]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f'dataset.name: "{name}" is used twice. Give each its own name.')
    for grid in grids:
        for name in set(grid["dataset"]) - set(names):
            raise InputError(f'grid.dataset: there is no "{name}". {suggestion(name, names)}')
    return datasets, grids, baselines, measures, forecast


def _blocks(model: type[Model], key: str, content: Any) -> tuple[Model, ...]:
    blocks = [content] if isinstance(content, Mapping) else content
    if not (values.is_list(blocks) and blocks and all(isinstance(b, Mapping) for b in blocks)):
        raise InputError(
            f"{key}: expected one or more [[{key}]] blocks, got {values.shown(content)}."
        )
    return tuple(
        parse_block(model, key, block, f" (block {number})" if len(blocks) > 1 else "", MISPLACED)
        for number, block in enumerate(blocks, 1)
    )
