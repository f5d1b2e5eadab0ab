"""Imports the user's own modules, and hashes their source so that an edit makes new runs.

A name here is `module:attribute`. The user's modules are those that are not installed, and also an
installed one that is named directly, if it imports cotrain or did not come from a package index.
"""

import ast
import hashlib
import importlib
import importlib.util
import inspect
import pkgutil
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import psutil

from cotrain_core.common.errors import InputError
from cotrain_core.common.ids import digest
from cotrain_core.learners.parameters import as_json_value

MAIN = "__main__"
OUR_PACKAGES = {
    "cotrain",
    "cotrain_analysis",
    "cotrain_cluster",
    "cotrain_core",
    "cotrain_corpus",
    "cotrain_labelling",
    "cotrain_sweep",
}


class Imported(NamedTuple):
    """An imported attribute, and the hash of each of the user's modules behind it, by name."""

    attribute: Any
    digests: dict[str, str]


class _Source(NamedTuple):
    path: Path
    digest: str


# The user's modules that this process has imported, as they were at the time
_imported_sources: dict[str, _Source] = {}


# Importing


def import_attribute(name: str, folder: str) -> Any:
    """Return `module:attribute` as it now stands on disk, looking first in `folder` if one is given."""
    return _import(name, folder).attribute


def import_component(name: str, folder: str) -> Imported:
    """Return the same as `import_attribute`, with the hashes of its source. A library's has none."""
    attribute, digests = _import(name, folder)
    if not digests and name.startswith(f"{MAIN}:"):  # a notebook has no file
        digests = {MAIN: digest(repr(_describe_code(attribute, seen=set())))}
    return Imported(attribute, digests)


def _import(name: str, folder: str) -> Imported:
    try:
        if folder:
            _look_first_in(folder)
        files = source_files(name)
        _unload_if_edited(files)
        loaded_before = set(sys.modules)
        attribute = pkgutil.resolve_name(name)
        if sys.modules.keys() != loaded_before:  # code ran, which may have added to `sys.path`
            files = source_files(name)
        sources = {module: _Source(path, _file_digest(path)) for module, path in files.items()}
    except Exception as error:  # importing runs the user's code
        raise InputError(
            f'cannot import "{name}" ({type(error).__name__}: {error}). '
            "The module must be installed, or lie beside the spec."
        ) from None
    _imported_sources.update(sources)
    return Imported(attribute, {module: source.digest for module, source in sources.items()})


def _look_first_in(folder: str) -> None:
    """Put `folder` first on the path, and unload modules of the same names from other folders."""
    sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
    for module, source in list(_imported_sources.items()):
        path = _module_file(Path(folder), module)
        if module != MAIN and path and path.resolve() != source.path.resolve():
            sys.modules.pop(module, None)
            del _imported_sources[module]


def _unload_if_edited(files: dict[str, Path]) -> None:
    """Unload all these modules if one was edited, or a notebook would run old code under new ids."""
    files = {module: path for module, path in files.items() if module != MAIN}
    for path in files.values():
        _remove_stale_bytecode(path)
    if any(_was_edited_since_import(module, path) for module, path in files.items()):
        for module in files:
            sys.modules.pop(module, None)


def _was_edited_since_import(module: str, path: Path) -> bool:
    if module not in sys.modules:
        return False
    if module in _imported_sources:
        return _file_digest(path) != _imported_sources[module].digest
    # The user imported it, at some time since this process began.
    return bool(path.stat().st_mtime > psutil.Process().create_time())


def _remove_stale_bytecode(path: Path) -> None:
    """Python would trust the bytecode after an edit within one second that keeps the file's size."""
    bytecode = Path(importlib.util.cache_from_source(str(path)))
    with suppress(OSError):
        if bytecode.stat().st_mtime < path.stat().st_mtime:
            bytecode.unlink()


# Finding the source files


def source_files(name: str) -> dict[str, Path]:
    """Return by module the file of the named one, and of all the user's modules that it imports.

    Imports are followed by reading the files, without running them.
    """
    named_module = name.partition(":")[0]
    files: dict[str, Path] = {}
    # The folder that each top-level package is imported from, or None if it is not the user's
    roots: dict[str, Path | None] = {"": None, MAIN: None}
    if named_module == MAIN:
        script = sys.modules[MAIN]
        path = Path(getattr(script, "__file__", ""))
        if not path.is_file():
            return {}
        files[MAIN] = path
        to_visit = list(_imported_names(path, script.__spec__.name if script.__spec__ else MAIN))
    else:
        roots[_top_level(named_module)] = _root_of_named_module(named_module)
        to_visit = [named_module]

    while to_visit:
        module = to_visit.pop()
        package = _top_level(module)
        if package not in roots:
            roots[package] = _root_of_dependency(package)
        root = roots[package]
        if root is None or module in files:
            continue
        to_visit.append(module.rpartition(".")[0])  # importing a module runs its package too
        if file := _module_file(root, module):
            files[module] = file
            to_visit += _imported_names(file, module)
    return files


