"""What learners, splits, algorithms and measures have in common."""

from dataclasses import dataclass
from numbers import Integral
from typing import ClassVar


@dataclass(frozen=True)
class DataFacts:
    """What may be known of a data set before any fit."""

    n_classes: int
    n_views: int
    n_features: int
    has_negatives: bool
    has_hidden_labels: bool  # the true label of every unlabelled row is known
    has_validation: bool = False
    n_embeddings: int = 0  # among the views


class Component:
    """Subclasses are frozen dataclasses, whose fields are the parameters that a spec may set."""

    version: ClassVar[int] = 1  # part of every id: raise it when results change

    def refusal(self, facts: DataFacts) -> str | None:
        """Why this cannot work on such data, if it cannot."""
        return None


def check_range(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise ValueError(f"{name} must be from {least:g} to {most:g}, got {value}")


def check_count(name: str, value: int, least: int, most: int) -> None:
    if not isinstance(value, Integral):
        raise ValueError(f"{name} must be a whole number, got {value!r}")
    check_range(name, value, least, most)
