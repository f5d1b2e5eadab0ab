"""Finds a stored run, and rebuilds its corpus and its fit from the specs that the store has kept."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.compute as pc

from cotrain_core.common.errors import InputError
from cotrain_core.features.corpus import Corpus
from cotrain_core.methods.axes import COMPONENT_AXES, METHOD, SOURCE_DIGEST, VARYING_QUOTAS
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.raw_data import RawData
from cotrain_corpus.sources import LOADER, is_read_from
from cotrain_sweep.execution.rows import setting_cells
from cotrain_sweep.plan.fits import Fit
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import Grid, Spec, SpecSource, read_spec
from cotrain_sweep.store.folder import Folder
from cotrain_sweep.store.former_defaults import recover_corpus
from cotrain_sweep.store.provenance import DEFAULT_SPEC_FOLDER
from cotrain_sweep.store.results import Results

DATA_IN_MEMORY = re.compile(r"<\w+>")  # how a kept spec shows such a source, as in "<DataFrame>"


@dataclass(frozen=True, eq=False)
class RebuiltFit:
    """The fit of a stored run, with its data.

    Attributes:
        raw: The data as it was read.
        corpus: The data as it was prepared.
        fit: The fit, with its partition and its method.
        is_read_from: Tells whether a path holds some of the data.
    """

    raw: RawData
    corpus: Corpus
    fit: Fit
    is_read_from: Callable[[Path], bool]


class _Stage(IntEnum):
    """The steps in rebuilding a fit from a spec, in their order."""

    READING = auto()
    PREPARING = auto()
    PLANNING = auto()


class _Mismatch(NamedTuple):
    """Why a spec does not give the stored run. The later the stage, the more telling the cause."""

    stage: _Stage
    cause: str


def find_run(results: Results, run_id: str) -> dict[str, Any]:
    """Return the row of the one run whose id begins with `run_id`, or raise InputError."""
    has_prefix = pc.starts_with(pc.field("run_id"), run_id.strip().lower())
    pieces = results.survey.read_table("runs")
    runs = [run for piece in pieces for run in piece.filter(has_prefix).to_pylist()]
    if len(runs) != 1:
        raise InputError(
            f'{results.folder} has {len(runs) or "no"} runs whose id begins with "{run_id}". '
            "Take one from the column run_id of its runs, or from a point of the report."
        )
    return dict(runs[0])


def rebuild_fit(
    results: Results, run: dict[str, Any], given_spec: SpecSource | None, *, trust: bool
) -> RebuiltFit:
    """Return a run's fit from the given spec, or else from the first kept spec that gives it.

    A store may come from anyone, so its specs may import modules only with `trust`. A given spec
    always may. If no spec gives the fit, raise InputError with the most telling cause.
    """
    specs = [read_spec(given_spec)] if given_spec else _kept_specs(results, run["corpus_id"])
    mismatches: list[_Mismatch] = []
    untrusted_modules: set[str] = set()
    for spec in _narrow_to_run(specs, run):
        if not (given_spec or trust):
            spec, modules = _without_modules(spec)
            untrusted_modules |= modules
        if not spec.grids:
            continue
        result = _rebuild_from(spec, run)
        if isinstance(result, RebuiltFit):
            return result
        mismatches.append(result)
    if untrusted_modules:
        raise InputError(
            f"the spec in {results.folder} names the modules {', '.join(sorted(untrusted_modules))}, "
            "and importing them runs their code. If you trust whoever made this store, add --trust, or "
            "in Python trust=True. Or give a spec of your own with --spec."
        )
    cause = "its spec was not kept in full"
    if mismatches:
        cause = max(mismatches, key=lambda mismatch: mismatch.stage).cause
    raise InputError(
        f"run {run['run_id']} cannot be replayed: {cause}. If you have the spec and the data as they "
        "were, give them with --spec, or in Python with spec=."
    )


def _kept_specs(results: Results, corpus_id: str) -> Iterator[Spec]:
    """Yield the specs that were run on a corpus, the latest first, each once for each likely folder."""
    folder, seen = results.folder, set()
    for record in reversed(results.survey.provenance.values()):
        if corpus_id not in record.get("corpora", {}).values():
            continue
        text = folder.read(record["spec"])
        content = _parse_kept_spec(record["spec"], text) if text else None
        if content is None:
            continue
        for spec_folder in _likely_spec_folders(folder, record):
            if (text, spec_folder) not in seen:
                seen.add((text, spec_folder))
                with suppress(InputError):  # The spec held objects, which only the caller has.
                    yield replace(read_spec(content), folder=spec_folder)


def _parse_kept_spec(name: str, text: bytes) -> dict[str, Any] | None:
    """Return the content of a kept spec without its seeds, or None if it is damaged."""
    parse = json.loads if name.endswith(".json") else tomllib.loads
    try:
        content: dict[str, Any] = parse(text.decode())
    except (ValueError, RecursionError):
        return None
    grids = content.get("grid", [])
    for grid in grids if isinstance(grids, list) else [grids]:
        grid.pop("seed", None)  # The run has its own seed, and format 1 kept a range unreadably.
    return content


def _likely_spec_folders(store: Folder, record: dict[str, Any]) -> list[Path]:
    """Return the folders to which the paths in a kept spec may be relative, the likeliest first."""
    if not store.is_local:
        return [Path.cwd()]
    from_store = (record.get("spec_folder", DEFAULT_SPEC_FOLDER), DEFAULT_SPEC_FOLDER)
    return [*(Path(store.root, path).resolve() for path in from_store), Path.cwd()]


def _narrow_to_run(specs: Iterable[Spec], run: dict[str, Any]) -> Iterator[Spec]:
    """Yield a spec for each data set that may be the run's, with the run's seed and no measures."""
    for spec in specs:
        same_name = [dataset for dataset in spec.datasets if dataset.name == run["dataset"]]
        for dataset in same_name or spec.datasets:  # The store may know it by an older name.
            grids = tuple(
                {**grid, "seed": [run["seed"]], "dataset": ()}
                for grid in spec.grids
                if not grid["dataset"] or dataset.name in grid["dataset"]
            )
            yield replace(spec, datasets=(dataset,), grids=grids, measures=(), forecast=False)


def _without_modules(spec: Spec) -> tuple[Spec, set[str]]:
    """Return what can be planned of a narrowed spec without an import, and the modules left out."""
    modules = _modules_named([grid[axis] for grid in spec.grids for axis in COMPONENT_AXES])
    (dataset,) = spec.datasets
    if _has_loader(dataset):
        return replace(spec, grids=()), modules | _modules_named(dataset.source)
    grids: list[Grid] = []
    for grid in spec.grids:
        built_in = {
            axis: [entry for entry in grid[axis] if not _modules_named(entry)]
            for axis in COMPONENT_AXES
        }
        if all(built_in.values()):
            grids.append({**grid, **built_in})
    return replace(spec, grids=tuple(grids)), modules


def _has_loader(dataset: Dataset) -> bool:
    """Return True if the data set's source is a function, as `module:function`."""
    source = dataset.source
    return isinstance(source, str) and bool(LOADER.fullmatch(source.strip().casefold()))


