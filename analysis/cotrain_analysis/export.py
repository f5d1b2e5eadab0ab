"""Figures and tables as files."""

import io
import re
from typing import TYPE_CHECKING, Any

import pandas as pd

from cotrain_core.common.escaping import inert

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STYLE: Any = {
    "text.parse_math": False,  # names come from users
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
)
UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def figure_bytes(figure: "Figure", file_format: str) -> bytes:
    """The same figure gives the same bytes."""
    import matplotlib

    file = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "cotrain"}):
        figure.savefig(file, format=file_format, dpi=110, metadata=UNDATED.get(file_format))
    return file.getvalue()


def csv_text(table: pd.DataFrame) -> str:
    return str(table.map(inert).to_csv(index=False, float_format="%.6g", lineterminator="\n"))


def latex_text(table: pd.DataFrame) -> str:
    """A `tabular` for the booktabs package."""

    def cell(value: Any) -> str:
        if pd.isna(value):
            return ""
        return f"{value:.4f}" if isinstance(value, float) else str(value).translate(LATEX)

    kinds = "".join("r" if own.kind in "iuf" else "l" for own in table.dtypes)
    return tabular(
        kinds,
        list(map(cell, table)),
        [[list(map(cell, row)) for row in table.itertuples(index=False)]],
    )


def tabular(kinds: str, header: list[str], blocks: list[list[list[str]]]) -> str:
    """Of cells that are LaTeX already. A rule parts the blocks."""
    lines = ("".join(" & ".join(row) + " \\\\\n" for row in rows) for rows in [[header], *blocks])
    body = "\\midrule\n".join(lines)
    return f"\\begin{{tabular}}{{{kinds}}}\n\\toprule\n{body}\\bottomrule\n\\end{{tabular}}\n"


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", " ".join(text.split()))
