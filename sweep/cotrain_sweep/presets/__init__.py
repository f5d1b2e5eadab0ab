"""The specs that ship with cotrain: the demo, and one for each paper that it reproduces."""

from pathlib import Path


def preset(name: str) -> Path:
    """Return the path of the spec called `name`, such as "demo" or "shen"."""
    return Path(__file__).with_name(f"{name}.toml")
