"""The public corpora of the benchmarks, in two groups: to choose settings on, and to confirm them."""

import tomllib
from pathlib import Path

HERE = Path(__file__).parent
SOURCES = tomllib.loads((HERE / "sources.toml").read_text())
STUDY_SPECS = sorted(HERE.parent.glob("analysis/study/explore/natural-*.toml"))


def dataset_blocks(group):
    """Return the [[dataset]] blocks of the sources in a group, "explore" or "confirm"."""
    blocks = [block for spec in STUDY_SPECS for block in tomllib.loads(spec.read_text())["dataset"]]
    return [block for block in blocks if block["origin"] in SOURCES[group]]