def _modules_named(entry: Any) -> set[str]:
    """Return the modules that a value in a spec names at any depth, as `module:attribute`."""
    if isinstance(entry, dict):
        return _modules_named(list(entry.values()))
    if isinstance(entry, list | tuple):
        return {module for item in entry for module in _modules_named(item)}
    if isinstance(entry, str) and ":" in entry:
        return {entry.partition(":")[0].strip()}
    return set()


def _rebuild_from(spec: Spec, run: dict[str, Any]) -> RebuiltFit | _Mismatch:
    """Return the run's fit from a narrowed spec, or the reason why that spec does not give it."""
    (dataset,) = spec.datasets
    the_data = f'the data of "{run["dataset"]}"'
    mismatch = _Mismatch(_Stage.PREPARING, f"{the_data} has changed since that run")
    try:
        for raw, corpus, _ in recover_corpus(run["corpus_id"], dataset, spec.folder):
            try:
                fits = list(make_plan(spec, [corpus]).missing({}))
            except InputError as error:
                mismatch = _Mismatch(_Stage.PLANNING, str(error).rstrip("."))
                continue
            if fit := _matching_fit(fits, corpus, run):
                is_source = partial(is_read_from, dataset=dataset, folder=spec.folder)
                return RebuiltFit(raw, corpus, fit, is_source)
            cause = f"its spec no longer gives that run, as {_what_changed(run)} has changed since"
            mismatch = _Mismatch(_Stage.PLANNING, cause)
    except InputError as error:
        if DATA_IN_MEMORY.search(str(dataset.source)):
            return _Mismatch(_Stage.READING, f"{the_data} was handed over in memory")
        return _Mismatch(_Stage.READING, f"{the_data} cannot be read ({str(error).rstrip('.')})")
    return mismatch


def _matching_fit(fits: Sequence[Fit], corpus: Corpus, run: dict[str, Any]) -> Fit | None:
    """Return the fit with the run's id, or else one that differs only in the hash of a user's source.

    Even an edited comment changes that hash, and the replay is checked against the store in any case.
    """
    for fit in fits:
        if fit.id == run["fit_id"]:
            return fit
    for fit in fits:
        if _settings_without_digests(setting_cells(fit, corpus)) == _settings_without_digests(run):
            return fit
    return None


def _settings_without_digests(row: dict[str, Any]) -> list[str]:
    method_columns = [column for axis in METHOD for column in axis.columns]
    digest_or_comma = rf'"{SOURCE_DIGEST}":"\w+"|,'  # The removed entry would leave a comma behind.
    return [
        re.sub(digest_or_comma, "", str(row[column]))
        for column in ("partition_id", "method_version", *method_columns)
    ]


def _what_changed(run: dict[str, Any]) -> str:
    if run["quota"] == "proportional" and VARYING_QUOTAS not in run["method_version"]:
        return "the rule for proportional quotas"
    return "a component"
