"""The folder that a job is sent with: our code, the spec, its corpora and the user's modules."""

import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata, util
from pathlib import Path

from cotrain_core.common.errors import InputError
from cotrain_core.methods.user_code import OUR_PACKAGES, source_files
from cotrain_corpus.corpus_file import pack
from cotrain_corpus.uris import is_uri
from cotrain_sweep.plan.plan import Plan

SPEC, CORPORA, START = "sweep.toml", "cotrain-corpora", "start_cotrain.py"
MAX_BYTES = 100 * 2**20  # Ray's limit on a working directory
NO_CACHES = shutil.ignore_patterns("__pycache__", ".*")
# Old syntax on purpose: this must run on any Python, to say that it is too old.
START_SCRIPT = """\
import sys

if sys.version_info < (3, 11):
    print("Error: the cluster has Python %d.%d, and cotrain needs 3.11 or later." % sys.version_info[:2])
    sys.exit(2)
try:
    import cotrain_sweep.execution.driver
    from cotrain.cli import main
except ImportError as error:
    print("Error: the cluster lacks a library (%s). Submit without --preinstalled." % error)
    sys.exit(2)
main()
"""


def write_bundle(plan: Plan, folder: Path, include: Iterable[Path] = ()) -> None:
    for path in (*_users_modules(plan), *(own.resolve() for own in include)):
        _copy(path, folder)
    for package in OUR_PACKAGES:
        found = util.find_spec(package)
        assert found and found.origin
        _copy(Path(found.origin).parent, folder)
    version = metadata.version("cotrain")
    (about := folder / f"cotrain-{version}.dist-info").mkdir()
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: cotrain\nVersion: {version}\n")
    (folder / START).write_text(START_SCRIPT)
    (folder / SPEC).write_text(plan.spec.text, encoding="utf-8")

    # Prepared, so that no node needs the raw files, a download, or the same tokeniser.
    (folder / CORPORA).mkdir()
    by_uri = {dataset.name for dataset in plan.spec.datasets if is_uri(dataset.source)}
    for corpus in plan.corpora.values():
        if corpus.name not in by_uri:
            pack(corpus, folder / CORPORA / f"{corpus.id}.npz")
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    if size > MAX_BYTES:
        raise InputError(
            f"the job would be sent with {size / 2**20:,.0f} MiB, and Ray takes {MAX_BYTES // 2**20}. "
            "Put the data where the cluster can read it, and give dataset.source as a URI."
        )


def _copy(path: Path, folder: Path) -> None:
    if path.is_dir():
        shutil.copytree(path, folder / path.name, ignore=NO_CACHES, dirs_exist_ok=True)
    else:
        shutil.copy(path, folder)


def _users_modules(plan: Plan) -> Iterator[Path]:
    """The modules and packages beside the spec that planning has imported, or that ids cover."""
    spec_folder = plan.spec.folder
    for path in {path for name in plan.source_digests for path in source_files(name).values()}:
        if path.is_relative_to(spec_folder):
            yield spec_folder / path.relative_to(spec_folder).parts[0]
    for name in sorted(
        {name.partition(".")[0] for name in sys.modules} - {*OUR_PACKAGES, "__main__"}
    ):
        module = sys.modules.get(name)
        places = [getattr(module, "__file__", None), *getattr(module, "__path__", ())]
        own = {Path(place) for place in places if isinstance(place, str)}
        yield from own & {spec_folder / f"{name}.py", spec_folder / name}


def requirements() -> list[str]:
    """Our dependencies, at the versions installed here. Ray is the cluster's own."""
    wanted = [line for line in metadata.requires("cotrain") or () if "extra ==" not in line]
    names = {re.split(r"[^\w.-]", line)[0] for line in wanted} - {"ray"}
    return [f"{name}=={metadata.version(name)}" for name in sorted(names)]
