"""Opens the data that `init`, `advise` or `label` is pointed at: a data file, or a spec."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cotrain_sweep.data.corpus import Corpus, prepare
from cotrain_sweep.data.parts import are_official
from cotrain_sweep.data.raw import RawData
from cotrain_sweep.data.readers.files import resolve
from cotrain_sweep.data.sources import load_raw
from cotrain_sweep.data.tables.guessing import guess_preparation
from cotrain_sweep.errors import InputError, located, suggestion
from cotrain_sweep.spec.dataset import Dataset, view_columns
from cotrain_sweep.spec.reading import parse_block, read_spec


@dataclass(frozen=True, eq=False)
class Opened:
    keys: dict[str, Any]  # of a [[dataset]] block that gives this corpus with no guessing
    raw: RawData
    corpus: Corpus
    folder: Path  # that its paths are relative to

    def is_read_from(self, path: Path) -> bool:
        views = (self.keys.get("views") or {}).values()
        source = self.keys["source"]
        sources = [*(source if isinstance(source, list) else [source]), self.keys.get("path")]
        sources += [view_columns(view).source for view in views]
        inputs = [Path(resolve(own, self.folder)).resolve() for own in sources if own]
        return any(
            path.resolve().is_relative_to(own) or path.resolve().match(str(own)) for own in inputs
        )


def open_data(data: str, overrides: Mapping[str, Any], *, by_parts: bool = False) -> Opened:
    """`overrides` are keys of a [[dataset]] block; in a spec, `name` chooses among its data sets.

    `by_parts` keeps official parts apart, as a sweep should. Labelling learns from all rows.
    """
    is_spec = data.lower().endswith(".toml")
    keys, folder = (
        _from_spec(data, overrides.get("name")) if is_spec else ({"source": data}, Path())
    )
    if {"text", "views"} & overrides.keys():
        keys = {key: value for key, value in keys.items() if key not in ("text", "views")}
    keys = {**keys, **overrides}
    dataset = parse_block(Dataset, "dataset", keys)
    raw = load_raw(dataset, folder)
    if by_parts and "part" not in keys and raw.parts and are_official(raw.parts, raw.labels):
        keys = {**keys, "part": raw.part_key}
        dataset = parse_block(Dataset, "dataset", keys)
        raw = raw if raw.part_key is True else load_raw(dataset, folder)  # its column is no label
    if raw.table and not is_spec:
        keys |= guess_preparation([v for v in raw.views.values() if isinstance(v, list)], dataset)
        dataset = parse_block(Dataset, "dataset", keys)
    with located(data):
        corpus = prepare(raw, dataset if by_parts else dataset.model_copy(update={"part": False}))
    return Opened({"name": dataset.name, **keys, **raw.settled, **keys}, raw, corpus, folder)


def _from_spec(path: str, name: str | None) -> tuple[dict[str, Any], Path]:
    spec = read_spec(path)
    datasets = {dataset.name: dataset for dataset in spec.datasets}
    if name is None and len(datasets) > 1:
        raise InputError(
            f"{path} has several data sets. Choose one with --name: {', '.join(datasets)}."
        )
    if name is not None and name not in datasets:
        raise InputError(f'--name: {path} has no "{name}". {suggestion(name, datasets)}')
    dataset = datasets[name or next(iter(datasets))]
    return {key: getattr(dataset, key) for key in dataset.model_fields_set}, spec.folder
