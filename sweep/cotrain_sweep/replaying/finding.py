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

from cotrain_sweep.data.corpus import Corpus, prepare
from cotrain_sweep.data.raw import RawData
from cotrain_sweep.data.sources import is_read_from, load_raw
from cotrain_sweep.errors import InputError
from cotrain_sweep.plan.fits import Fit
from cotrain_sweep.plan.planning import make_plan
from cotrain_sweep.spec.reading import Spec, SpecSource, read_spec
from cotrain_sweep.store.results import Results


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
        content = (json.loads if attempt["spec"].endswith(".json") else tomllib.loads)(
            text.decode()
        )
        grids = content.get("grid", [])
        for grid in grids if isinstance(grids, list) else [grids]:
            grid.pop("seed", None)  # the run has its own; format 1 did not keep a range
        ways = [attempt.get("spec_folder", ".."), ".."] * folder.is_local
        for home in (*(Path(folder.root, way).resolve() for way in ways), Path.cwd()):
            if (text, home) not in seen:
                seen.add((text, home))
                with suppress(InputError):  # it held objects, which only the caller has
                    yield replace(read_spec(content), folder=home)


def find(results: Results, run: dict[str, Any], given: SpecSource | None) -> Found:
    name, causes = run["dataset"], []
    for spec in [read_spec(given)] if given else _kept_specs(results, run["corpus_id"]):
        for dataset in [own for own in spec.datasets if own.name == name] or spec.datasets:
            try:
                raw = load_raw(dataset, spec.folder)
                corpus = prepare(raw, dataset, spec.folder)
            except InputError as error:
                is_in_memory = re.search(r"<\w+>", str(dataset.source))
                cause = (
                    "was handed over in memory"
                    if is_in_memory
                    else f"is gone ({str(error).rstrip('.')})"
                )
                causes.append((2, f'the data of "{name}" {cause}'))
                continue
            if corpus.id != run["corpus_id"]:
                causes.append((1, f'the data of "{name}" has changed since that run'))
                continue
            grids = tuple(
                {**grid, "seed": [run["seed"]], "dataset": ()}
                for grid in spec.grids
                if not grid["dataset"] or dataset.name in grid["dataset"]
            )
            alone = replace(spec, datasets=(dataset,), grids=grids, measures=(), forecast=False)
            try:
                fits = make_plan(alone, [corpus]).missing({})
            except InputError as error:
                causes.append((0, str(error).rstrip(".")))
                continue
            if fit := next((fit for fit in fits if fit.id == run["fit_id"]), None):
                return Found(
                    raw, corpus, fit, partial(is_read_from, dataset=dataset, folder=spec.folder)
                )
            causes.append((0, "its spec no longer gives that run: a component has changed since"))
    cause = min(causes, key=lambda own: own[0])[1] if causes else "its spec was not kept in full"
    raise InputError(
        f"run {run['run_id']} cannot be replayed: {cause}. If you have the spec and the data as they "
        "were, give them with --spec, or in Python with spec=."
    )
