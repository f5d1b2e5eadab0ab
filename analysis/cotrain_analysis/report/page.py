"""Writes the report."""

import base64
import json
from importlib import resources
from typing import Any

import jinja2
import matplotlib
import pandas as pd

from cotrain_analysis.export import csv_text, figure_bytes, latex_text
from cotrain_analysis.report.content import CAPTIONS, Content
from cotrain_analysis.report.figures import STYLE, drawings
from cotrain_analysis.report.findings import findings, what_to_add
from cotrain_sweep.errors import InputError
from cotrain_sweep.store.folder import Folder

MAX_ROWS_SHOWN = 400


def _data_uri(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def report_files(content: Content) -> dict[str, bytes]:
    """By name. The page holds everything itself; the other files are for use elsewhere."""
    files, figures, tables = {}, [], []
    with matplotlib.rc_context(STYLE):
        for drawing in drawings(content):
            for suffix in ("svg", "pdf"):
                files[f"figures/{drawing.name}.{suffix}"] = figure_bytes(drawing.figure, suffix)
            figures.append(
                (drawing, _data_uri("image/svg+xml", files[f"figures/{drawing.name}.svg"]))
            )
    for name, table in content.tables.items():
        files[f"tables/{name}.csv"] = csv_text(table).encode()
        files[f"tables/{name}.tex"] = latex_text(table).encode()
        if len(table):
            rows = [
                list(map(_cell, row)) for row in table.head(MAX_ROWS_SHOWN).itertuples(index=False)
            ]
            link = _data_uri("text/csv;charset=utf-8", files[f"tables/{name}.csv"])
            tables.append(
                {
                    "name": name,
                    "caption": CAPTIONS[name],
                    "table": table,
                    "rows": rows,
                    "link": link,
                }
            )
    runs = content.sweep.runs
    summary = {
        "metric": content.sweep.metric,
        "runs": runs.run_id.nunique(),
        "fits": runs.fit_id.nunique(),
        "datasets": sorted(runs.dataset.unique()),
        "findings": findings(content),
        "what_to_add": what_to_add(content),
    }
    records = {
        name: json.loads(table.to_json(orient="records")) for name, table in content.tables.items()
    }
    files["report.json"] = json.dumps(
        summary | {"tables": records}, indent=1, allow_nan=False
    ).encode()
    template = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        **summary, figures=figures, tables=tables
    )
    return files | {"report.html": page.encode()}


def write_report(content: Content, folder: Folder) -> str:
    """Returns where the page is."""
    for name, data in report_files(content).items():
        try:
            folder.write(name, data)
        except OSError as error:
            raise InputError(
                f"{folder} cannot be written ({error}). Choose another with --out."
            ) from None
    return f"{folder}/report.html"
