"""What the specs of a store planned: which runs, and from which values in the spec.

The stored sizes and m are counts, and a store keeps the runs of every spec that was run into it. So
each sweep leaves an *outline* of its plan in `plans/`, under a name that hashes its content, and
`plans/last.json` names the outline of the last spec. After a merge, it names that of each store.
"""

import gzip
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from cotrain_core.common.ids import canonical_json, digest
from cotrain_sweep.store.folder import Folder
from cotrain_sweep.store.results import Results
from cotrain_sweep.store.survey import Survey

if TYPE_CHECKING:
    import pandas as pd

PLANS = "plans"
LAST_OUTLINES = f"{PLANS}/last.json"
OUTLINE_NAME = re.compile(r"[0-9a-f]{16}\.json\.gz")


class SpecValues(NamedTuple):
    """The values in a spec that gave a run's size of L and its m. Each is None for a plain count."""

    labelled_per_class: int | None = None
    labelled_share: float | None = None
    m_share: float | None = None


# The runs of one fit: the identity of each one's reading, once for each `SpecValues` that gave it.
OutlinedRuns: TypeAlias = tuple[tuple[str, SpecValues], ...]


class OutlinedBlock(NamedTuple):
    """The fits of some methods on the partitions of some seeds.

    An *identity* is the text that an id hashes: a partition's id hashes `sizes` and the seed, a fit's
    hashes that id and the method's identity, and a run's hashes the fit's id and the reading's.

    Attributes:
        sizes: The identity of the corpus and the sizes.
        seeds: The seeds.
        methods: The identity of each method, with the runs of its fits.
    """

    sizes: str
    seeds: Sequence[int]
    methods: Sequence[tuple[str, OutlinedRuns]]


def record_plan(folder: Folder, blocks: Iterable[OutlinedBlock]) -> None:
    """Keep the outline of a plan as that of the store's last spec. The caller holds the lock."""
    folder.write_json(LAST_OUTLINES, {"outlines": [_write_outline(folder, _encode(blocks))]})


def merge_plans(target: Survey, sources: Sequence[Survey]) -> None:
    """Add the outlines of `sources` to `target`, where the last spec of every store then counts.

    Call this under the lock, before the runs are merged.
    """
    out = target.folder
    last_names: set[str] = set()
    for store in (target, *sources):
        for name in _outline_names(store.folder) - _outline_names(out):
            out.write(f"{PLANS}/{name}", store.folder.read(f"{PLANS}/{name}") or b"")
        if names := _read_last_outlines(store.folder).keys():
            last_names |= names
        elif run_ids := _read_run_ids(store):  # Nothing tells them apart, so they all count.
            last_names.add(_write_outline(out, {"run_ids": sorted(run_ids)}))
    out.write_json(LAST_OUTLINES, {"outlines": sorted(last_names)})


def planned_settings(results: Results) -> "pd.DataFrame":
    """Return, for each stored run, whether the last spec has it, and the values that gave it.

    The columns are `run_id`, `in_last_spec`, `labelled_per_class`, `labelled_share` and `m_share`.
    The last three are NaN where the spec gave a count. A run has several rows if several values
    gave the same count. A baseline has the values of the runs that it serves, and a run that the
    last spec lacks has those of the earlier specs. In a store with no outline, every run is in the
    last spec.
    """
    import pandas as pd

    folder = results.folder
    run_ids: list[str] = []
    seeds: dict[str, int] = {}  # by partition id
    for piece in results.read_in_pieces("runs", ["run_id", "partition_id", "seed"]):
        run_ids += piece["run_id"].to_pylist()
        seeds.update(zip(piece["partition_id"].to_pylist(), piece["seed"].to_pylist(), strict=True))

    last_outlines = _read_last_outlines(folder)
    in_last = _values_by_run(last_outlines.values(), seeds)
    in_earlier: dict[str, list[SpecValues]] = {}
    if not all(run_id in in_last for run_id in run_ids):
        earlier_names = sorted(_outline_names(folder) - last_outlines.keys())
        in_earlier = _values_by_run((_read_outline(folder, name) for name in earlier_names), seeds)

    only_counts = [SpecValues()]
    rows = [
        (run_id, run_id in in_last or not last_outlines, *values)
        for run_id in run_ids
        for values in in_last.get(run_id) or in_earlier.get(run_id) or only_counts
    ]
    types = {"run_id": str, "in_last_spec": bool, **dict.fromkeys(SpecValues._fields, float)}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def _encode(blocks: Iterable[OutlinedBlock]) -> dict[str, Any]:
    """Return an outline as JSON holds it. Blocks refer to methods and runs by number, as they recur."""
    method_numbers: dict[str, int] = {}
    runs_numbers: dict[OutlinedRuns, int] = {}
    encoded_blocks = []
    for sizes, seeds, methods in blocks:
        fits = [
            (
                method_numbers.setdefault(method, len(method_numbers)),
                runs_numbers.setdefault(runs, len(runs_numbers)),
            )
            for method, runs in methods
        ]
        block: dict[str, Any] = {"sizes": sizes, "fits": fits}
        if isinstance(seeds, range):
            block["seed_range"] = [seeds.start, seeds.stop, seeds.step]
        else:
            block["seeds"] = seeds
        encoded_blocks.append(block)
    return {"methods": list(method_numbers), "runs": list(runs_numbers), "blocks": encoded_blocks}


