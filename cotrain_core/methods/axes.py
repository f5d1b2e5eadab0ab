"""The axes of a sweep. A spec's grid, the ids, the stored columns and the analyses come from these.

`docs/spec.md` says what each axis means to a user.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from cotrain_core.common import values
from cotrain_core.common.ids import canonical_json


class Case(NamedTuple):
    """What the value of a setting may depend on.

    Attributes:
        learners: Every learner that the method trains.
        view_kinds: The kinds of its views, among "sparse", "dense" and "embedding".
        is_text: Whether the corpus is text.
        point: The value that the grid gives to each axis.
    """

    learners: Sequence[Any]
    view_kinds: set[str]
    is_text: bool
    point: Mapping[str, Any]


@dataclass(frozen=True)
class Axis:
    """One thing that can differ between runs.

    Attributes:
        name: Its key in a grid, and the name of its stored column.
        column: How it is stored. A "component" has its parameters in a second column, and a "pair"
            has a column for each number.
        check: Checks a value that a spec gives. It is None for an axis that only the plan sets.
        default: Its value where a spec gives none.
        neutral: A value that ids leave out, as they do None, so that a new axis changes no old id.
        settle: Returns the value in force for a `Case`, or None if the axis makes no difference
            there. A setting without this function applies if it is among the algorithm's `axes`.
        used_with: The name to look for among the algorithm's `axes`, if it is not `name`.
        table_form: A table in which a spec may give its values relative to the corpus.
    """

    name: str
    column: Literal["count", "text", "flag", "component", "pair"]
    check: values.Check | None = None
    default: Any = None
    neutral: Any = None
    settle: Callable[[Any, Case], Any] | None = None
    used_with: str | None = None
    table_form: values.TableForm | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        """Return the names of the columns in which the axis is stored."""
        if self.column == "component":
            return self.name, f"{self.name}_params"
        if self.column == "pair":
            return f"{self.name}1", f"{self.name}2"
        return (self.name,)

    def cells(self, value: Any) -> Iterable[tuple[str, Any]]:
        """Return the name of each of the axis's columns, paired with what it stores for `value`."""
        stored: Sequence[Any]
        if value is None:
            stored = [None] * len(self.columns)
        elif self.column == "component":
            stored = [value.name, value.params]
        elif self.column == "pair":
            stored = value
        else:
            stored = [f"{value:.15g}" if isinstance(value, float) else value]
        return zip(self.columns, stored, strict=True)


def _settle_doc_length(value: Any, case: Case) -> Any:
    """Return None if tf-idf already sets the rows' length, or if no learner depends on it."""
    if case.point.get("weighting") == "tfidf" and "sparse" in case.view_kinds:
        return None
    if not any(learner.uses_doc_length for learner in case.learners):
        return None
    return value or ("mean" if case.is_text else "raw")


def _settle_weighting(value: Any, case: Case) -> Any:
    """Return the weighting of sparse views. None leaves each learner the one that it prefers."""
    if "sparse" not in case.view_kinds:
        return None
    preferred = {"tfidf" if learner.uses_directions else "counts" for learner in case.learners}
    if preferred == {"counts"} and value == "counts":
        return None
    if preferred == {"tfidf"} and value is None:
        return "tfidf"
    return value


def _settle_centre(value: Any, case: Case) -> Any:
    """Return None unless a view is an embedding, or is dense and a learner compares directions."""
    compares_directions = any(learner.uses_directions for learner in case.learners)
    if "embedding" in case.view_kinds or ("dense" in case.view_kinds and compares_directions):
        return value
    return None


_AT_MOST = values.TableForm("at_most", values.at_most)

