"""Writes the report: the page, and beside it the figures, the tables and report.json."""

import base64
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from importlib import resources
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from cotrain_analysis.export import LATEX_ESCAPES
from cotrain_analysis.report import paper
from cotrain_analysis.report.charts import (
    FOOTNOTE_STYLE,
    LINES_PER_PAGE,
    PANELS_PER_PAGE,
    Chart,
    Spec,
    charts_of,
    exported_charts,
)
from cotrain_analysis.report.content import CAPTIONS, Content
from cotrain_analysis.report.drawing import LIMITED, charts_as_svg, convert_svg
from cotrain_analysis.report.explain_command import explain_command
from cotrain_analysis.report.filters import Filters
from cotrain_analysis.report.findings import findings, what_to_add
from cotrain_analysis.report.headlines import headlines
from cotrain_analysis.report.methods_text import methods_paragraph
from cotrain_analysis.report.plotted import Rows, chart_rows, method_colours, table_rows
from cotrain_core.common.errors import InputError
from cotrain_core.common.escaping import FORMULA, PLAIN_NUMBER, printable
from cotrain_core.common.metrics import METRICS
from cotrain_core.common.notes import Note
from cotrain_sweep.store.folder import Folder
from cotrain_sweep.store.output_files import write_outputs

MAX_HEADLINES = 8  # The page folds further ones away, and so with notes.
MAX_NOTES = 4
SCRIPTS = ["page_rows.js", "page_exports.js", "page_tables.js", "page_charts.js", "page.js"]


def write_report(content: Content, folder: Folder, library: str | None) -> list[Note]:
    """Write report.html and the other files into `folder`, and return the notes for the user.

    Args:
        content: What the report says.
        folder: Where it goes. A file there is replaced only if it is as an earlier report wrote it.
        library: Vega-Lite's script. Without it, the page has no charts.
    """
    files, notes = report_files(content, library)
    try:
        # What an earlier report wrote, and this one has no grounds for, must not end up in a paper.
        earlier = folder.read_json("report.json").get("files", [])
        existing = [f"{sub}/{name}" for sub in ("figures", "tables") for name in folder.names(sub)]
        obsolete = [name for name in existing if name in earlier and name not in files]
        # A PDF has other bytes each time that it is made from the same SVG.
        up_to_date = [
            name.removesuffix("svg") + "pdf"
            for name in existing
            if name.endswith(".svg") and folder.read(name) == files.get(name)
        ]
        kept = write_outputs(folder, files, obsolete, up_to_date)
    except OSError as error:
        raise InputError(
            f"{folder} cannot be written ({error}). Choose another with --out."
        ) from None
    text = "{} is no part of this report. It stays, as it has been changed."
    return notes + [Note("changed-file-kept", text.format(name)) for name in kept]


def report_files(content: Content, library: str | None) -> tuple[dict[str, bytes], list[Note]]:
    """Return the report's files by name, and its notes.

    The page holds everything itself. The other files are for use elsewhere.
    """
    sweep = content.sweep
    filters = Filters(sweep.outcomes, content.varied_axes)
    rows, colours = chart_rows(content, filters), method_colours(content)
    charts = list(charts_of(rows, filters.axes))
    specs = {
        chart.name: chart.figure(rows[chart.rows], sweep.metric, colours)
        for chart in exported_charts(charts, rows, filters.axes)
    }
    specs |= {diagram.name: diagram.chart for diagram in content.diagrams}

    # The chart library does not hold Python's lock, so the rest is done while it draws.
    with ThreadPoolExecutor(1) as thread:
        drawing = thread.submit(_figure_files, specs)
        files = paper.paper_files(content)
        summary = _summary(content)
        data = _page_data(content, filters, rows, charts if library else None)
        figures = drawing.result()
    files |= figures or {}

    notes = list(content.notes)
    if specs and (figures is None or library is None):
        where = "figures/" if library else "the page and from figures/"
        text = (
            f"Left out of {where}, as {LIMITED}: {', '.join(specs)}. "
            "To draw them, run the report where there is no such limit."
        )
        notes.append(Note("figures-not-drawn", text))
    summary |= {"notes": [asdict(note) for note in notes], "files": sorted(files)}
    files["report.json"] = _report_json(summary, content.tables)
    files["report.html"] = _page(content, summary, notes, data, library)
    return files, notes


def _summary(content: Content) -> dict[str, Any]:
    runs = content.sweep.runs
    return {
        "metric": content.sweep.metric,
        "runs": runs.run_id.nunique(),
        "fits": runs.fit_id.nunique(),
        "datasets": sorted(runs.dataset.unique()),
        "headlines": headlines(content),
        "findings": findings(content),
        "what_to_add": what_to_add(content),
        "methods": methods_paragraph(content),
    }


