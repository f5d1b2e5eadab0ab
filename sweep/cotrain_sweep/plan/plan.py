"""The plan: every fit that a spec asks for. Fits are produced one by one, never listed."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from cotrain_core.algorithms.base import Algorithm
from cotrain_core.common.errors import InputError, located
from cotrain_core.features.corpus import Corpus
from cotrain_core.measures.base import Measure
from cotrain_core.methods import axes
from cotrain_core.methods.class_weights import by_place
from cotrain_core.methods.components import Named, resolve
from cotrain_core.methods.method import Context, Method
from cotrain_corpus.preparation.embeddings import Progress
from cotrain_corpus.sources import load_corpus
from cotrain_sweep.plan import fits
from cotrain_sweep.plan.baselines import pairings
from cotrain_sweep.plan.fits import FORECAST, Fit, PartitionKey, Work
from cotrain_sweep.plan.grid import Expansion, Methods, resolve_components
from cotrain_sweep.plan.partitions import Sizes, resolve_sizes
from cotrain_sweep.spec import Grid, Spec
from cotrain_sweep.store.stored_fits import StoredFit

MAX_POINTS = 20_000_000
MAX_POINTS_PER_SEED = 500_000


@dataclass(frozen=True)
class Block:
    """Every one of these methods, on the partition of every one of these seeds."""

    corpus_id: str
    sizes: Sizes
    seeds: Sequence[int]
    methods: tuple[tuple[Method, Work], ...]

    def partitions(self) -> Iterator[PartitionKey]:
        identity = fits.sizes_identity(self.corpus_id, self.sizes)
        for seed in self.seeds:
            yield PartitionKey(fits.partition_id(identity, seed), self.corpus_id, self.sizes, seed)

    def missing(self, stored: Mapping[str, StoredFit]) -> Iterator[Fit]:
        lacking: dict[tuple[int, int], Work] = {}  # most seeds lack the same
        identities = [fits.fit_identity(method, self.sizes) for method, _ in self.methods]
        for partition in self.partitions():
            for number, (method, work) in enumerate(self.methods):
                fit_id = fits.fit_id(partition.id, identities[number])
                if (there := stored.get(fit_id)) is None:
                    yield Fit(fit_id, partition, method, work)
                    continue
                if (key := (number, id(there))) not in lacking:
                    lacking[key] = work.beyond(there)
                if any(lacking[key]):
                    yield Fit(fit_id, partition, method, lacking[key], there)


class Count(NamedTuple):
    runs: int
    fits: int


@dataclass(frozen=True)
class Plan:
    spec: Spec
    corpora: dict[str, Corpus]  # by id
    blocks: tuple[Block, ...]
    left_out: tuple[str, ...]  # combinations that cannot exist, and why

    @property
    def size(self) -> Count:
        return Count(
            runs=sum(
                len(b.seeds) * len(work.readings) for b in self.blocks for _, work in b.methods
            ),
            fits=sum(len(b.seeds) * len(b.methods) for b in self.blocks),
        )

    @property
    def source_digests(self) -> dict[str, str]:
        """By name, the hash of the source of each of the user's own components."""
        components = {
            named
            for block in self.blocks
            for method, work in block.methods
            for named in (method.algorithm, method.split, method.learner, *work.measures)
            if named
        }
        return {
            name: source for named in components for name, source in named.source_digests.items()
        }

    def missing(
        self, stored: Mapping[str, StoredFit], corpus_id: str | None = None
    ) -> Iterator[Fit]:
        """The fits of which `stored` lacks something, seed by seed. Those of a partition come together."""
        blocks = [block for block in self.blocks if corpus_id in (None, block.corpus_id)]
        # Each corpus begins with another size, so that even half a seed has them all.
        first = list(self.corpora).index(corpus_id) % max(len(blocks), 1) if corpus_id else 0
        by_block = (block.missing(stored) for block in blocks[first:] + blocks[:first])
        return heapq.merge(*by_block, key=lambda fit: fit.partition.seed)

    def count_missing(self, stored: Mapping[str, StoredFit]) -> Count:
        if not stored:
            return self.size
        readings = [len(fit.work.readings) for b in self.blocks for fit in b.missing(stored)]
        return Count(sum(readings), len(readings))

    def named_as(self, names: Mapping[str, str]) -> "Plan":
        """With each corpus under the name that `names` has for its id, if any."""
        corpora = {id_: replace(c, name=names.get(id_, c.name)) for id_, c in self.corpora.items()}
        return replace(self, corpora=corpora)


def make_plan(
    spec: Spec,
    prepared: Iterable[Corpus] = (),
    progress: Progress | None = None,
    step: Callable[[str], None] = lambda _: None,
) -> Plan:
    """Data sets that are among `prepared` are not read again. `step` is told what is being done."""
    ready = {corpus.name: corpus for corpus in prepared}
    with located(spec.name):
        _check_size(spec)
        for grid in spec.grids:  # before the data, which takes time, is read
            resolve_components(grid, str(spec.folder))
        with located("measures"):
            measures = [resolve(Measure, entry, str(spec.folder)) for entry in spec.measures]
        measures += [FORECAST] * spec.forecast
        corpora: dict[str, Corpus] = {}
        blocks: list[Block] = []
        left_out: dict[str, None] = {}
        for dataset in spec.datasets:
            own_grids = [g for g in spec.grids if not g["dataset"] or dataset.name in g["dataset"]]
            if not own_grids:
                continue
            step(f'Preparing "{dataset.name}"')
            corpus = ready.get(dataset.name) or load_corpus(dataset, spec.folder, progress)
            if twin := corpora.get(corpus.id):
                raise InputError(
                    f'dataset.name: "{twin.name}" and "{corpus.name}" are the same data once '
                    "prepared. Remove one of them."
                )
            corpora[corpus.id] = corpus
            grids = [
                resolve_components(_weighted(own, corpus), str(spec.folder)) for own in own_grids
            ]
            step(f'Expanding the grid on "{dataset.name}"')
            blocks += _blocks(corpus, grids, spec.baselines, measures, left_out, step)
        if not blocks:
            raise InputError(f"nothing is left to run. {'. '.join(left_out)}.")
        return Plan(spec, corpora, tuple(blocks), tuple(left_out))


