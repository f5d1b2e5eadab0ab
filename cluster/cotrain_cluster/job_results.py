"""Copies a job's store from the head node to this machine.

The Jobs API returns logs, and no files. So a second job, `store_link.py`, links the store into the head
node's folder of logs, from which the dashboard serves files.
"""

import re
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from cotrain_cluster.jobs import Jobs
from cotrain_core.common.errors import InputError
from cotrain_core.common.notes import Note
from cotrain_corpus.uris import is_uri
from cotrain_sweep.store.folder import MANIFEST, Folder
from cotrain_sweep.store.lock import Notify, locked
from cotrain_sweep.store.planned_settings import LAST_OUTLINES
from cotrain_sweep.store.survey import survey

LINK_SCRIPT = Path(__file__).with_name("store_link.py")
DOWNLOADS_AT_ONCE = 4
STORE_FILE = re.compile(r"\w+/\w[\w.-]*")  # No name from the cluster may lead out of the folder.


class _RemoteStore(NamedTuple):
    """A store on the head node: its path, its files' names, and a function that downloads one."""

    path: str
    names: list[str]
    download: Callable[[str], bytes]


def fetch(jobs: Jobs, job_id: str, folder: Folder, notify: Notify) -> int:
    """Copy what `folder` lacks of a job's store, verify it, and return the number of runs there."""
    out = jobs.info(job_id)["out"]
    if out is None:
        raise InputError(f"{job_id} was not submitted by cotrain.")
    if is_uri(out):
        raise InputError(f"{job_id} wrote to {out}. There is nothing to fetch: read it from there.")
    folder.manifest()  # Refuse a folder that is no store before a job is started.
    with _open_remote_store(jobs, out) as remote:
        if not remote.names:
            raise InputError(
                f"{job_id} has written nothing to {out} on the head node. See its logs."
            )
        with locked(folder, notify):
            _copy_new_files(remote, folder)
            store = survey(folder, hash_all=True)
    for fault in store.damaged.values():
        text = f"Damaged: {fault}. Fetch again; if it stays, submit again to redo it."
        notify(Note("damaged-part", text))
    return store.n_runs


def _copy_new_files(remote: _RemoteStore, folder: Folder) -> None:
    local = survey(folder)
    if {f"runs/{part}" for part in local.whole} - set(remote.names):
        raise InputError(
            f"{folder} holds results that {remote.path} on the cluster does not. Fetch into a new folder."
        )
    present = {*local.whole, *local.error_parts}
    wanted = {name for name in remote.names if name.partition("/")[2] not in present}
    # A `runs` file commits the other files of its part, and the last outlines must exist once named.
    last = {name for name in wanted if name.startswith("runs/") or name == LAST_OUTLINES}
    with ThreadPoolExecutor(DOWNLOADS_AT_ONCE) as pool:
        for names in ([MANIFEST], wanted - last, last):  # The manifest marks the folder as a store.
            list(pool.map(lambda name: folder.write(name, remote.download(name)), names))


@contextmanager
def _open_remote_store(jobs: Jobs, out: str) -> Iterator[_RemoteStore]:
    """Link the store into the head node's folder of logs for as long as the block lasts."""
    link_name = f"cotrain-{uuid.uuid4().hex}"
    (reply,) = jobs.run_script(LINK_SCRIPT, {"out": out, "link_name": link_name})
    try:
        names = [name for name in reply["names"] if STORE_FILE.fullmatch(name)]
        yield _RemoteStore(
            out, names, lambda name: jobs.download(reply["node"], f"{link_name}/{name}")
        )
    finally:
        jobs.run_script(LINK_SCRIPT, {"remove": reply["link"]})
