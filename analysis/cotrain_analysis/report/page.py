"""Writes the report."""

import base64
import json
import shlex
from importlib import resources
from typing import Any

import jinja2
import pandas as pd

from cotrain_analysis.export import csv_text, latex_text, markdown_text
from cotrain_analysis.report import paper
from cotrain_analysis.report.charts import MOST_LINES, MOST_PANELS, charts_for
from cotrain_analysis.report.content import CAPTIONS, Content
from cotrain_analysis.report.drawing import LIMITED, charts_as_svg, convert_svg
from cotrain_analysis.report.findings import findings, what_to_add
from cotrain_analysis.report.headlines import headlines
from cotrain_analysis.report.plotted import plotted
from cotrain_core.common.errors import InputError
from cotrain_core.common.escaping import printable
from cotrain_core.common.metrics import METRICS
from cotrain_sweep.store.folder import Folder
from cotrain_sweep.store.output_files import write_outputs

MAX_ROWS_SHOWN, MOST_BYTES_LINKED = 200, 100_000


def _data_uri(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def _packed(rows: pd.DataFrame) -> dict[str, Any]:
    """By column, and each text once."""
    packed: dict[str, Any] = {}
    for name, column in rows.items():
        if column.dtype.kind in "biuf":
            packed[name] = {
                "values": json.loads(column.to_json(orient="values", double_precision=6))
            }
        else:
            codes, texts = pd.factorize(column.fillna(""))
            packed[name] = {"values": codes.tolist(), "texts": list(texts)}
    return packed


def _own_file(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _printable(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: printable(own) if isinstance(own, str) else own for key, own in fields.items()}


def _figure(svg: str, stem: str) -> dict[str, bytes]:
    svg = printable(svg)
    return {f"figures/{stem}.{suffix}": convert_svg(svg, suffix) for suffix in ("svg", "pdf")}


def _tables(content: Content) -> tuple[dict[str, bytes], list[dict[str, Any]]]:
    """As files, and as the page shows them."""
    files, shown = {}, []
    for name, table in content.tables.items():
        files[f"tables/{name}.csv"] = text = csv_text(table).encode()
        files[f"tables/{name}.tex"] = latex_text(table).encode()
        rows = [list(map(_cell, row)) for row in table.head(MAX_ROWS_SHOWN).itertuples(index=False)]
        link = len(text) < MOST_BYTES_LINKED and _data_uri("text/csv;charset=utf-8", text)
        one = {"name": name, "caption": CAPTIONS[name], "table": table, "rows": rows, "link": link}
        shown += [one] * bool(rows)
    return files, shown


def report_files(content: Content, library: str | None) -> tuple[dict[str, bytes], list[str]]:
    """Return the files by name, and notes on what could not be drawn.

    The page holds everything itself; the other files are for use elsewhere.
    """
    sweep, metric = content.sweep, content.sweep.metric
    cells = {name: content.outcomes.cells(name) for name in METRICS}
    rows = plotted(content, cells)
    charts = list(charts_for(rows))
    files, tables = _tables(content)
    diagrams = list(paper.diagrams(content))
    summary = {
        "metric": metric,
        "runs": sweep.runs.run_id.nunique(),
        "fits": sweep.runs.fit_id.nunique(),
        "datasets": sorted(sweep.runs.dataset.unique()),
        "headlines": headlines(content),
        "findings": findings(content),
        "what_to_add": what_to_add(content),
        "methods": paper.methods_paragraph(content),
    }
    specs = [chart.filled(rows[chart.rows], metric, METRICS[metric]) for chart in charts]
    specs += [diagram.chart for diagram in diagrams]
    names = [chart.name for chart in charts] + [diagram.name for diagram in diagrams]
    drawn, notes = charts_as_svg(json.loads(json.dumps(specs), object_hook=_printable)), []
    for name, svg in zip(names, drawn or (), strict=False):
        files |= _figure(svg, name)
    if names and (drawn is None or library is None):
        where = "figures/" if library else "the page and from figures/"
        notes.append(
            f"Left out of {where}, as {LIMITED}: {', '.join(names)}. "
            "To draw them, run the report where there is no such limit."
        )
    charts = charts if library else []
    diagrams = diagrams if drawn else []
    for suffix, text in paper.main_table(content, cells[metric]).items():
        files[f"tables/results.{suffix}"] = text.encode()
    files["methods.md"] = f"{markdown_text(summary['methods'])}\n".encode()
    records = {
        name: json.loads(own.to_json(orient="records")) for name, own in content.tables.items()
    }
    summary["files"] = sorted(files)
    files["report.json"] = json.dumps(
        summary | {"tables": records}, indent=1, allow_nan=False
    ).encode()
    data = {
        "metric": metric,
        "metrics": METRICS,
        "rows": {name: _packed(own) for name, own in rows.items()},
        "charts": [{**vars(chart), "spec": chart.whole} for chart in charts],
        "stores": [shlex.quote(str(store.folder).partition("?")[0]) for store in sweep.stores],
        "most": {"panels": MOST_PANELS, "lines": MOST_LINES},
    }
    page = jinja2.Template(_own_file("page.html"), autoescape=True).render(
        **summary,
        data=data,
        charts=charts,
        tables=tables,
        diagrams=[
            (diagram.size, _data_uri("image/svg+xml", files[f"figures/{diagram.name}.svg"]))
            for diagram in diagrams
        ],
        about_settings=content.outcomes.about_settings,
        n_cells_left_out=len(cells[metric]) - len(rows["cells"]),
        style=_own_file("page.css"),
        scripts=[library or "", _own_file("page.js")],
        notes=notes,
    )
    return files | {"report.html": page.encode()}, notes


def write_report(content: Content, folder: Folder, library: str | None) -> list[str]:
    """Write report.html and the other files, and return notes. `library` is Vega-Lite's script."""
    files, notes = report_files(content, library)
    try:
        # What an earlier report wrote, and this one has no grounds for, must not end up in a paper.
        earlier = folder.read_json("report.json").get("files", [])
        there = [f"{sub}/{name}" for sub in ("figures", "tables") for name in folder.names(sub)]
        obsolete = [name for name in there if name in earlier and name not in files]
        # A PDF has other bytes each time that it is made from the same SVG.
        same_svg = [
            name for name in there if name.endswith(".svg") and folder.read(name) == files.get(name)
        ]
        kept = write_outputs(
            folder, files, obsolete, [name.removesuffix("svg") + "pdf" for name in same_svg]
        )
    except OSError as error:
        raise InputError(
            f"{folder} cannot be written ({error}). Choose another with --out."
        ) from None
    return notes + [
        f"{name} is no part of this report. It stays, as it has been changed." for name in kept
    ]