def _report_json(summary: dict[str, Any], tables: Mapping[str, pd.DataFrame]) -> bytes:
    """Return the summary with the key "tables", which has each row of a table on a line."""
    # pandas writes a large table many times faster than `json` does, and in less memory.
    texts = []
    for name, table in tables.items():
        records = table.to_json(orient="records", lines=True).strip().replace("\n", ",\n")
        texts.append(f"  {json.dumps(name)}: [\n{records}\n  ]")
    opening = json.dumps(summary, indent=1, allow_nan=False).removesuffix("\n}")
    return (opening + ',\n "tables": {\n' + ",\n".join(texts) + "\n }\n}\n").encode()


def _figure_files(specs: Mapping[str, Spec]) -> dict[str, bytes] | None:
    """Return each chart as SVG and PDF, or None if the chart library cannot run."""
    svgs = charts_as_svg([_with_printable_texts(spec) for spec in specs.values()])
    if svgs is None:
        return None
    return {
        f"figures/{name}.{file_format}": convert_svg(printable(svg), file_format)
        for name, svg in zip(specs, svgs, strict=True)
        for file_format in ("svg", "pdf")
    }


def _with_printable_texts(value: Any) -> Any:
    """Return JSON data without the control codes that an SVG file cannot hold."""
    if isinstance(value, dict):
        return {key: _with_printable_texts(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_printable_texts(item) for item in value]
    return printable(value) if isinstance(value, str) else value


def _page(
    content: Content,
    summary: dict[str, Any],
    notes: list[Note],
    data: dict[str, Any],
    library: str | None,
) -> bytes:
    captions = {name: CAPTIONS[name] for name, table in content.tables.items() if len(table)}
    # However many methods there are, the sentences on CA stay in view.
    on_methods = [line for line in summary["headlines"] if "size" in line]
    on_ca = [line for line in summary["headlines"] if "size" not in line]
    n_shown = MAX_HEADLINES - len(on_ca)
    template = jinja2.Template(_packaged_text("page.html"), autoescape=True)
    page: str = template.render(
        **summary,
        first_headlines=on_methods[:n_shown] + on_ca,
        other_headlines=on_methods[n_shown:],
        warnings=[note for note in notes if note.is_warning],
        remarks=[note for note in notes if not note.is_warning],
        max_notes=MAX_NOTES,
        results_caption=paper.caption(content),
        captions=captions,
        charts=[*data["charts"], *data["diagrams"]],
        has_points=data["rows"]["points"]["length"] > 0,
        data=data,
        style=_packaged_text("page.css"),
        scripts=[library or "", "\n".join(map(_packaged_text, SCRIPTS))],
    )
    return page.encode()


def _packaged_text(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _page_data(
    content: Content, filters: Filters, rows: dict[str, Rows], charts: list[Chart] | None
) -> dict[str, Any]:
    """Return all that the page's script reads. `charts` is None if it cannot draw."""
    diagrams = [
        diagram._asdict() | {"chart": _with_printable_texts(diagram.chart)}
        for diagram in content.diagrams
    ]
    return {
        "metric": content.sweep.metric,
        "metrics": METRICS,
        "filters": filters.menus(),
        "axes": list(dict.fromkeys(["m", "k", *filters.axes])),
        "colours": list(method_colours(content).items()),
        "rows": {
            name: _packed(shown, filters) for name, shown in (table_rows(content) | rows).items()
        },
        "charts": [asdict(chart) for chart in charts or []],
        "diagrams": [] if charts is None else diagrams,
        "panels_per_page": PANELS_PER_PAGE,
        "lines_per_page": LINES_PER_PAGE,
        "footnote_style": FOOTNOTE_STYLE,
        "stores": [explain_command(store.folder)._asdict() for store in content.sweep.stores],
        "escapes": {
            "formula": FORMULA.pattern,
            "plain_number": PLAIN_NUMBER.pattern,
            "latex": {chr(code): escaped for code, escaped in LATEX_ESCAPES.items()},
        },
    }


def _packed(rows: Rows, filters: Filters) -> dict[str, Any]:
    """Return a table by column, with its rows' keys for the filters."""
    table = rows.table.infer_objects()
    kinds = {"f": "float", "i": "integer", "u": "integer"}
    return {
        "length": len(table),
        "left_out": rows.left_out,
        "columns": [
            {"name": name, "kind": kinds.get(column.dtype.kind, "text"), **_packed_column(column)}
            for name, column in table.items()
        ],
        "keys": {
            name: [_packed_values(np.array(key, dtype=object)) for key in keys]
            for name, keys in filters.keys(table).items()
        },
    }


def _packed_column(column: pd.Series) -> dict[str, Any]:
    """Return floats with all their bits, so that they round as in the files, or else the values."""
    if column.dtype.kind == "f":
        floats = column.to_numpy(dtype="<f8", na_value=float("nan"))
        return {"floats": base64.b64encode(floats.tobytes()).decode()}
    return _packed_values(column.to_numpy(dtype=object))


def _packed_values(values: np.ndarray) -> dict[str, Any]:
    """Return the distinct values, and each row's place among them, which is -1 for null."""
    codes, distinct = pd.factorize(values)
    return {"codes": codes.tolist(), "values": distinct.tolist()}
