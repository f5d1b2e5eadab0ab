"""Imports the user's own modules, and hashes their source so that an edit makes new runs."""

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
from typing import Any

import psutil

from cotrain_core.common.errors import InputError
from cotrain_core.common.ids import digest
from cotrain_core.learners.parameters import described

OUR_PACKAGES = {
    "cotrain",
    "cotrain_analysis",
    "cotrain_cluster",
    "cotrain_core",
    "cotrain_corpus",
    "cotrain_labelling",
    "cotrain_sweep",
}
# Each of the user's modules that is imported: its file, and that file's hash at the time
_imported: dict[str, tuple[Path, str]] = {}


def import_attribute(name: str, folder: str) -> Any:
    """Import `module:attribute` as it now stands on disk, looking beside the spec too."""
    try:
        if folder:
            _look_first_in(folder)
        _forget_if_edited(source_files(name))
        attribute = pkgutil.resolve_name(name)
        # Importing may have put more folders on the path.
        _imported.update(
            {module: (path, _file_digest(path)) for module, path in source_files(name).items()}
        )
        return attribute
    except Exception as error:  # importing runs the user's code
        raise InputError(
            f'cannot import "{name}" ({type(error).__name__}: {error}). '
            "The module must be installed, or lie beside the spec."
        ) from None


def source_digests(name: str) -> dict[str, str]:
    """Return a hash of each module behind `module:attribute`; none for a library's."""
    digests = {module: _file_digest(path) for module, path in source_files(name).items()}
    if not digests and name.startswith("__main__:"):
        return {"__main__": digest(repr(_defined_in_a_notebook(pkgutil.resolve_name(name), set())))}
    return digests


def source_files(name: str) -> dict[str, Path]:
    """Return the file of the named module, and those of all the user's modules that it imports."""
    module = name.partition(":")[0]
    files: dict[str, Path] = {}
    waiting = [module]
    if module == "__main__":
        main = sys.modules[module]
        if not Path(getattr(main, "__file__", "")).is_file():
            return {}
        files[module] = Path(str(main.__file__))
        waiting = list(_imports(files[module], main.__spec__.name if main.__spec__ else module))
    roots: dict[str, Path | None] = {"": None, "__main__": None}
    if module != "__main__":
        roots[module.partition(".")[0]] = _users_root(module)
    while waiting:
        module = waiting.pop()
        if (package := module.partition(".")[0]) not in roots:
            root = None if _is_library(package) else _root_of(package)
            roots[package] = None if root is None or _is_installed(root) else root
        if module in files or (root := roots[package]) is None:
            continue
        waiting.append(module.rpartition(".")[0])
        if path := _file_of(root, module):
            files[module] = path
            waiting += _imports(path, module)
    return files


def _users_root(module: str) -> Path | None:
    """Return the folder that a named module is imported from, unless it is a library's.

    An installed package is the user's if it builds on cotrain, or did not come from an index.
    """
    package = module.partition(".")[0]
    root = None if _is_library(package) else _root_of(package)
    if (
        root
        and _is_installed(root)
        and not _imports_cotrain(root, module)
        and _is_from_an_index(package)
    ):
        return None
    return root


def _is_library(package: str) -> bool:
    return package in OUR_PACKAGES or package == "sklearn"


def _is_installed(root: Path) -> bool:
    is_pythons = root.is_relative_to(Path(sysconfig.__file__).parent)
    return is_pythons or not {"site-packages", "dist-packages"}.isdisjoint(root.parts)


def _look_first_in(folder: str) -> None:
    """Another spec's folder, earlier in this process, may have had modules of the same names."""
    sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
    for module, (path, _) in list(_imported.items()):
        here = _file_of(Path(folder), module)
        if module != "__main__" and here and here.resolve() != path.resolve():
            sys.modules.pop(module, None)
            del _imported[module]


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
            elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
                yield from (
                    str(arg.value) for arg in node.args[:1] if isinstance(arg, ast.Constant)
                )
            elif isinstance(node, ast.ImportFrom) and (package or not node.level):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def _defined_in_a_notebook(value: Any, seen: set[int]) -> Any:
    """A notebook has no file. Describe a value by its code, and by all that this code refers to."""

    def inner(*values: Any) -> list[Any]:
        return [_defined_in_a_notebook(one, seen) for one in values]

    if isinstance(value, CodeType):
        variables = vars(sys.modules["__main__"])
        used = [variables[name] for name in value.co_names if name in variables]
        return value.co_code, value.co_names, inner(*value.co_consts, *used)
    if isinstance(value, frozenset | set):
        return sorted(map(repr, value))
    if isinstance(value, property | staticmethod | classmethod):
        return inner(value.fget if isinstance(value, property) else value.__func__)
    if getattr(value, "__module__", None) != "__main__":
        return getattr(value, "__name__", None) or described(value)
    if id(value) in seen:
        return None
    seen.add(id(value))
    if inspect.isfunction(value):
        return inner(value.__code__, value.__defaults__, value.__kwdefaults__)
    members = [
        member
        for name, member in sorted(getattr(value, "__dict__", {}).items())
        if inspect.isfunction(member) or not name.startswith(("__", "_abc"))
    ]
    return inner(*(value.__bases__ if inspect.isclass(value) else [type(value)]), *members)


def _forget_if_edited(files: dict[str, Path]) -> None:
    """A process that lives on, as a notebook's does, would run the old code under the new ids."""
    started, is_edited = psutil.Process().create_time(), False
    files = {module: path for module, path in files.items() if module != "__main__"}
    for module, path in files.items():
        now, modified = _file_digest(path), path.stat().st_mtime
        known = _imported[module][1] if module in _imported else None
        is_edited |= module in sys.modules and (now != known if known else modified > started)
        # Python trusts its bytecode after an edit that keeps the file's size and second.
        bytecode = Path(importlib.util.cache_from_source(str(path)))
        with suppress(OSError):
            if bytecode.stat().st_mtime < modified:
                bytecode.unlink()
    for module in files if is_edited else ():
        sys.modules.pop(module, None)
