"""The plan: every fit that a spec asks for. Fits are produced one by one, never listed."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

from cotrain_sweep import settings
from cotrain_sweep.data.corpus import Corpus
from cotrain_sweep.data.sources import load_corpus
from cotrain_sweep.errors import InputError, located
from cotrain_sweep.methods import Expansion, Methods, resolve_components
from cotrain_sweep.partition import Sizes, resolve_sizes
from cotrain_sweep.settings import Fit, Method, PartitionKey
from cotrain_sweep.spec import Grid, Spec
from cotrain_sweep.store.schema import Reading, StoredFit

MAX_POINTS = 20_000_000
MAX_POINTS_PER_SEED = 500_000


@dataclass(frozen=True)
class Block:
    """Every one of these methods, on the partition of every one of these seeds."""

    corpus_id: str
    sizes: Sizes
    seeds: Sequence[int]
    methods: tuple[tuple[Method, tuple[Reading, ...]], ...]

    def partitions(self) -> Iterator[PartitionKey]:
        identity = settings.sizes_identity(self.corpus_id, self.sizes)
        for seed in self.seeds:
            yield PartitionKey(
                settings.partition_id(identity, seed), self.corpus_id, self.sizes, seed
            )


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
                len(b.seeds) * len(readings) for b in self.blocks for _, readings in b.methods
            ),
            fits=sum(len(b.seeds) * len(b.methods) for b in self.blocks),
        )

    def missing(self, stored: Mapping[str, StoredFit]) -> Iterator[Fit]:
        """The fits with runs that `stored` lacks. Those of one partition come together."""
        for block in self.blocks:
            for partition in block.partitions():
                for method, readings in block.methods:
                    fit_id = settings.fit_id(partition.id, method)
                    if (there := stored.get(fit_id)) is None:
                        yield Fit(fit_id, partition, method, readings)
                    elif there.readings != readings:
                        have = set(there.readings)
                        if lacking := tuple(one for one in readings if one not in have):
                            yield Fit(fit_id, partition, method, lacking, *there)

    def count_missing(self, stored: Mapping[str, StoredFit]) -> Count:
        if not stored:
            return self.size
        runs = fits = 0
        for fit in self.missing(stored):
            runs, fits = runs + len(fit.readings), fits + 1
        return Count(runs, fits)

    def named_as(self, names: Mapping[str, str]) -> "Plan":
        """With each corpus under the name that `names` has for its id, if any."""
        corpora = {id_: replace(c, name=names.get(id_, c.name)) for id_, c in self.corpora.items()}
        return replace(self, corpora=corpora)


def make_plan(spec: Spec, prepared: Iterable[Corpus] = ()) -> Plan:
    """Data sets that are among `prepared` are not read again."""
    ready = {corpus.name: corpus for corpus in prepared}
    with located(spec.name):
        _check_size(spec)
        grids = [resolve_components(grid, str(spec.folder)) for grid in spec.grids]
        corpora: dict[str, Corpus] = {}
        blocks: list[Block] = []
        left_out: dict[str, None] = {}
        for dataset in spec.datasets:
            own_grids = [g for g in grids if not g.dataset or dataset.name in g.dataset]
            if not own_grids:
                continue
            corpus = ready.get(dataset.name) or load_corpus(dataset, spec.folder)
            if twin := corpora.get(corpus.id):
                raise InputError(
                    f'dataset.name: "{twin.name}" and "{corpus.name}" are the same data once '
                    "prepared. Remove one of them."
                )
            corpora[corpus.id] = corpus
            blocks += _blocks(corpus, own_grids, spec.baselines, left_out)
        if not blocks:
            raise InputError(f"nothing is left to run. {'. '.join(left_out)}.")
        return Plan(spec, corpora, tuple(blocks), tuple(left_out))


def _check_size(spec: Spec) -> None:
    points = per_seed = 0
    for grid in spec.grids:
        lengths = {axis: len(values) for axis, values in grid}
        lengths["dataset"] = lengths["dataset"] or len(spec.datasets)
        points += math.prod(lengths.values())
        per_seed += math.prod(lengths.values()) // lengths["seed"]
    if points > MAX_POINTS or per_seed > MAX_POINTS_PER_SEED:
        raise InputError(
            f"the grid has {points:,} points, {per_seed:,} for each seed. The limits are "
            f"{MAX_POINTS:,} and {MAX_POINTS_PER_SEED:,}. Shorten an axis, or sweep it in parts."
        )


def _blocks(
    corpus: Corpus, grids: list[Grid], baselines: bool, left_out: dict[str, None]
) -> Iterator[Block]:
    by_sizes: dict[Sizes, list[tuple[Sequence[int], Methods]]] = defaultdict(list)
    for grid in grids:
        expansions: dict[bool, Expansion] = {}
        asked = product(grid.labelled, grid.unlabelled, grid.test, grid.balanced)
        for sizes in dict.fromkeys(resolve_sizes(corpus, *point) for point in asked):
            hidden = not sizes.without_label
            if hidden not in expansions:
                expansions[hidden] = Expansion(grid, corpus, hidden, baselines)
                left_out |= expansions[hidden].left_out
            by_sizes[sizes].append((grid.seed, expansions[hidden].methods))
    for sizes, parts in by_sizes.items():
        for seeds, methods in _without_repeats(parts):
            if methods:
                listed = tuple((method, tuple(readings)) for method, readings in methods.items())
                yield Block(corpus.id, sizes, seeds, listed)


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