SEED = Axis("seed", "count", values.whole_number(0), default=range(10))
# Which rows a fit has. These are the fields of the plan's `Sizes`.
PARTITION = (
    Axis(
        "labelled",
        "count",
        values.size(0),
        table_form=values.TableForm("per_class", values.per_class),
    ),
    Axis("unlabelled", "count", values.size(0, "rest"), table_form=_AT_MOST),
    Axis("test", "count", values.size(1, "rest", "unlabelled"), table_form=_AT_MOST),
    Axis("balanced", "flag", values.flag, default=False, neutral=False),
    Axis("validation", "count", values.size(0, "part")),
    Axis(
        "draw",
        "text",
        values.one_of("stratified", "random", "given"),
        default="stratified",
        neutral="stratified",
    ),
)
# What is done with those rows. These are fields of `Method`.
PARTS_OF_A_METHOD = (
    Axis("views", "text", values.view_names),
    Axis("algorithm", "component", values.name_or_table, default="co-training"),
    Axis("split", "component", values.name_or_table),
    Axis("learner", "component", values.name_or_table),
    Axis("input_form", "text"),
)
# How it is done. Each of these is handed to the field of `Task` that has its name.
SETTINGS = (
    Axis("doc_length", "text", values.doc_length, neutral="raw", settle=_settle_doc_length),
    Axis("weighting", "text", values.one_of("counts", "tfidf"), settle=_settle_weighting),
    Axis("centre", "flag", values.flag, default=True, settle=_settle_centre),
    Axis("quota", "text", values.one_of("equal", "proportional"), default="equal", neutral="equal"),
    Axis(
        "select",
        "text",
        values.one_of("confident", "random"),
        default="confident",
        neutral="confident",
    ),
    Axis(
        "m",
        "count",
        values.whole_number(1, 10**9),
        default=1,
        table_form=values.TableForm("share", values.share_of_u),
    ),
    Axis("pool", "count", values.pool_size),
    Axis("pickers", "count", used_with="m"),
    Axis("turns", "count", used_with="m"),
)
# Where a fit is read, which does not change the fit. These are the fields of `Reading`.
READING = (
    Axis("k", "count", values.whole_number(0), default=30),
    Axis("alpha", "pair", values.thresholds(1), default=(0.8, 0.6)),
    Axis("margin_alpha", "pair", values.thresholds(1e9), default=(1.0, 0.8)),
    Axis("quantile_alpha", "pair", values.thresholds(1)),
    Axis("calibrated_alpha", "pair", values.thresholds(1)),
)
THRESHOLD_AXES = [axis.name for axis in READING if axis.column == "pair"]
METHOD = (*PARTS_OF_A_METHOD, *SETTINGS)
COMPONENT_AXES = [axis.name for axis in METHOD if axis.column == "component"]
AXES = {axis.name: axis for axis in (SEED, *PARTITION, *METHOD, *READING)}

# This ends the `method_version` of a run whose proportional quotas may differ from round to round.
VARYING_QUOTAS = "+quotas"
# This is the stored parameter that holds the hash of the source of a user's own component.
SOURCE_DIGEST = "source_digest"
# This is the `draw` of an L with as many rows of each class, where a stratified L would differ.
PER_CLASS_DRAW = "per-class"
# This ends the `draw` of a partition whose U is also its test set.
TRANSDUCTIVE = "+transductive"
# This is the algorithm, and the role, of the baseline that is a run's own method on an empty U.
WITHOUT_UNLABELLED = "without-unlabelled"
# These are the algorithms, and the roles, of the further baselines of a run with votes.
VOTE_BASELINES = ("votes-alone", "trained-on-votes")
# These built-in algorithms have the baseline `WITHOUT_UNLABELLED`. They are listed for code that does
# not import them.
OWN_LEARNER_ALGORITHMS = (
    "co-boost",
    "democratic",
    "label-spreading",
    "smoothed-ridge",
    "blend",
    "vote-blend",
)


class Reading(NamedTuple):
    """The axes in which the runs of one fit differ: the last iteration, and the thresholds of CA."""

    k: int | None = None
    alpha: tuple[float, float] | None = None
    margin_alpha: tuple[float, float] | None = None
    quantile_alpha: tuple[float, float] | None = None
    calibrated_alpha: tuple[float, float] | None = None


def identity(point: Mapping[str, Any]) -> str:
    """Return the text that an id hashes for these values of axes, given by the axes' names."""
    return canonical_json(
        {
            name: getattr(value, "identity", value)  # a component stands for its identity
            for name, value in point.items()
            if value is not None and value != AXES[name].neutral
        }
    )


def cells(point: Mapping[str, Any]) -> dict[str, Any]:
    """Return what is stored for these values of axes, by the name of the column."""
    return dict(cell for name, value in point.items() for cell in AXES[name].cells(value))
