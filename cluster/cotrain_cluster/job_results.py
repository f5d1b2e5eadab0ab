"""Brings a job's results home from the head node."""

import re
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from cotrain_cluster.jobs import Jobs
from cotrain_core.common.errors import InputError
from cotrain_corpus.uris import is_uri
from cotrain_sweep.store.folder import MANIFEST, Folder
from cotrain_sweep.store.lock import locked
from cotrain_sweep.store.survey import survey

SENDER = Path(__file__).with_name("sender.py")
DOWNLOADS_AT_ONCE = 4
STORE_FILE = re.compile(r"\w+/\w[\w.-]*")


def fetch(jobs: Jobs, job_id: str, folder: Folder, note: Callable[[str], None]) -> int:
    """Fetching again brings only what is new. Returns the number of runs now at home."""
    out = jobs.info(job_id)["out"]
    if out is None:
        raise InputError(f"{job_id} was not submitted by cotrain.")
    if is_uri(out):
        raise InputError(f"{job_id} wrote to {out}. There is nothing to fetch: read it from there.")
    folder.manifest()
    with _opened(jobs, out) as (names, download):
        if not names:
            raise InputError(
                f"{job_id} has written nothing to {out} on the head node. See its logs."
            )
        with locked(folder, note), ThreadPoolExecutor(DOWNLOADS_AT_ONCE) as pool:
            here = survey(folder)
            if {f"runs/{part}" for part in here.whole} - set(names):
                raise InputError(
                    f"{folder} holds results that {out} on the cluster does not. Fetch into a new folder."
                )
            have = {*here.whole, *here.error_parts}
            wanted = [name for name in names if name.partition("/")[2] not in have]
            last = {name for name in wanted if name.startswith("runs/")}  # those commit the others
            for turn in ([MANIFEST], set(wanted) - last, last):
                list(pool.map(lambda name: folder.write(name, download(name)), turn))
            found = survey(folder, hash_all=True)
    for fault in found.damaged.values():
        note(f"Damaged: {fault}. Fetch again; if it stays, submit again to redo it.")
    return found.n_runs


@contextmanager
def _opened(jobs: Jobs, out: str) -> Iterator[tuple[list[str], Callable[[str], bytes]]]:
    """The names of a store's files, and the way to get one."""
    link = f"cotrain-{uuid.uuid4().hex}"
    ((node, path, names),) = jobs.ask(SENDER, {"out": out, "link": link})
    try:
        ours = [name for name in names if STORE_FILE.fullmatch(name)]
        yield ours, lambda name: jobs.download(node, f"{link}/{name}")
    finally:
        jobs.ask(SENDER, {"close": path})
