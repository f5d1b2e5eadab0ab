"""Keeps users' text from being run: as a formula in a CSV file, or as a code in a terminal."""

import re
from typing import Any

FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)
PLAIN_NUMBER = re.compile(r"\s*[-+]?[\d.,]+(e[-+]?\d+)?\s*", re.IGNORECASE)
COLOURS = re.compile(r"\x1b\[[0-9;]*m")
CONTROL_CODES = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
XLSX_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
NEEDS_XLSX_ESCAPE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})"
)
# What a spreadsheet shows where a formula fails, also as saved by German and French versions
ERROR_VALUES = frozenset(
    """
    #n/a #value! #ref! #div/0! #name? #num! #null! #spill! #calc! #error!
    #nv #wert! #bezug! #zahl! #valeur! #nom? #nombre!
    """.split()  # noqa: SIM905
)


def printable(text: str) -> str:
    """Return the text without the codes that a terminal would obey."""
    return CONTROL_CODES.sub("\ufffd", COLOURS.sub("", text))


def escape_formula(cell: Any) -> Any:
    """Return a CSV cell, with a leading apostrophe if a spreadsheet would run it as a formula."""
    is_formula = isinstance(cell, str) and FORMULA.match(cell) and not PLAIN_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def unescape_formula(cell: Any) -> Any:
    """Return a CSV cell without the apostrophe that `escape_formula` gave it."""
    is_guarded = isinstance(cell, str) and cell.startswith("'") and escape_formula(cell[1:]) == cell
    return cell[1:] if is_guarded else cell


def with_xlsx_escapes(text: str) -> str:
    """Return the text as a worksheet's XML can hold it, with `_x0001_` for a control code."""
    return NEEDS_XLSX_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def without_xlsx_escapes(text: str) -> str:
    """Return a worksheet's text with each escape, such as `_x0001_`, turned into its character."""
    if "_x" not in text:
        return text
    text = XLSX_ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    # An emoji may come as two escapes.
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
