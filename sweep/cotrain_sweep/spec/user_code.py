"""Imports the user's own modules, and hashes their source so that an edit makes new runs."""

import ast
import hashlib
import importlib
import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from types import CodeType
from typing import Any

import psutil

from cotrain_sweep.errors import InputError
from cotrain_sweep.ids import digest

OUR_PACKAGES = {"cotrain", "cotrain_core", "cotrain_sweep", "cotrain_cluster", "cotrain_analysis"}
_digests_at_import: dict[str, str] = {}  # by module


def import_attribute(name: str, folder: str) -> Any:
    """Import `module:attribute` as it now stands on disk, looking beside the spec too."""
    if folder and folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        _forget_if_edited(source_files(name))
        return pkgutil.resolve_name(name)
    except Exception as error:  # importing runs the user's code
        raise InputError(
            f'cannot import "{name}" ({type(error).__name__}: {error}). '
            "The module must be installed, or lie beside the spec."
        ) from None


def source_digests(name: str) -> dict[str, str]:
    """Return a hash of each module behind `module:attribute`; none for a library's."""
    digests = {module: _file_digest(path) for module, path in source_files(name).items()}
    if not digests and name.startswith("__main__:"):
        return {"__main__": _notebook_digest()}
    return digests


def source_files(name: str) -> dict[str, Path]:
    """Return the file of the named module, and those that it imports from the same folder."""
    module = name.partition(":")[0]
    package = module.partition(".")[0]
    root = None if _is_library(package) else _root_of(package)
    if root is None:
        return {}
    is_installed = root.name in ("site-packages", "dist-packages")
    if is_installed and _is_from_an_index(package) and not _imports_cotrain(root, module):
        return {}
    files: dict[str, Path] = {}
    waiting = [module]
    if module == "__main__":
        files[module] = Path(str(sys.modules[module].__file__))
        waiting = list(_imports(files[module], module))
    while waiting:
        module = waiting.pop()
        top = module.partition(".")[0]
        if not module or module in files or _is_library(top) or (is_installed and top != package):
            continue
        waiting.append(module.rpartition(".")[0])
        if path := _file_of(root, module):
            files[module] = path
            waiting += _imports(path, module)
    return files


def _is_library(package: str) -> bool:
    return package in OUR_PACKAGES or package == "sklearn"


def _root_of(package: str) -> Path | None:
    """Return the folder from which a top-level module or package is imported."""
    loaded = sys.modules.get(package)
    if loaded is None:
        importlib.invalidate_caches()
        spec = importlib.util.find_spec(package)
        folders, file = (spec.submodule_search_locations, spec.origin) if spec else (None, None)
    else:
        folders, file = getattr(loaded, "__path__", None), getattr(loaded, "__file__", None)
    place = next(iter(folders or ()), file)
    return Path(place).parent if place and Path(place).exists() else None


def _file_of(root: Path, module: str) -> Path | None:
    base = root.joinpath(*module.split("."))
    return next(filter(Path.is_file, (base / "__init__.py", base.with_suffix(".py"))), None)


@cache
def _is_from_an_index(package: str) -> bool:
    """pip notes where a package came from, unless that was an index such as PyPI."""
    names = metadata.packages_distributions().get(package, ())
    return not any(metadata.distribution(name).read_text("direct_url.json") for name in names)


def _imports_cotrain(root: Path, module: str) -> bool:
    path = _file_of(root, module)
    return path is not None and not OUR_PACKAGES.isdisjoint(_imports(path, module))


def _imports(path: Path, module: str) -> Iterator[str]:
    """Yield every name that a file imports and that could be a module's."""
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    with suppress(SyntaxError):  # importing the file will report it
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and (package or not node.level):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def _notebook_digest() -> str:
    """A notebook has no file, so the code of its functions and classes stands in."""

    def described(value: Any) -> Any:
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, list(map(described, value.co_consts))
        return sorted(map(repr, value)) if isinstance(value, frozenset) else value

    defined = [
        value
        for _, value in sorted(vars(sys.modules["__main__"]).items())
        if getattr(value, "__module__", None) == "__main__"
    ]
    members = [
        member for value in filter(inspect.isclass, defined) for member in vars(value).values()
    ]
    functions = filter(inspect.isfunction, defined + members)
    return digest(repr([described(function.__code__) for function in functions]))


def _forget_if_edited(files: dict[str, Path]) -> None:
    """A process that lives on, as a notebook's does, would run the old code under the new ids."""
    started, is_edited = psutil.Process().create_time(), False
    files = {module: path for module, path in files.items() if module != "__main__"}
    for module, path in files.items():
        now, modified = _file_digest(path), path.stat().st_mtime
        known = _digests_at_import.get(module)
        is_edited |= module in sys.modules and (now != known if known else modified > started)
        _digests_at_import[module] = now
        # Python trusts its bytecode after an edit that keeps the file's size and second.
        bytecode = Path(importlib.util.cache_from_source(str(path)))
        with suppress(OSError):
            if bytecode.stat().st_mtime < modified:
                bytecode.unlink()
    for module in files if is_edited else ():
        sys.modules.pop(module, None)
