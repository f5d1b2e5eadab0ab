"""What the grids of a spec ask for on one corpus, before any baseline is added."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

from cotrain_core.common.notes import Note
from cotrain_core.common.values import PerClass, ShareOfU
from cotrain_core.features.corpus import Corpus
from cotrain_core.methods import axes
from cotrain_core.methods.axes import Reading
from cotrain_core.methods.method import Context, Method
from cotrain_sweep.plan.given_draws import GIVEN, count_draws, draw_sizes, explain_missing_draw
from cotrain_sweep.plan.grid import (
    Expansion,
    ReadingsByMethod,
    expand_grid,
    number_class_weights,
    resolve_components,
)
from cotrain_sweep.plan.partitions import (
    GridSize,
    Sizes,
    check_has_labels,
    count_labelled,
    resolve_sizes,
)
from cotrain_sweep.plan.picks import count_picks, warn_of_unmet_quotas
from cotrain_sweep.plan.sample import sample_grid
from cotrain_sweep.plan.size_limits import (
    apply_limits,
    count_largest_usable,
    explain_too_large,
    has_limit,
)
from cotrain_sweep.spec import Grid
from cotrain_sweep.store.planned_settings import SpecValues

# The user is told if the share of U that is taken differs from `m.share` by more than this factor.
SHARE_TOLERANCE = 1.5
SETS_BESIDE_L = ("unlabelled", "test", "validation")


class Request(NamedTuple):
    """Methods that a grid asks for on some seeds.

    Attributes:
        seeds: The seeds.
        methods: The methods, with their readings.
        spec_values: The values in the grid that gave their L and m.
        forecast: Whether the forecast's signals are stored, or None if the grid does not say.
        is_zipped: Whether the grid has `thresholds = "zip"`.
    """

    seeds: Sequence[int]
    methods: ReadingsByMethod
    spec_values: SpecValues
    forecast: bool | None
    is_zipped: bool


class Requests:
    """The requests of some grids on one corpus. A user's modules are sought in `folder`.

    Attributes:
        by_sizes: The requests at each choice of sizes.
        left_out: For each combination that cannot exist, a sentence that says why.
        notes: A note for each value of `m.share` that some method misses by far.
    """

    def __init__(self, corpus: Corpus, grids: Sequence[Grid], folder: str) -> None:
        self.by_sizes: dict[Sizes, list[Request]] = defaultdict(list)
        self.left_out: list[str] = []
        self.notes: list[Note] = []
        self._corpus = corpus
        self._contexts: dict[Context, Context] = {}
        self._resolve_sizes = cache(partial(resolve_sizes, corpus))
        self._missed_shares: set[ShareOfU] = set()
        self._has_unmet_quotas = False
        check_has_labels(corpus)
        for grid in grids:
            # These two belong to the whole block, whichever of its settings are sampled.
            largest_labelled = cache(partial(self._count_largest_labelled, grid))
            longest_k = grid["k"][-1] if isinstance(grid["k"], range) else max(grid["k"])
            for part in sample_grid(resolve_components(number_class_weights(grid, corpus), folder)):
                self._add_grid(part, longest_k, largest_labelled)

    def context(self, sizes: Sizes) -> Context:
        """Return the context at these sizes. Equal ones are one object, with its cached answers."""
        context = Context(
            self._corpus,
            # Where U is the test set, no baseline may learn its labels.
            has_hidden_labels=not (sizes.without_label or sizes.is_transductive),
            has_validation=bool(sizes.validation),
            has_labels=bool(sizes.labelled),
        )
        return self._contexts.setdefault(context, context)

    def _add_grid(self, grid: Grid, longest_k: int, largest_labelled: Callable[..., int]) -> None:
        expansions: dict[tuple[Context, bool], Expansion] = {}  # most sizes allow the same methods
        for sizes, spec_values in dict.fromkeys(self._list_sizes(grid, largest_labelled)):
            seeds = self._usable_seeds(grid["seed"], sizes)
            if not seeds:
                continue
            key = context, is_transductive = self.context(sizes), sizes.is_transductive
            if key not in expansions:
                expansions[key] = expand_grid(grid, context, is_transductive=is_transductive)
                self.left_out += expansions[key].left_out
            methods_by_share = self._count_m(expansions[key].methods, sizes, longest_k)
            options = grid["forecast"], grid["thresholds"] == "zip"
            self.by_sizes[sizes] += [
                Request(seeds, methods, spec_values._replace(m_share=share), *options)
                for share, methods in methods_by_share.items()
            ]

    def _list_sizes(
        self, grid: Grid, largest_labelled: Callable[..., int]
    ) -> Iterator[tuple[Sizes, SpecValues]]:
        """Yield the grid's sizes that can exist, each with the value that gave its L."""
        for point in self._list_points(grid, self.left_out):
            if has_limit(point):
                if reason := explain_too_large(self._corpus, point):
                    self.left_out.append(reason)
                    continue
                largest = largest_labelled(**{axis: point[axis] for axis in SETS_BESIDE_L})
                point = apply_limits(self._corpus, point, largest)
            sizes = self._resolve_sizes(**point)
            if not sizes.labelled and not sizes.unlabelled:
                self.left_out.append(
                    "grid.labelled = 0 with an empty U: no row is left to learn from"
                )
            else:
                yield sizes, _values_of_labelled(point["labelled"])

    def _count_largest_labelled(self, grid: Grid, **other_sizes: GridSize) -> int:
        """Return the rows in the grid's largest usable L, beside other sets of these sizes."""
        labelled = grid["labelled"]
        if isinstance(labelled, range):  # Under `sample` it may be too long to list.
            labelled = labelled[: len(self._corpus.labels)]
        narrowed = grid | {axis: [size] for axis, size in other_sizes.items()}
        points = self._list_points(narrowed | {"labelled": labelled}, left_out=[])
        return count_largest_usable(self._corpus, points)

    def _list_points(self, grid: Grid, left_out: list[str]) -> Iterator[dict[str, Any]]:
        """Yield each combination of the axes of a partition. A given L gets the size of a draw.

        For a combination that cannot exist, a sentence is added to `left_out` instead.
        """
        names = [axis.name for axis in axes.PARTITION]
        for values in product(*(grid[name] for name in names)):
            point = dict(zip(names, values, strict=True))
            draw = point["draw"]
            if point["balanced"] and draw in ("random", GIVEN):
                left_out.append(f'grid.draw = "{draw}": a {draw} L cannot also be balanced')
            elif draw != GIVEN:
                yield point
            else:
                for labelled in self._given_sizes(point["labelled"], left_out):
                    yield point | {"labelled": labelled}

    def _given_sizes(self, labelled: GridSize, left_out: list[str]) -> list[GridSize]:
        """Return `labelled` if the corpus has such a draw, or for None the sizes of all its draws."""
        corpus = self._corpus
        reason: str | None
        if not corpus.draws:
            reason = f'grid.draw = "given" on "{corpus.name}": it has no draws. Name them in dataset.draws'
        elif labelled is None:
            return draw_sizes(corpus)
        else:
            reason = explain_missing_draw(corpus, labelled, count_labelled(corpus, labelled))
        if reason:
            left_out.append(reason)
        return [] if reason else [labelled]

    def _usable_seeds(self, seeds: Sequence[int], sizes: Sizes) -> Sequence[int]:
        """Return the grid's seeds, or for a given L those that have a draw, by default all of them.

        If further seeds took a draw again, analyses would count it as fresh evidence each time.
        """
        if sizes.draw != GIVEN:
            return seeds
        with_draw = range(count_draws(self._corpus, sizes.labelled))
        if seeds is axes.SEED.default:
            return with_draw
        usable = [seed for seed in with_draw if seed in seeds]
        if (seeds[-1] if isinstance(seeds, range) else max(seeds)) not in with_draw:
            n_draws = len(with_draw)
            self.left_out.append(
                f'grid.seed from {n_draws} up on "{self._corpus.name}" at labelled = {sizes.labelled}: '
                f"seed n takes draw n + 1, and there {'is 1' if n_draws == 1 else f'are {n_draws}'}"
            )
        return usable

    def _count_m(
        self, methods: ReadingsByMethod, sizes: Sizes, longest_k: int
    ) -> dict[float | None, ReadingsByMethod]:
        """Return the methods with each m as a count, by the share of U that gave it, or else None."""
        context = self.context(sizes)
        by_share: dict[float | None, ReadingsByMethod] = defaultdict(dict)
        for method, readings in methods.items():
            wanted = method.point["m"]
            if not isinstance(wanted, ShareOfU):
                by_share[None][method] = readings
                if longest_k:
                    self._check_quotas(method, context, sizes)
                continue
            counted, share_taken = count_picks(method, context, sizes.unlabelled, longest_k)
            by_share[wanted.share][counted] = readings
            is_near = 1 / SHARE_TOLERANCE <= share_taken / wanted.share <= SHARE_TOLERANCE
            if not is_near and wanted not in self._missed_shares:
                self._missed_shares.add(wanted)
                note = _describe_missed_share(wanted, counted, share_taken, longest_k)
                self.notes.append(note.about(self._corpus.name))
        return by_share

    def _check_quotas(self, method: Method, context: Context, sizes: Sizes) -> None:
        """Warn, once for the corpus, of a method whose first round cannot fill its quotas."""
        if self._has_unmet_quotas:
            return
        if note := warn_of_unmet_quotas(method, context, sizes.unlabelled):
            self._has_unmet_quotas = True
            self.notes.append(note.about(self._corpus.name))


