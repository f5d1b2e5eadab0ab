"""The spec: what a sweep's TOML file may say, checked before any data is read."""

import json
import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, PlainValidator, ValidationError

from cotrain_sweep import values
from cotrain_sweep.data.decoding import decode
from cotrain_sweep.data.options import Dataset
from cotrain_sweep.errors import InputError, located, suggestion

SpecSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
Model = TypeVar("Model", bound=BaseModel)
Axis: TypeAlias = Sequence[Any]
MAX_SPEC_BYTES = 10 * 2**20


def _axis(check: values.Check, **forms: bool) -> PlainValidator:
    return PlainValidator(values.axis(check, **forms))


class Grid(BaseModel):
    """One block of axes. A default of None is settled by the data set; see `docs/spec.md`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    dataset: Annotated[Axis, _axis(values.name)] = ()
    algorithm: Annotated[Axis, _axis(values.name_or_table)] = ("co-training",)
    split: Annotated[Axis, _axis(values.name_or_table)] = (None,)
    learner: Annotated[Axis, _axis(values.name_or_table)] = ("multinomial-nb",)
    views: Annotated[Axis, _axis(values.view_names, of_lists=True)] = (None,)
    seed: Annotated[Axis, _axis(values.whole(0), ranges=True)] = range(10)
    labelled: Annotated[Axis, _axis(values.size(1, rest=False), ranges=True)] = (None,)
    unlabelled: Annotated[Axis, _axis(values.size(0, rest=True), ranges=True)] = (None,)
    test: Annotated[Axis, _axis(values.size(1, rest=True), ranges=True)] = (None,)
    balanced: Annotated[Axis, _axis(values.flag)] = (False,)
    m: Annotated[Axis, _axis(values.whole(1, 10**9), ranges=True)] = (1,)
    k: Annotated[Axis, _axis(values.whole(0), ranges=True)] = (30,)
    doc_length: Annotated[Axis, _axis(values.doc_length)] = (None,)
    quota: Annotated[Axis, _axis(values.one_of("equal", "proportional"))] = ("equal",)
    pool: Annotated[Axis, _axis(values.pool_size, ranges=True)] = (None,)
    select: Annotated[Axis, _axis(values.one_of("confident", "random"))] = ("confident",)
    alpha: Annotated[Axis, _axis(values.thresholds(1), of_lists=True)] = ((0.8, 0.6),)
    margin_alpha: Annotated[Axis, _axis(values.thresholds(1e9), of_lists=True)] = ((1.0, 0.8),)
    quantile_alpha: Annotated[Axis, _axis(values.thresholds(1), of_lists=True)] = (None,)


@dataclass(frozen=True)
class Spec:
    datasets: tuple[Dataset, ...]
    grids: tuple[Grid, ...]
    baselines: bool
    name: str  # how messages refer to it
    folder: Path  # relative paths and the user's modules are looked for here
    text: str  # as it is kept with the results
    suffix: str


def read_spec(source: SpecSource) -> Spec:
    """From a TOML file, or from a mapping with the same content."""
    if isinstance(source, Mapping):
        text = json.dumps(source, indent=2, default=lambda value: f"<{type(value).__name__}>")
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
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"this is not valid TOML: {error}.") from None
        return Spec(*_parse(content), str(path), path.resolve().parent, text, ".toml")


def _parse(content: Mapping[str, Any]) -> tuple[tuple[Dataset, ...], tuple[Grid, ...], bool]:
    top_keys = ("dataset", "grid", "baselines")
    for key in content:
        if key not in top_keys:
            raise _unknown_key(key, key, top_keys)
    if "dataset" not in content:
        raise InputError('dataset is missing. Add a [[dataset]] block, say with source = "digits".')
    with located("baselines"):
        baselines = values.flag(content.get("baselines", True))
    datasets = _blocks(Dataset, "dataset", content["dataset"])
    grids = _blocks(Grid, "grid", content.get("grid", {}))
    names = [dataset.name for dataset in datasets]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f'dataset.name: "{name}" is used twice. Give each its own name.')
    for grid in grids:
        for name in set(grid.dataset) - set(names):
            raise InputError(f'grid.dataset: there is no "{name}". {suggestion(name, names)}')
    return datasets, grids, baselines


def _blocks(model: type[Model], key: str, content: Any) -> tuple[Model, ...]:
    blocks = [content] if isinstance(content, Mapping) else content
    if not (values.is_list(blocks) and blocks and all(isinstance(b, Mapping) for b in blocks)):
        raise InputError(
            f"{key}: expected one or more [[{key}]] blocks, got {values.shown(content)}."
        )
    return tuple(
        parse_block(model, key, block, f" (block {number})" if len(blocks) > 1 else "")
        for number, block in enumerate(blocks, 1)
    )


def parse_block(model: type[Model], key: str, block: Mapping[str, Any], which: str = "") -> Model:
    try:
        return model.model_validate(block)
    except ValidationError as invalid:
        # A misspelt key explains a missing one, so it is told first.
        error = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
    name = str(error["loc"][0]) if error["loc"] else ""
    place = f"{key}.{name}".rstrip(".") + which
    if error["type"] == "extra_forbidden":
        raise _unknown_key(place, name, list(model.model_fields))
    if error["type"] == "missing":
        raise InputError(f"{place} is missing. Add it.")
    if error["type"] == "value_error":
        raise InputError(f"{place}: {error['ctx']['error']}")
    raise InputError(f"{place}: {error['msg'].lower()}, got {values.shown(error['input'])}.")


def _unknown_key(place: str, key: str, valid: Sequence[str]) -> InputError:
    if key == "baselines":
        return InputError(f"{place} belongs at the top of the file, above every block.")
    if key in Grid.model_fields and key != "unlabelled":
        return InputError(f"{place} is an axis. Move it under [grid].")
    return InputError(f"{place} is not a known key. {suggestion(key, valid)}")