def _top_level(module: str) -> str:
    return module.partition(".")[0]


def _root_of_named_module(module: str) -> Path | None:
    """Return the folder that a module named in a spec is imported from, if it is the user's."""
    package = _top_level(module)
    root = _import_root(package)
    if root is None or not _is_installed(root):
        return root
    is_users = _imports_cotrain(root, module) or not _is_from_an_index(package)
    return root if is_users else None


def _root_of_dependency(package: str) -> Path | None:
    """Return the folder of a package that the user's code imports, unless it is installed."""
    root = _import_root(package)
    return None if root is None or _is_installed(root) else root


def _import_root(package: str) -> Path | None:
    """Return the folder that holds a top-level module or package. Ours and scikit-learn have none."""
    if package in OUR_PACKAGES or package == "sklearn":
        return None
    loaded = sys.modules.get(package)
    if loaded is not None:
        folders, file = getattr(loaded, "__path__", None), getattr(loaded, "__file__", None)
    else:
        importlib.invalidate_caches()
        spec = importlib.util.find_spec(package)
        if spec is None:
            return None
        folders, file = spec.submodule_search_locations, spec.origin
    location = next(iter(folders or ()), file)  # a package's folder, or a module's file
    return Path(location).parent if location and Path(location).exists() else None


def _is_installed(root: Path) -> bool:
    is_standard_library = root.is_relative_to(Path(sysconfig.__file__).parent)
    return is_standard_library or "site-packages" in root.parts or "dist-packages" in root.parts


@cache
def _is_from_an_index(package: str) -> bool:
    """Return True for a package from an index such as PyPI. For any other, pip notes its origin."""
    names = metadata.packages_distributions().get(package, ())
    return not any(metadata.distribution(name).read_text("direct_url.json") for name in names)


def _imports_cotrain(root: Path, module: str) -> bool:
    path = _module_file(root, module)
    return path is not None and not OUR_PACKAGES.isdisjoint(_imported_names(path, module))


def _module_file(root: Path, module: str) -> Path | None:
    base = root.joinpath(*module.split("."))
    for path in (base / "__init__.py", base.with_suffix(".py")):
        if path.is_file():
            return path
    return None


def _imported_names(path: Path, module: str) -> Iterator[str]:
    """Yield every name that a module's file imports and that could be a module's."""
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError:  # importing the file will report it
        return
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom() if package or not node.level:
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield base
                yield from (f"{base}.{alias.name}" for alias in node.names)
            case ast.Call(args=[ast.Constant(value=name), *_]):
                if ast.unparse(node.func).endswith("import_module"):
                    yield str(name)


# Hashing


def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def _describe_code(value: Any, seen: set[int]) -> Any:
    """Return a description of a value in a notebook, by its bytecode and all that this refers to.

    What comes from another module is described by its name or its parameters. `seen` holds the ids
    of the objects that are already described, so that a cycle ends.
    """

    def describe_all(*values: Any) -> list[Any]:
        return [_describe_code(part, seen) for part in values]

    if isinstance(value, CodeType):
        variables = vars(sys.modules[MAIN])
        used = [variables[name] for name in value.co_names if name in variables]
        return value.co_code, value.co_names, describe_all(*value.co_consts, *used)
    if isinstance(value, frozenset | set):
        return sorted(map(repr, value))
    if isinstance(value, property):
        return describe_all(value.fget)
    if isinstance(value, staticmethod | classmethod):
        return describe_all(value.__func__)
    if getattr(value, "__module__", None) != MAIN:
        return getattr(value, "__name__", None) or as_json_value(value)
    if id(value) in seen:
        return None
    seen.add(id(value))
    if inspect.isfunction(value):
        return describe_all(value.__code__, value.__defaults__, value.__kwdefaults__)
    classes = value.__bases__ if inspect.isclass(value) else [type(value)]
    members = [
        member
        for name, member in sorted(getattr(value, "__dict__", {}).items())
        if inspect.isfunction(member) or not name.startswith(("__", "_abc"))
    ]
    return describe_all(*classes, *members)
