"""How a table was saved, beyond its values. With these, `label` writes it back as it came."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self


class Spelled(str):
    """A cell as it is read, where the file has it with other spaces or line ends."""

    written: str

    @classmethod
    def of(cls, value: str, written: str) -> Self | str:
        if value == written:
            return value
        cell = cls(value)
        cell.written = written
        return cell


def as_written(cell: Any) -> Any:
    return cell.written if isinstance(cell, Spelled) else cell


@dataclass(frozen=True)
class Dialect:
    """The form of a CSV file or the like."""

    encoding: str = "utf-8"  # one that writes no byte-order mark itself
    has_byte_order_mark: bool = False
    separator: str = ","
    quote: str = '"'
    line_end: str = "\r\n"
    file_name: str = ""


@dataclass(frozen=True)
class Worksheet:
    """Where a table lies in its workbook. The table's `places` are the sheet's row numbers."""

    workbook: bytes
    part: str  # the sheet's name within the zip file
    header_row: int | None
    margin: int  # empty columns to the left of the table


@dataclass(frozen=True)
class JsonRows:
    """The text of each row of a JSON Lines file."""

    texts: Sequence[str]