def _values_of_labelled(labelled: Any) -> SpecValues:
    if isinstance(labelled, PerClass):
        return SpecValues(labelled_per_class=labelled.count)
    return SpecValues(labelled_share=labelled if isinstance(labelled, float) else None)


def _describe_missed_share(wanted: ShareOfU, method: Method, share_taken: float, k: int) -> Note:
    way_out = "Lower grid.k, or enlarge U." if share_taken > wanted.share else "Raise grid.pool."
    return Note(
        "share-of-u-missed",
        f"grid.m = {wanted} gives m = {method.point['m']:,}, at which {method.algorithm.name} takes "
        f"{100 * share_taken:.3g}% of U in {k:,} rounds. {way_out}",
        "warning",
    )


def group_by_seed(requests: list[Request]) -> list[tuple[Sequence[int], list[Request]]]:
    """Return groups of seeds, each seed in one of them, with all the requests that name those seeds."""
    first_seeds = requests[0].seeds
    if all(request.seeds == first_seeds for request in requests):
        # A range has no repeats, and may be too long to list.
        seeds = first_seeds if isinstance(first_seeds, range) else sorted(set(first_seeds))
        return [(seeds, requests)]
    # The many requests of a sampled grid share one object for their seeds.
    seed_sets = {id(request.seeds): request.seeds for request in requests}
    lookups = {
        key: seeds if isinstance(seeds, range) else set(seeds) for key, seeds in seed_sets.items()
    }
    groups: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for seed in sorted(set[int]().union(*lookups.values())):
        groups[tuple(key for key, seeds in lookups.items() if seed in seeds)].append(seed)
    return [
        (seeds, [request for request in requests if id(request.seeds) in keys])
        for keys, seeds in groups.items()
    ]


def find_baseline_readings(requests: Sequence[Request]) -> dict[Method, dict[Reading, Reading]]:
    """Return, for each run that is asked for, the reading at which it wants its baselines.

    That is its own, or under "zip" its grid's first at the same k, since a baseline's CA at every
    threshold would cost much and serve nothing. Of several grids that ask for a run, the first decides.
    """
    by_method: dict[Method, dict[Reading, Reading]] = defaultdict(dict)
    for request in requests:
        for method, readings in request.methods.items():
            found = by_method[method]
            first_by_k: dict[int | None, Reading] = {}
            for reading in readings:
                first = first_by_k.setdefault(reading.k, reading)
                found.setdefault(reading, first if request.is_zipped else reading)
    return dict(by_method)


def find_forecast_rounds(requests: Sequence[Request], by_default: bool) -> dict[Method, int]:
    """Return the methods whose signals are stored, each with the longest k at which they are."""
    rounds: dict[Method, int] = {}
    for request in requests:
        if by_default if request.forecast is None else request.forecast:
            for method, readings in request.methods.items():
                longest_k = max(reading.k or 0 for reading in readings)
                rounds[method] = max(longest_k, rounds.get(method, 0))
    return rounds
