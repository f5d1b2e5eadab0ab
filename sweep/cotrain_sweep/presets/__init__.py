"""Specs that ship with cotrain."""

from pathlib import Path


def preset(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.toml")
