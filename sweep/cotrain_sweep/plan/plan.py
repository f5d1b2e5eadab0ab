"""The plan of a sweep, and how it is made from a spec. The package's docstring defines the terms."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.common.errors import InputError, located
from cotrain_core.common.notes import Note
from cotrain_core.features.corpus import Corpus
from cotrain_core.measures.base import Measure
from cotrain_core.methods.axes import THRESHOLD_AXES, VOTE_BASELINES, Reading
from cotrain_core.methods.components import NamedComponent, resolve
from cotrain_core.methods.method import Context, Method
from cotrain_corpus.preparation.embeddings import Progress
from cotrain_corpus.sources import CorpusLoader
from cotrain_sweep.plan import fits
from cotrain_sweep.plan.baselines import find_pairings
from cotrain_sweep.plan.fits import FORECAST, VIEW_QUALITY, Fit, Pairing, PartitionKey, Work
from cotrain_sweep.plan.grid import (
    ReadingsByMethod,
    count_thresholds,
    has_rounds,
    resolve_components,
)
from cotrain_sweep.plan.outline import trace_runs
from cotrain_sweep.plan.partitions import Sizes
from cotrain_sweep.plan.requests import (
    Request,
    Requests,
    find_baseline_readings,
    find_forecast_rounds,
    group_by_seed,
)
from cotrain_sweep.plan.sample import SAMPLED_AXES
from cotrain_sweep.spec import GRID_OPTIONS, Spec
from cotrain_sweep.store.planned_settings import OutlinedBlock
from cotrain_sweep.store.stored_fits import StoredFit

# A point of a grid is one value on each axis.
MAX_POINTS = 20_000_000
MAX_POINTS_PER_SEED = 500_000


class Count(NamedTuple):
    """A number of runs, and the number of fits that they come from."""

    runs: int
    fits: int


@dataclass(frozen=True)
class Block:
    """The fits of each of `methods` on the partition of each of `seeds`."""

    corpus_id: str
    sizes: Sizes
    seeds: Sequence[int]
    methods: tuple[tuple[Method, Work], ...]  # each with what is wanted of its fits
    requests: Sequence[Request]  # what the grids asked for, without the baselines

    @property
    def size(self) -> Count:
        """Return the numbers of runs and fits in the block."""
        runs_per_seed = sum(len(work.readings) for _, work in self.methods)
        return Count(runs=len(self.seeds) * runs_per_seed, fits=len(self.seeds) * len(self.methods))

    def partitions(self) -> Iterator[PartitionKey]:
        """Yield the key of each seed's partition."""
        identity = fits.sizes_identity(self.corpus_id, self.sizes)
        for seed in self.seeds:
            yield PartitionKey(fits.partition_id(identity, seed), self.corpus_id, self.sizes, seed)

    def outline(self) -> OutlinedBlock:
        """Return the block as the store keeps it."""
        methods = [
            (fits.fit_identity(method, self.sizes), runs)
            for method, runs in trace_runs(self.methods, self.requests)
        ]
        return OutlinedBlock(fits.sizes_identity(self.corpus_id, self.sizes), self.seeds, methods)

    def missing(self, stored: Mapping[str, StoredFit]) -> Iterator[Fit]:
        """Yield, seed by seed, the fits that have work left. `stored` is keyed by fit id."""
        identities = [fits.fit_identity(method, self.sizes) for method, _ in self.methods]
        # Most seeds of a method share one StoredFit object, so the work left is found once for it.
        work_left: dict[tuple[int, int], Work | None] = {}
        for partition in self.partitions():
            for number, (method, work) in enumerate(self.methods):
                fit_id = fits.fit_id(partition.id, identities[number])
                stored_fit = stored.get(fit_id)
                if stored_fit is None:
                    yield Fit(fit_id, partition, method, work)
                    continue
                key = (number, id(stored_fit))
                if key not in work_left:
                    work_left[key] = work.subtract(stored_fit)
                remainder = work_left[key]
                if remainder is not None:
                    yield Fit(fit_id, partition, method, remainder, stored_fit)


