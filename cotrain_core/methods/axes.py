"""The axes. A spec's grid, the ids, the stored columns and the analyses are all made from these."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from cotrain_core.common import values
from cotrain_core.common.ids import canonical


class Case(NamedTuple):
    """What the value of an axis may depend on."""

    learners: Sequence[Any]
    kinds: set[str]  # of the views: "sparse", "dense" or "embedding"
    is_text: bool
    point: Mapping[str, Any]


@dataclass(frozen=True)
class Axis:
    name: str
    # How it is stored. A component has its parameters beside it, and a pair has two columns.
    column: Literal["count", "text", "flag", "component", "pair"]
    check: values.Check | None = None  # None if the plan sets it, and no spec may
    default: Any = None
    # Ids leave out null and this value, so that a new axis changes no old id.
    neutral: Any = None
    # Its value for given learners and views: null where it makes no difference to them. Without
    # this, each algorithm names the axes that it uses.
    settle: Callable[[Any, "Case"], Any] | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        suffixes = {"component": ("", "_params"), "pair": ("1", "2")}.get(self.column, ("",))
        return tuple(self.name + suffix for suffix in suffixes)

    def cells(self, value: Any) -> Iterable[tuple[str, Any]]:
        if value is None:
            return ((column, None) for column in self.columns)
        if self.column == "component":
            value = value.name, value.params
        elif self.column != "pair":
            value = (f"{value:.15g}" if isinstance(value, float) else value,)
        return zip(self.columns, value, strict=True)


def _doc_length(value: Any, case: Case) -> Any:
    if case.point.get("weighting") == "tfidf" and "sparse" in case.kinds:
        return None
    is_used = any(learner.uses_doc_length for learner in case.learners)
    return (value or ("mean" if case.is_text else "raw")) if is_used else None


def _weighting(value: Any, case: Case) -> Any:
    """Also null where all learners take plain counts, and where each takes what it prefers."""
    preferred = {"tfidf" if own.uses_directions else "counts" for own in case.learners}
    value = value or (min(preferred) if len(preferred) == 1 else None)
    return value if "sparse" in case.kinds and {value} | preferred != {"counts"} else None


def _centre(value: Any, case: Case) -> Any:
    wanted = "dense" in case.kinds and any(own.uses_directions for own in case.learners)
    return value if wanted or "embedding" in case.kinds else None


# Which rows a fit has. They are the fields of `plan.partitions.Sizes`.
PARTITION = (
    Axis("labelled", "count", values.size(1)),
    Axis("unlabelled", "count", values.size(0, "rest")),
    Axis("test", "count", values.size(1, "rest")),
    Axis("balanced", "flag", values.flag, False, neutral=False),
    Axis("validation", "count", values.size(0, "part")),
    Axis("draw", "text", values.one_of("stratified", "random"), "stratified", "stratified"),
)
# What is done with them.
PARTS_OF_A_METHOD = (
    Axis("views", "text", values.view_names),
    Axis("algorithm", "component", values.name_or_table, "co-training"),
    Axis("split", "component", values.name_or_table),
    Axis("learner", "component", values.name_or_table),
    Axis("input_form", "text"),  # "dense", where a scikit-learn learner may treat those otherwise
)
# How. Each is handed to the field of `Task` that has its name.
SETTINGS = (
    Axis("doc_length", "text", values.doc_length, neutral="raw", settle=_doc_length),
    Axis("weighting", "text", values.one_of("counts", "tfidf"), settle=_weighting),
    Axis("centre", "flag", values.flag, True, settle=_centre),
    Axis("quota", "text", values.one_of("equal", "proportional"), "equal", "equal"),
    Axis("select", "text", values.one_of("confident", "random"), "confident", "confident"),
    Axis("m", "count", values.whole(1, 10**9), 1),
    Axis("pool", "count", values.pool_size),
    Axis("pickers", "count"),
    Axis("turns", "count"),
)
# Where a fit is read. They are the fields of `Reading`.
READING = (
    Axis("k", "count", values.whole(0), 30),
    Axis("alpha", "pair", values.thresholds(1), (0.8, 0.6)),
    Axis("margin_alpha", "pair", values.thresholds(1e9), (1.0, 0.8)),
    Axis("quantile_alpha", "pair", values.thresholds(1)),
    Axis("calibrated_alpha", "pair", values.thresholds(1)),
)
SEED = Axis("seed", "count", values.whole(0), range(10))
# Ends the `method_version` of a run whose proportional quotas may differ from round to round.
VARYING_QUOTAS = "+quotas"
SOURCE_DIGEST = "source_digest"  # among the stored parameters of a user's own component
METHOD = (*PARTS_OF_A_METHOD, *SETTINGS)
AXES = {axis.name: axis for axis in (SEED, *PARTITION, *METHOD, *READING)}


class Reading(NamedTuple):
    """The axes in which the runs of one fit differ."""

    k: int | None = None
    alpha: tuple[float, float] | None = None
    margin_alpha: tuple[float, float] | None = None
    quantile_alpha: tuple[float, float] | None = None
    calibrated_alpha: tuple[float, float] | None = None


def identity(point: Mapping[str, Any]) -> str:
    """What an id hashes of these axes' values."""
    return canonical(
        {
            name: getattr(value, "identity", value)
            for name, value in point.items()
            if value is not None and value != AXES[name].neutral
        }
    )


def cells(point: Mapping[str, Any]) -> dict[str, Any]:
    """These axes' values, by stored column."""
    return dict(cell for name, value in point.items() for cell in AXES[name].cells(value))
