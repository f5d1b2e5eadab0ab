"""Runs on the head node, and opens a store to the dashboard's download of files, or closes it again.

The dashboard streams, behind the cluster's token, any file that can be reached from its folder of
logs. A link there is enough, so no copy of the results is made. This needs Ray alone.
"""

import json
import sys
from pathlib import Path

# `runs` first: in a running sweep, every part listed then has its details too.
FOLDERS = ("runs", "iterations", "ca", "baselines", "measures", "errors", "specs", "provenance")

if __name__ == "__main__":
    request = json.loads(sys.argv[1])
    if "close" in request:
        Path(request["close"]).unlink(missing_ok=True)
        sys.exit()

    import ray

    root = Path(request["out"]).expanduser()
    session = ray.init(address="auto").address_info["session_dir"]  # type: ignore[attr-defined]
    link = Path(session, "logs", request["link"])
    link.symlink_to(root, target_is_directory=True)
    names = [f"{own}/{path.name}" for own in FOLDERS for path in sorted(root.glob(f"{own}/[!.]*"))]
    print("=" + json.dumps([ray.get_runtime_context().get_node_id(), str(link), names]))