@dataclass(frozen=True)
class Plan:
    """All the fits that a spec asks for.

    Attributes:
        spec: The spec.
        corpora: The prepared data sets, by corpus id.
        blocks: The fits. None of them is in two blocks.
        left_out: For each combination in the grid that cannot exist, a sentence that says why.
        notes: What else the user should know of the grid.
    """

    spec: Spec
    corpora: dict[str, Corpus]
    blocks: tuple[Block, ...]
    left_out: tuple[str, ...]
    notes: tuple[Note, ...]

    @property
    def size(self) -> Count:
        """Return the numbers of runs and fits in the plan, baselines included."""
        sizes = [block.size for block in self.blocks]
        return Count(runs=sum(size.runs for size in sizes), fits=sum(size.fits for size in sizes))

    @property
    def source_digests(self) -> dict[str, str]:
        """Return the hash of the source code of each of the user's components, by its name."""
        components = {
            component
            for block in self.blocks
            for method, work in block.methods
            for component in (method.algorithm, method.split, method.learner, *work.measures)
            if component
        }
        digests: dict[str, str] = {}
        for component in components:
            digests.update(component.source_digests)
        return digests

    def missing(
        self, stored: Mapping[str, StoredFit], corpus_id: str | None = None
    ) -> Iterator[Fit]:
        """Return an iterator over the fits that have work left, on one corpus or on all.

        The fits come seed by seed, and those of one partition come together.
        """
        blocks = [block for block in self.blocks if corpus_id in (None, block.corpus_id)]
        if corpus_id and blocks:
            # Each corpus begins with another size, so that a sweep soon has results for all sizes.
            first = list(self.corpora).index(corpus_id) % len(blocks)
            blocks = blocks[first:] + blocks[:first]
        fits_by_block = [block.missing(stored) for block in blocks]
        return heapq.merge(*fits_by_block, key=lambda fit: fit.partition.seed)

    def count_missing(self, stored: Mapping[str, StoredFit]) -> Count:
        """Return the numbers of runs that are not stored, and of fits that have work left."""
        if not stored:
            return self.size
        runs_by_fit = [
            len(fit.work.readings) for block in self.blocks for fit in block.missing(stored)
        ]
        return Count(runs=sum(runs_by_fit), fits=len(runs_by_fit))

    def outline(self) -> Iterator[OutlinedBlock]:
        """Return the blocks as the store keeps them, for `planned_settings`."""
        return (block.outline() for block in self.blocks)

    def with_corpus_names(self, names: Mapping[str, str]) -> "Plan":
        """Return the plan with its corpora renamed. `names` has the new names by corpus id."""
        corpora = {
            corpus_id: replace(corpus, name=names.get(corpus_id, corpus.name))
            for corpus_id, corpus in self.corpora.items()
        }
        return replace(self, corpora=corpora)


def make_plan(
    spec: Spec,
    prepared: Iterable[Corpus] = (),
    progress: Progress | None = None,
    step: Callable[[str], None] = lambda _: None,
) -> Plan:
    """Prepare the data sets of a spec, and return its plan.

    Args:
        spec: The spec.
        prepared: Corpora that are at hand. A data set with the name of one is not read again.
        progress: It is told how many texts have been embedded.
        step: It is called with a description of each step that may take long.
    """
    prepared_by_name = {corpus.name: corpus for corpus in prepared}
    with located(spec.name):
        # Reading the data takes time, so first find the mistakes that do not depend on it.
        _check_size(spec)
        for grid in spec.grids:
            resolve_components(grid, str(spec.folder))
        measures = _resolve_measures(spec)

        corpora: dict[str, Corpus] = {}
        blocks: list[Block] = []
        left_out: list[str] = []
        notes: list[Note] = []
        loader = CorpusLoader(spec.folder, progress)
        for dataset in spec.datasets:
            grids = spec.select_grids(dataset.name)
            if not grids:
                continue
            step(f'Preparing "{dataset.name}"')
            corpus = prepared_by_name.get(dataset.name)
            if corpus is None:
                corpus = loader.load(dataset)
            _check_is_new(corpus, corpora)
            corpora[corpus.id] = corpus

            step(f'Expanding the grid on "{dataset.name}"')
            requests = Requests(corpus, grids, str(spec.folder))
            left_out += requests.left_out
            notes += requests.notes
            blocks += _make_blocks(corpus, requests, spec, measures, step)

        left_out = list(dict.fromkeys(left_out))
        if not blocks:
            raise InputError(f"nothing is left to run. {'. '.join(left_out)}.")
        return Plan(spec, corpora, tuple(blocks), tuple(left_out), tuple(notes))