def _weighted(grid: Grid, corpus: Corpus) -> Grid:
    return grid | {
        axis: [by_place(own, corpus) for own in grid[axis]] for axis in ("algorithm", "learner")
    }


def _check_size(spec: Spec) -> None:
    points = per_seed = 0
    for grid in spec.grids:
        lengths = {axis: len(values) for axis, values in grid.items()}
        lengths["dataset"] = lengths["dataset"] or len(spec.datasets)
        points += math.prod(lengths.values())
        per_seed += math.prod(lengths.values()) // lengths["seed"]
    if points > MAX_POINTS or per_seed > MAX_POINTS_PER_SEED:
        raise InputError(
            f"the grid has {points:,} points, {per_seed:,} for each seed. The limits are "
            f"{MAX_POINTS:,} and {MAX_POINTS_PER_SEED:,}. Shorten an axis, or sweep it in parts."
        )


def _blocks(
    corpus: Corpus,
    grids: list[Grid],
    baselines: bool,
    measures: list[Named[Measure]],
    left_out: dict[str, None],
    step: Callable[[str], None],
) -> Iterator[Block]:
    by_sizes: dict[Sizes, list[tuple[Sequence[int], Methods]]] = defaultdict(list)
    for grid in grids:
        expansions: dict[Context, Expansion] = {}
        asked = product(*(grid[axis.name] for axis in axes.PARTITION))
        for sizes in dict.fromkeys(resolve_sizes(corpus, *point) for point in asked):
            if sizes.balanced and sizes.draw == "random":
                left_out['grid.draw = "random": a random L cannot also be balanced'] = None
                continue
            if (context := _context(corpus, sizes)) not in expansions:
                expansions[context] = Expansion(grid, context)
                left_out |= expansions[context].left_out
            by_sizes[sizes].append((grid["seed"], expansions[context].methods))
    contexts: dict[Context, Context] = {}  # equal ones share what they remember
    for number, (sizes, parts) in enumerate(by_sizes.items(), 1):
        context = contexts.setdefault(context := _context(corpus, sizes), context)
        for seeds, methods in _without_repeats(parts):
            if methods:
                step(
                    f'Pairing {len(methods):,} methods with their baselines on "{corpus.name}", for size '
                    f"{number:,} of {len(by_sizes):,}"
                )
                work = _work(methods, context, sizes, baselines, measures)
                yield Block(corpus.id, sizes, seeds, tuple(work))


def _context(corpus: Corpus, sizes: Sizes) -> Context:
    return Context(corpus, not sizes.without_label, bool(sizes.validation))


def _work(
    asked: Methods, context: Context, sizes: Sizes, baselines: bool, measures: list[Named[Measure]]
) -> Iterator[tuple[Method, Work]]:
    """A run is paired with those of its baselines that are planned, whoever asked for them."""
    paired = cache(lambda method, reading: tuple(pairings(method, reading, context, sizes)))
    methods: Methods = defaultdict(dict)
    for method, readings in asked.items():
        methods[method] |= readings
        for reading in readings if baselines and "k" in method.algorithm.component.axes else ():
            for pairing in paired(method, reading):
                methods[pairing.baseline][pairing.its_reading] = None
    for method, readings in methods.items():
        own = (pairing for reading in readings for pairing in paired(method, reading))
        planned = tuple(p for p in own if p.its_reading in methods.get(p.baseline, ()))
        last = max(reading.k or 0 for reading in readings)
        is_foretold = method in asked and _needs_only_l(method.algorithm.component)
        wanted = [named for named in measures if named != FORECAST or is_foretold]
        yield method, Work(tuple(readings), planned, dict.fromkeys(wanted, last))


def _needs_only_l(algorithm: Algorithm) -> bool:
    return not (algorithm.asks_oracle or algorithm.is_ceiling or algorithm.learns_validation)


def _without_repeats(
    parts: list[tuple[Sequence[int], Methods]],
) -> Iterator[tuple[Sequence[int], Methods]]:
    """Regroup the grids' seeds so that each comes once, with all the methods asked of it."""
    if len(parts) == 1 and isinstance(parts[0][0], range):
        yield parts[0]
        return
    members: list[Any] = [seeds if isinstance(seeds, range) else set(seeds) for seeds, _ in parts]
    groups: dict[tuple[bool, ...], list[int]] = defaultdict(list)
    for seed in sorted(set().union(*members)):
        groups[tuple(seed in seeds for seeds in members)].append(seed)
    for asked_by, seeds in groups.items():
        merged: Methods = {}
        for (_, methods), asks in zip(parts, asked_by, strict=True):
            for method, readings in methods.items() if asks else ():
                merged.setdefault(method, {}).update(readings)
        yield seeds, merged
