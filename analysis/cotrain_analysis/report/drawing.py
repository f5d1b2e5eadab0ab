"""Calls vl-convert, whose JavaScript engine aborts the whole process if address space is limited."""

import json
import subprocess
import sys
from typing import Any

LIMITED = "the limit on address space (ulimit -v) is too low for the chart library"
IN_A_CHILD = """
import json, resource, sys, vl_convert
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
json.dump([getattr(vl_convert, name)(**arguments) for name, arguments in json.load(sys.stdin)], sys.stdout)
"""


def chart_library() -> str | None:
    """Return Vega-Lite's script for the page, or None if vl-convert cannot run."""
    results = _call([("javascript_bundle", {})])
    return results[0] if results else None


def charts_as_svg(specs: list[dict[str, Any]]) -> list[str] | None:
    """Return each Vega-Lite chart as SVG, or None if vl-convert cannot run."""
    return _call(
        [("vegalite_to_svg", {"vl_spec": spec, "allowed_base_urls": []}) for spec in specs]
    )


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
