"""Finds the data and the method of a stored run, through the specs that the store has kept."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from cotrain_core.common.errors import InputError
from cotrain_core.features.corpus import Corpus
from cotrain_core.methods.axes import METHOD, SOURCE_DIGEST, VARYING_QUOTAS
from cotrain_corpus.dataset import Dataset
from cotrain_corpus.raw_data import RawData
from cotrain_corpus.sources import LOADER, is_read_from
from cotrain_sweep.execution.rows import axis_values
from cotrain_sweep.plan.fits import Fit
from cotrain_sweep.plan.plan import make_plan
from cotrain_sweep.spec import Grid, Spec, SpecSource, read_spec
from cotrain_sweep.store.former_defaults import prepared_as
from cotrain_sweep.store.results import Results

COMPONENTS = ("algorithm", "learner", "split")


@dataclass(frozen=True, eq=False)
class Found:
    raw: RawData
    corpus: Corpus
    fit: Fit
    is_read_from: Callable[[Path], bool]


def stored_run(results: Results, run_id: str) -> dict[str, Any]:
    """The beginning of an id will do."""
    begins = pc.starts_with(pc.field("run_id"), run_id.strip().lower())
    runs = [run for part in results.parts("runs") for run in part.filter(begins).to_pylist()]
    if len(runs) != 1:
        raise InputError(
            f'{results.folder} has {len(runs) or "no"} runs whose id begins with "{run_id}". '
            "Take one from the column run_id of its runs, or from a point of the report."
        )
    return dict(runs[0])


def _kept_specs(results: Results, corpus_id: str) -> Iterator[Spec]:
    """The latest first, each in every folder that its paths may be relative to."""
    folder, seen = results.folder, set()
    for name in reversed(folder.names("provenance")):
        attempt = folder.read_json(f"provenance/{name}")
        text = corpus_id in attempt.get("corpora", {}).values() and folder.read(attempt["spec"])
        if not text:
            continue
        try:
            content = (json.loads if attempt["spec"].endswith(".json") else tomllib.loads)(
                text.decode()
            )
        except (ValueError, RecursionError):
            continue
        grids = content.get("grid", [])
        for grid in grids if isinstance(grids, list) else [grids]:
            grid.pop("seed", None)  # the run has its own; format 1 did not keep a range
        ways = [attempt.get("spec_folder", ".."), ".."] * folder.is_local
        for home in (*(Path(folder.root, way).resolve() for way in ways), Path.cwd()):
            if (text, home) not in seen:
                seen.add((text, home))
                with suppress(InputError):  # it held objects, which only the caller has
                    yield replace(read_spec(content), folder=home)


def _modules_in(entry: Any) -> set[str]:
    """Return the modules that an entry of a grid names, as `module:attribute`."""
    if isinstance(entry, dict | list | tuple):
        return set().union(*map(_modules_in, entry.values() if isinstance(entry, dict) else entry))
    return {entry.partition(":")[0].strip()} if isinstance(entry, str) and ":" in entry else set()


def _without_modules(grids: list[Grid], dataset: Dataset) -> tuple[list[Grid], set[str]]:
    """Return what is left of the grids without importing anything, and the modules left out."""
    modules = _modules_in([grid[axis] for grid in grids for axis in COMPONENTS])
    if isinstance(dataset.source, str) and LOADER.fullmatch(dataset.source.strip().casefold()):
        return [], modules | _modules_in(dataset.source)
    left = [
        grid
        | {axis: [entry for entry in grid[axis] if not _modules_in(entry)] for axis in COMPONENTS}
        for grid in grids
    ]
    return [grid for grid in left if all(grid[axis] for axis in COMPONENTS)], modules


def find(results: Results, run: dict[str, Any], given: SpecSource | None, *, trust: bool) -> Found:
    """A spec that the store kept may import modules only with `trust`; one that is given may anyway."""
    name, causes, untrusted = run["dataset"], [], set[str]()
    for spec in [read_spec(given)] if given else _kept_specs(results, run["corpus_id"]):
        for dataset in [own for own in spec.datasets if own.name == name] or spec.datasets:
            grids = [
                {**grid, "seed": [run["seed"]], "dataset": ()}
                for grid in spec.grids
                if not grid["dataset"] or dataset.name in grid["dataset"]
            ]
            if not (given or trust):
                grids, modules = _without_modules(grids, dataset)
                untrusted |= modules
            if not grids:
                continue
            alone = replace(
                spec, datasets=(dataset,), grids=tuple(grids), measures=(), forecast=False
            )
            found = _found_in(alone, run)
            if isinstance(found, Found):
                return found
            causes.append(found)
    if untrusted:
        raise InputError(
            f"the spec in {results.folder} names the modules {', '.join(sorted(untrusted))}, and "
            "importing them runs their code. If you trust whoever made this store, add --trust, or "
            "in Python trust=True. Or give a spec of your own with --spec."
        )
    cause = min(causes, key=lambda own: own[0])[1] if causes else "its spec was not kept in full"
    raise InputError(
        f"run {run['run_id']} cannot be replayed: {cause}. If you have the spec and the data as they "
        "were, give them with --spec, or in Python with spec=."
    )


def _found_in(spec: Spec, run: dict[str, Any]) -> Found | tuple[int, str]:
    """Return the run's fit in a spec of one data set, or else a cause, ranked from the most telling."""
    dataset, name = spec.datasets[0], run["dataset"]
    cause = 1, f'the data of "{name}" has changed since that run'
    try:
        for raw, corpus, _ in prepared_as(run["corpus_id"], dataset, spec.folder):
            try:
                fits = list(make_plan(spec, [corpus]).missing({}))
            except InputError as error:
                cause = 0, str(error).rstrip(".")
                continue
            same = [fit for fit in fits if fit.id == run["fit_id"]] or [
                fit for fit in fits if _settings(axis_values(fit, corpus)) == _settings(run)
            ]
            if same:
                return Found(
                    raw, corpus, same[0], partial(is_read_from, dataset=dataset, folder=spec.folder)
                )
            is_former = (
                run["quota"] == "proportional" and VARYING_QUOTAS not in run["method_version"]
            )
            what = "the rule for proportional quotas" if is_former else "a component"
            cause = 0, f"its spec no longer gives that run, as {what} has changed since"
    except InputError as error:
        if re.search(r"<\w+>", str(dataset.source)):
            return 2, f'the data of "{name}" was handed over in memory'
        return 2, f'the data of "{name}" cannot be read ({str(error).rstrip(".")})'
    return cause


def _settings(row: dict[str, Any]) -> list[str]:
    """Return a fit's settings without the hash of any source, which an edited comment changes.

    The replay is checked against the stored accuracies in any case.
    """
    columns = [
        "partition_id",
        "method_version",
        *(column for axis in METHOD for column in axis.columns),
    ]
    return [re.sub(rf'"{SOURCE_DIGEST}":"\w+"|,', "", str(row[column])) for column in columns]
