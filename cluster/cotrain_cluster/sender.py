"""Runs on the head node, with the standard library alone, and prints a store's files.

The Jobs API returns nothing but logs, so that is the way home.
"""

import base64
import hashlib
import json
import sys
from pathlib import Path

if __name__ == "__main__":
    request = json.loads(sys.argv[1])
    root = Path(request["out"]).expanduser()
    if "names" not in request:
        # `runs` first: in a running sweep, every part listed then has its details too.
        for folder in (
            "runs",
            "iterations",
            "ca",
            "baselines",
            "measures",
            "errors",
            "specs",
            "provenance",
        ):
            for path in sorted(root.glob(folder + "/[!.]*")):
                print("=" + json.dumps([folder + "/" + path.name, path.stat().st_size]))
    for name in request.get("names", ()):
        data = (root / name).read_bytes()
        print(
            "="
            + json.dumps([name, hashlib.sha256(data).hexdigest(), base64.b64encode(data).decode()])
        )
