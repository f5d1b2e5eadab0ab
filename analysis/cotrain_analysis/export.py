"""Figures and tables as files."""

import io

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from cotrain_sweep.spreadsheet import inert

LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
)
UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def figure_bytes(figure: Figure, file_format: str) -> bytes:
    """The same figure gives the same bytes."""
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "cotrain"}):
        figure.savefig(file, format=file_format, dpi=110, metadata=UNDATED.get(file_format))
    return file.getvalue()


def csv_text(table: pd.DataFrame) -> str:
    return str(table.map(inert).to_csv(index=False, float_format="%.6g", lineterminator="\n"))


def latex_text(table: pd.DataFrame) -> str:
    """A `tabular` for the booktabs package."""
    text = table.map(lambda cell: cell.translate(LATEX) if isinstance(cell, str) else cell)
    text = text.rename(columns=lambda name: name.translate(LATEX))
    return str(text.to_latex(index=False, na_rep="", float_format="%.4f"))
