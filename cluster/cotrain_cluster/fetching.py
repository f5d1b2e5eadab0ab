"""Brings a job's results home from the head node."""

import base64
import hashlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from cotrain_cluster.jobs import Jobs
from cotrain_sweep.errors import InputError, StoreError
from cotrain_sweep.store.folder import MANIFEST, Folder
from cotrain_sweep.store.locking import locked
from cotrain_sweep.store.survey import survey
from cotrain_sweep.uris import is_uri

SENDER = Path(__file__).with_name("sender.py")
BYTES_PER_JOB, FILES_PER_JOB = 32 * 2**20, 500
STORE_FILE = re.compile(r"\w+/\w[\w.-]*")


def fetch(jobs: Jobs, job_id: str, folder: Folder, note: Callable[[str], None]) -> int:
    """Fetching again brings only what is new. Returns the number of runs now at home."""
    out = jobs.info(job_id)["out"]
    if out is None:
        raise InputError(f"{job_id} was not submitted by cotrain.")
    if is_uri(out):
        raise InputError(f"{job_id} wrote to {out}. There is nothing to fetch: read it from there.")
    folder.manifest()
    sizes = {
        name: size for name, size in jobs.ask(SENDER, {"out": out}) if STORE_FILE.fullmatch(name)
    }
    if not sizes:
        raise InputError(f"{job_id} has written nothing to {out} on the head node. See its logs.")
    with locked(folder, note):
        here = survey(folder)
        if any(f"runs/{part}" not in sizes for part in here.whole):
            raise InputError(
                f"{folder} holds results that {out} on the cluster does not. Fetch into a new folder."
            )
        have = {*here.whole, *here.error_parts}
        wanted = [name for name in sizes if name.partition("/")[2] not in have]
        wanted.sort(key=lambda name: name.startswith("runs/"))  # those commit the others
        for names in _in_loads([MANIFEST, *wanted], sizes):
            received = jobs.ask(SENDER, {"out": out, "names": names})
            if [name for name, _, _ in received] != names:
                raise StoreError("some files were lost on the way. Fetch again.")
            for name, checksum, text in received:
                data = base64.b64decode(text)
                if hashlib.sha256(data).hexdigest() != checksum:
                    raise StoreError(f"{name} was damaged on the way. Fetch again.")
                folder.write(name, data)
        found = survey(folder)
    for fault in found.damaged.values():
        note(f"Damaged on the cluster: {fault}. Submit again to redo it.")
    return found.n_runs


def _in_loads(names: list[str], sizes: dict[str, int]) -> Iterator[list[str]]:
    load: list[str] = []
    for name in names:
        load.append(name)
        if len(load) == FILES_PER_JOB or sum(sizes.get(own, 0) for own in load) > BYTES_PER_JOB:
            yield load
            load = []
    if load:
        yield load