def _decode(outline: dict[str, Any]) -> Iterator[OutlinedBlock]:
    """Yield the blocks that `_encode` was given."""
    all_runs = [
        tuple((reading, SpecValues(*values)) for reading, values in runs)
        for runs in outline.get("runs", ())
    ]
    for block in outline.get("blocks", ()):
        seeds = range(*block["seed_range"]) if "seed_range" in block else block["seeds"]
        methods = [(outline["methods"][method], all_runs[runs]) for method, runs in block["fits"]]
        yield OutlinedBlock(block["sizes"], seeds, methods)


def _write_outline(folder: Folder, outline: dict[str, Any]) -> str:
    """Write an outline, and return its name."""
    text = canonical_json(outline)
    name = f"{digest(text)}.json.gz"
    folder.write(f"{PLANS}/{name}", gzip.compress(text.encode(), compresslevel=6, mtime=0))
    return name


def _outline_names(folder: Folder) -> set[str]:
    return set(filter(OUTLINE_NAME.fullmatch, folder.names(PLANS)))


def _read_outline(folder: Folder, name: str) -> dict[str, Any]:
    """Return an outline, or an empty one if its file is missing or damaged."""
    try:
        return dict(json.loads(gzip.decompress(folder.read(f"{PLANS}/{name}") or b"")))
    except (OSError, EOFError, zlib.error, ValueError):
        return {}


def _read_last_outlines(folder: Folder) -> dict[str, dict[str, Any]]:
    """Return the outlines of the last specs by name, or none at all if one cannot be read."""
    names = folder.read_json(LAST_OUTLINES).get("outlines", ())
    outlines = {name: _read_outline(folder, name) for name in names if OUTLINE_NAME.fullmatch(name)}
    return outlines if all(outlines.values()) else {}


def _read_run_ids(store: Survey) -> list[str]:
    pieces = store.read_table("runs", ["run_id"])
    return [run_id for piece in pieces for run_id in piece["run_id"].to_pylist()]


def _values_by_run(
    outlines: Iterable[dict[str, Any]], stored_seeds: dict[str, int]
) -> dict[str, list[SpecValues]]:
    """Return the values that gave each run which the outlines plan on a stored partition.

    `stored_seeds` has the seed of each stored partition, by its id.
    """
    values_by_run: dict[str, list[SpecValues]] = {}
    blocks_by_sizes: dict[str, list[OutlinedBlock]] = defaultdict(list)
    for outline in outlines:
        values_by_run |= {run_id: [SpecValues()] for run_id in outline.get("run_ids", ())}
        for block in _decode(outline):
            blocks_by_sizes[block.sizes].append(block)

    seeds = sorted(set(stored_seeds.values()))
    for sizes, blocks in blocks_by_sizes.items():
        for partition_ids, runs_by_method in _merge_blocks(sizes, blocks, seeds, stored_seeds):
            for partition_id in partition_ids:
                for method, runs in runs_by_method.items():
                    fit_id = digest(partition_id + method)
                    for reading, values in runs:
                        known = values_by_run.setdefault(digest(fit_id + reading), [])
                        if values not in known:
                            known.append(values)
    return values_by_run


def _merge_blocks(
    sizes: str, blocks: Sequence[OutlinedBlock], seeds: Sequence[int], stored_seeds: dict[str, int]
) -> Iterator[tuple[list[str], dict[str, dict[tuple[str, SpecValues], None]]]]:
    """Yield groups of stored partitions that are in the same blocks, with the runs of each method.

    The specs of a store mostly repeat each other, and so each id is hashed only once.
    """
    seed_sets = [seeds if isinstance(seeds, range) else set(seeds) for _, seeds, _ in blocks]
    # The key has the numbers of the blocks that plan the partition.
    groups: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for seed in seeds:
        partition_id = digest(f"{sizes}{seed}")
        if partition_id in stored_seeds:
            numbers = tuple(number for number, planned in enumerate(seed_sets) if seed in planned)
            groups[numbers].append(partition_id)
    for numbers, partition_ids in groups.items():
        runs_by_method: dict[str, dict[tuple[str, SpecValues], None]] = defaultdict(dict)
        for number in numbers:
            for method, runs in blocks[number].methods:
                runs_by_method[method] |= dict.fromkeys(runs)
        yield partition_ids, runs_by_method
