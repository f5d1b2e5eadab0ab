"""Drawing Vega-Lite charts with vl-convert.

Its JavaScript engine aborts the whole process if address space is limited, as by `ulimit -v`. Under
any such limit it is therefore called in a child process.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cotrain_core.common.errors import InputError

LIMITED = "the limit on address space (ulimit -v) is too low for the chart library"
PNG_SCALE = 1.5  # pixels of a PNG for each of the chart
IN_A_CHILD = """
import json, resource, sys, vl_convert
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
json.dump([getattr(vl_convert, name)(**arguments) for name, arguments in json.load(sys.stdin)], sys.stdout)
"""


@contextmanager
def starting_engine() -> Iterator[None]:
    """Start the JavaScript engine while the body runs, so that the first chart need not wait."""
    with ThreadPoolExecutor(1) as thread:
        if not _has_limited_address_space():
            thread.submit(charts_as_svg, [{"data": {"values": []}, "mark": "point"}])
        yield


def chart_library() -> str | None:
    """Return Vega-Lite's script for the page, or None if vl-convert cannot run."""
    results = _call([("javascript_bundle", {})])
    return results[0] if results else None


def charts_as_svg(specs: list[dict[str, Any]]) -> list[str] | None:
    """Return each Vega-Lite chart as SVG, or None if vl-convert cannot run."""
    return _call(
        [("vegalite_to_svg", {"vl_spec": spec, "allowed_base_urls": []}) for spec in specs]
    )


def convert_svg(svg: str, file_format: str) -> bytes:
    """Return a drawing as a file in the format "svg", "png" or "pdf". This needs no JavaScript."""
    import vl_convert

    if file_format == "png":
        return vl_convert.svg_to_png(svg, scale=PNG_SCALE)
    if file_format == "pdf":
        return vl_convert.svg_to_pdf(svg)
    return svg.encode()


def save_chart(chart: dict[str, Any], path: str | Path) -> None:
    """Draw a Vega-Lite chart that holds its own data into an .svg, .png or .pdf file."""
    file_format = Path(path).suffix.lower().removeprefix(".")
    if file_format not in ("svg", "png", "pdf"):
        raise InputError(f"{path}: the name of a chart's file must end in .svg, .png or .pdf.")
    svgs = charts_as_svg([chart])
    if svgs is None:
        raise InputError(
            f"{path} is not drawn, as {LIMITED}. Draw it where there is no such limit."
        )
    Path(path).write_bytes(convert_svg(svgs[0], file_format))


def _call(calls: list[tuple[str, dict[str, Any]]]) -> list[str] | None:
    if not _has_limited_address_space():
        import vl_convert

        return [getattr(vl_convert, name)(**arguments) for name, arguments in calls]
    child = subprocess.run(
        [sys.executable, "-P", "-c", IN_A_CHILD],
        input=json.dumps(calls),
        capture_output=True,
        text=True,
    )
    return list(json.loads(child.stdout)) if child.returncode == 0 else None


def _has_limited_address_space() -> bool:
    if sys.platform == "win32":
        return False
    import resource

    return resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
