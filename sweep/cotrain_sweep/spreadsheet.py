"""Keeps text in a CSV file from being run as a formula."""

import re
from typing import Any

FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)
PLAIN_NUMBER = re.compile(r"\s*[-+]?[\d.,]+(e[-+]?\d+)?\s*", re.IGNORECASE)


def inert(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and FORMULA.match(cell) and not PLAIN_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def as_it_was(cell: Any) -> Any:
    """Undoes `inert`."""
    is_guarded = isinstance(cell, str) and cell.startswith("'") and inert(cell[1:]) == cell
    return cell[1:] if is_guarded else cell
