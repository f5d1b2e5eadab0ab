"""How a table was saved, beyond its values. With these, `label` writes it back as it came."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self


class Spelled(str):
    """A cell's value that remembers the other spaces or line ends that it has in the file.

    Attributes:
        written: The cell exactly as the file has it.
    """

    written: str

    @classmethod
    def of(cls, value: str, written: str) -> Self | str:
        """Return `value`, as a plain string if the file has it exactly so."""
        if value == written:
            return value
        cell = cls(value)
        cell.written = written
        return cell


def as_written(cell: Any) -> Any:
    """Return a cell exactly as the file has it."""
    return cell.written if isinstance(cell, Spelled) else cell


@dataclass(frozen=True)
class Dialect:
    """The form of a delimited text file, such as CSV.

    Attributes:
        encoding: A codec that writes no byte-order mark by itself.
        has_byte_order_mark: True if the file begins with one.
        separator: The character between cells.
        quote: The quote mark, or "" if quote marks are just text.
        line_end: The characters that end a row.
        file_name: The name of the file that was read.
    """

    encoding: str = "utf-8"
    has_byte_order_mark: bool = False
    separator: str = ","
    quote: str = '"'
    line_end: str = "\r\n"
    file_name: str = ""


@dataclass(frozen=True)
class Worksheet:
    """Where a table lies in its workbook. The table's `places` are the sheet's row numbers.

    Attributes:
        workbook: The whole xlsx file.
        part: The path of the sheet within that zip file.
        header_row: The number of the row that holds the names, if there is one.
        margin: The number of empty columns to the left of the table.
    """

    workbook: bytes
    part: str
    header_row: int | None
    margin: int


@dataclass(frozen=True)
class JsonRows:
    """The text of each row of a JSON Lines file."""

    texts: Sequence[str]
