"""Tables and text as CSV, LaTeX and Markdown, with users' names escaped for each."""

import re
from typing import Any

import pandas as pd

from cotrain_core.common.escaping import escape_formula

LATEX_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, LaTeX would read these two as options of the line break before.
        "[": "{[}",
        "*": "{*}",
    }
)
MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&$~]")


def csv_text(table: pd.DataFrame) -> str:
    """Return the table as CSV, in which no cell would run as a spreadsheet's formula."""
    texts = table.select_dtypes(exclude=["number", "bool"])
    escaped = table.assign(**{name: column.map(escape_formula) for name, column in texts.items()})
    return str(escaped.to_csv(index=False, float_format="%.6g", lineterminator="\n"))


def latex_comment(text: str) -> str:
    """Return the text as a comment of one line."""
    return f"% {' '.join(text.split())}\n"


def latex_text(table: pd.DataFrame) -> str:
    """Return the table as a LaTeX `tabular` for the booktabs package."""
    alignments = "".join("r" if dtype.kind in "iuf" else "l" for dtype in table.dtypes)
    header = [_latex_cell(name) for name in table.columns]
    rows = [[_latex_cell(value) for value in row] for row in table.itertuples(index=False)]
    return tabular(alignments, header, [rows])


def _latex_cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.4f}" if isinstance(value, float) else str(value).translate(LATEX_ESCAPES)


def tabular(alignments: str, header: list[str], blocks: list[list[list[str]]]) -> str:
    """Return a LaTeX `tabular` of cells that are already escaped.

    Args:
        alignments: A letter for each column, such as "llr".
        header: The cells of the first row.
        blocks: Groups of rows. A horizontal rule separates each group from the next.
    """
    block_texts = [
        "".join(" & ".join(row) + " \\\\\n" for row in rows) for rows in [[header], *blocks]
    ]
    body = "\\midrule\n".join(block_texts)
    return f"\\begin{{tabular}}{{{alignments}}}\n\\toprule\n{body}\\bottomrule\n\\end{{tabular}}\n"


def markdown_text(text: str) -> str:
    """Return the text on one line, with a backslash before each character of Markdown's syntax."""
    return MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(text.split()))