def _check_size(spec: Spec) -> None:
    n_points = n_points_per_seed = 0
    not_counted = (*GRID_OPTIONS, *THRESHOLD_AXES)
    for grid in spec.grids:
        lengths = {axis: len(values) for axis, values in grid.items() if axis not in not_counted}
        lengths["thresholds"] = count_thresholds(grid)
        lengths["dataset"] = lengths["dataset"] or len(spec.datasets)
        n_settings = math.prod([lengths.pop(axis) for axis in SAMPLED_AXES])
        n_seeds = lengths.pop("seed")
        per_seed = min(n_settings, grid["sample"] or n_settings) * math.prod(lengths.values())
        n_points += n_seeds * per_seed
        n_points_per_seed += per_seed
    if n_points > MAX_POINTS or n_points_per_seed > MAX_POINTS_PER_SEED:
        raise InputError(
            f"the grid has {n_points:,} points, {n_points_per_seed:,} for each seed. The limits are "
            f"{MAX_POINTS:,} and {MAX_POINTS_PER_SEED:,}. Shorten an axis, take fewer of its "
            "settings with grid.sample, or sweep it in parts."
        )


def _resolve_measures(spec: Spec) -> list[NamedComponent[Measure]]:
    with located("measures"):
        return [resolve(Measure, entry, str(spec.folder)) for entry in spec.measures]


def _check_is_new(corpus: Corpus, earlier: Mapping[str, Corpus]) -> None:
    if corpus.id in earlier:
        raise InputError(
            f'dataset.name: "{earlier[corpus.id].name}" and "{corpus.name}" are the same data once '
            "prepared. Remove one of them."
        )


def _make_blocks(
    corpus: Corpus,
    requests: Requests,
    spec: Spec,
    measures: list[NamedComponent[Measure]],
    step: Callable[[str], None],
) -> Iterator[Block]:
    """Yield a block for each choice of sizes and each group of seeds that have the same methods."""
    requests_by_sizes = {sizes: found for sizes, found in requests.by_sizes.items() if found}
    for number, sizes in enumerate(requests_by_sizes, 1):
        for seeds, group in group_by_seed(requests_by_sizes[sizes]):
            methods = {method for request in group for method in request.methods}
            step(
                f'Pairing {len(methods):,} methods with their baselines on "{corpus.name}", for '
                f"size {number:,} of {len(requests_by_sizes):,}"
            )
            work = _plan_work(group, requests.context(sizes), sizes, spec, measures)
            yield Block(corpus.id, sizes, seeds, tuple(work), group)


def _plan_work(
    requests: Sequence[Request],
    context: Context,
    sizes: Sizes,
    spec: Spec,
    measures: list[NamedComponent[Measure]],
) -> Iterator[tuple[Method, Work]]:
    """Yield each method of a block, added baselines included, with what is wanted of its fits."""
    requested = find_baseline_readings(requests)
    forecast_rounds = find_forecast_rounds(requests, spec.forecast)

    @cache
    def pairings(method: Method, reading: Reading) -> tuple[Pairing, ...]:
        return tuple(find_pairings(method, reading, context, sizes))

    planned: ReadingsByMethod = defaultdict(dict)
    for method, baseline_readings in requested.items():
        planned[method] |= dict.fromkeys(baseline_readings)
        for reading in dict.fromkeys(baseline_readings.values()) if spec.baselines else ():
            for pairing in pairings(method, reading):
                # A run without rounds is a baseline itself, and brings only those of its votes.
                if has_rounds(method) or pairing.role in VOTE_BASELINES:
                    planned[pairing.baseline][pairing.baseline_reading] = None

    for method, readings in planned.items():
        # A run is paired with every baseline that is planned, even if it did not add that itself.
        baseline_readings = requested.get(method, {})
        wanted_at = {reading: baseline_readings.get(reading, reading) for reading in readings}
        found = {
            reading: [
                pairing[1:]
                for pairing in pairings(method, reading)
                if pairing.baseline_reading in planned.get(pairing.baseline, ())
            ]
            for reading in set(wanted_at.values())
        }
        planned_pairings = tuple(
            Pairing(reading, *link) for reading in readings for link in found[wanted_at[reading]]
        )
        last_iteration = max(reading.k or 0 for reading in readings)
        wanted_measures = dict.fromkeys(measures, last_iteration)
        if method in forecast_rounds and _uses_only_labels_of_l(method.algorithm.component):
            wanted_measures[FORECAST] = forecast_rounds[method]
        if VIEW_QUALITY in wanted_measures:
            wanted_measures[VIEW_QUALITY] = 0
            if method not in requested or method.split is None:
                del wanted_measures[VIEW_QUALITY]
        work = Work(tuple(readings), planned_pairings, wanted_measures)
        yield method, work.with_predictions() if spec.predictions else work


def _uses_only_labels_of_l(algorithm: Algorithm) -> bool:
    return not (algorithm.asks_oracle or algorithm.is_ceiling or algorithm.learns_validation)
