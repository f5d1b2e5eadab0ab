"""Other libraries are timed in environments of their own, made on first use."""

import json
import os
import subprocess
import sys
from pathlib import Path

from cotrain_cluster.local_cluster import ONE_THREAD

HERE = Path(__file__).parent
REQUIREMENTS = {
    "sslearn": ["sslearn==1.1.0", "scikit-learn==1.5.2"],
    "modssc": ["modssc==1.2.2", "numpy==2.3.5", "scikit-learn==1.9.1"],
}


def python_of(name):
    folder = HERE.parent / f".venv-{name}"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *REQUIREMENTS[name]], check=True)
        (folder / "installed").touch()
    return folder / "bin/python"


def run_in(name, script, *arguments):
    """Returns the JSON on the script's last line."""
    command = [python_of(name), "-W", "ignore", HERE / script, *map(str, arguments)]
    ran = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=os.environ | ONE_THREAD)
    return json.loads(ran.stdout.splitlines()[-1])


if __name__ == "__main__":
    for name in sys.argv[1:]:
        python_of(name)
