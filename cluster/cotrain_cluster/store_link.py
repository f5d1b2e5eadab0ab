"""A script for the head node, which links a store into the folder of logs, or removes that link.

The dashboard serves, behind the cluster's token, any file that can be reached from that folder, so no
copy of the results is made. The script is sent as text, and may import nothing of cotrain.
"""

import json
import sys
from pathlib import Path

# `runs` is listed first. In a running sweep, every part listed there then has its other files too.
SUBFOLDERS = (
    "runs",
    "iterations",
    "ca",
    "baselines",
    "measures",
    "partitions",
    "predictions",
    "errors",
    "specs",
    "plans",
    "provenance",
)


def link_store(store: Path, link_name: str) -> dict[str, object]:
    """Make the link, and return this `node`'s id, the `link`'s path and the store's files' `names`."""
    import ray

    session = ray.init(address="auto").address_info["session_dir"]  # type: ignore[attr-defined]
    link = Path(session, "logs", link_name)
    link.symlink_to(store, target_is_directory=True)
    names = [
        f"{subfolder}/{path.name}"
        for subfolder in SUBFOLDERS
        for path in sorted(store.glob(f"{subfolder}/[!.]*"))
    ]
    return {"node": ray.get_runtime_context().get_node_id(), "link": str(link), "names": names}


if __name__ == "__main__":
    request = json.loads(sys.argv[1])
    if "remove" in request:
        Path(request["remove"]).unlink(missing_ok=True)
    else:
        reply = link_store(Path(request["out"]).expanduser(), request["link_name"])
        print("=" + json.dumps(reply))  # The mark tells the reply from Ray's own output.
