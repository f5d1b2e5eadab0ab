"""The beginning of the `cotrain explain` command that the page offers for the runs of a store."""

import json
import re
import shlex
import tomllib
from typing import Any, NamedTuple

from cotrain_core.methods.axes import COMPONENT_AXES
from cotrain_sweep.store.folder import Folder

# These options of a URI say where the store is. The page may be passed on, so it holds no others.
ADDRESS_OPTION = re.compile(
    r"(endpoint_override|scheme|region|(blob|dfs)_storage_(authority|scheme))=((?!@|%40).)*"
)
IMPORTED_NAME = re.compile(r"\s*([\w.]+)\s*:\s*[\w.]+\s*")  # module:attribute


class ExplainCommand(NamedTuple):
    """How to explain the runs of one store.

    Attributes:
        command: The command up to the run's id, quoted for a POSIX shell. It works in any folder.
        modules: The modules that the store's specs name. If there are any, it needs `--trust`.
    """

    command: str
    modules: list[str]


def explain_command(folder: Folder) -> ExplainCommand:
    """Return the command for the store in `folder`."""
    location = folder.root if folder.is_local else public_uri(str(folder))
    return ExplainCommand(f"cotrain explain {shlex.quote(location)}", _modules(folder))


def public_uri(uri: str) -> str:
    """Return the URI with only those options that say where the store is."""
    address, _, query = uri.partition("?")
    options = [option for option in query.split("&") if ADDRESS_OPTION.fullmatch(option)]
    return f"{address}?{'&'.join(options)}" if options else address


def _modules(folder: Folder) -> list[str]:
    modules: set[str] = set()
    for name in folder.names("specs"):
        parse = json.loads if name.endswith(".json") else tomllib.loads
        try:
            spec = dict(parse((folder.read(f"specs/{name}") or b"").decode()))
        except (OSError, ValueError, TypeError, RecursionError):
            continue  # `explain` passes over a damaged spec too.
        for section, keys in (("dataset", ["source"]), ("grid", COMPONENT_AXES)):
            entries = spec.get(section, [])
            for entry in entries if isinstance(entries, list) else [entries]:
                if isinstance(entry, dict):
                    modules |= _modules_in([entry.get(key) for key in keys])
    return sorted(modules)


def _modules_in(value: Any) -> set[str]:
    if isinstance(value, dict):
        return _modules_in(list(value.values()))
    if isinstance(value, list):
        return {module for item in value for module in _modules_in(item)}
    match = IMPORTED_NAME.fullmatch(value) if isinstance(value, str) else None
    return {match[1]} if match else set()
