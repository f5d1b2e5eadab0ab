"""Keeps users' text from being run: as a formula in a CSV file, or as a code in a terminal."""

import re
from typing import Any

FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)
PLAIN_NUMBER = re.compile(r"\s*[-+]?[\d.,]+(e[-+]?\d+)?\s*", re.IGNORECASE)
COLOURS = re.compile(r"\x1b\[[0-9;]*m")
CONTROL_CODES = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"
)  # XML forbids most, too


def printable(text: str) -> str:
    return CONTROL_CODES.sub("\ufffd", COLOURS.sub("", text))


def inert(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and FORMULA.match(cell) and not PLAIN_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def as_it_was(cell: Any) -> Any:
    """Undoes `inert`."""
    is_guarded = isinstance(cell, str) and cell.startswith("'") and inert(cell[1:]) == cell
    return cell[1:] if is_guarded else cell
