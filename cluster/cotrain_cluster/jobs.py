"""Sweeps as Ray jobs."""

import json
import logging
import os
import shlex
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import requests

from cotrain_cluster import local_cluster
from cotrain_core.common.errors import InputError

if TYPE_CHECKING:
    from cotrain_sweep.plan.plan import Plan

POLL_SECONDS = 0.5
OUT_KEY = "cotrain_out"


def _token() -> str | None:
    path = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray" / "auth_token")
    return os.environ.get("RAY_AUTH_TOKEN") or (
        path.read_text("utf-8").strip() if path.is_file() else None
    )


class Jobs:
    """A cluster's Jobs API."""

    def __init__(self, address: str) -> None:
        from cotrain_corpus.uris import check_no_secret

        check_no_secret(address)
        if not address.startswith(("http://", "https://")):
            raise InputError(
                f"--address {address}: expected the dashboard's URL, such as http://HOST:8265."
            )
        self.address = address
        token = _token()
        # Ray would let these two overrule the address that was asked for.
        elsewhere = {"RAY_ADDRESS": "", "RAY_API_SERVER_ADDRESS": ""}
        with (
            local_cluster.environment(local_cluster.QUIET),
            local_cluster.environment(elsewhere, overrule=True),
            self._asking(),
        ):
            from ray.job_submission import JobSubmissionClient

            for name in ("ray", "ray.dashboard.modules.dashboard_sdk"):
                logging.getLogger(name).setLevel(logging.ERROR)
            self._headers = {"Authorization": f"Bearer {token}"} if token else {}
            self._client: Any = JobSubmissionClient(address, headers=dict(self._headers))

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if type(error).__name__ == "AuthenticationError":
                why = "the cluster wants its token. Set RAY_AUTH_TOKEN to it, or put it in ~/.ray/auth_token."
            elif isinstance(error, OSError | RuntimeError | ValueError):
                why = f"{str(error).rstrip('.')}. Check the address, the cluster and the job's id."
            else:
                raise
            raise InputError(f"--address {self.address}: {why}") from None

    def _get(self, path: str, **query: Any) -> bytes:
        url = f"{self.address.rstrip('/')}/{path}"
        answer = requests.get(url, query, headers=self._headers, timeout=60)
        answer.raise_for_status()
        return answer.content

    def download(self, node: str, name: str) -> bytes:
        """A file, by its path from that node's folder of logs."""
        with self._asking():
            return self._get("api/v0/logs/file", node_id=node, filename=name, lines=-1)

    def version_note(self) -> str | None:
        import ray

        with self._asking():
            theirs = json.loads(self._get("api/version"))["ray_version"]
        if theirs == ray.__version__:
            return None
        return (
            f"The cluster has Ray {theirs}, and this machine {ray.__version__}. The job runs wholly on the "
            "cluster's, so that is usually harmless; if it fails inside Ray, upgrade the older one."
        )

    def start(self, command: Sequence[str], **options: Any) -> str:
        # Ray takes no id twice.
        job_id = f"cotrain-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}"
        with self._asking():
            self._client.submit_job(entrypoint=shlex.join(command), submission_id=job_id, **options)
        return job_id

    def submit(
        self,
        plan: "Plan",
        out: str,
        options: Sequence[str],
        libraries: Sequence[str],
        include: Sequence[Path] = (),
    ) -> str:
        from cotrain_cluster import bundle
        from cotrain_corpus.uris import is_uri

        # The job's working directory is temporary, so a relative path is taken from the home folder.
        out = out if is_uri(out) or out.startswith("~") else str("~" / PurePosixPath(out))
        command = [
            "python",
            bundle.START,
            "run",
            bundle.SPEC,
            f"--out={out}",
            "--address=auto",
            *options,
        ]
        with tempfile.TemporaryDirectory() as folder:
            bundle.write_bundle(plan, Path(folder), include)
            runtime_env = {"working_dir": folder} | ({"pip": list(libraries)} if libraries else {})
            command.append(f"--prepared={bundle.CORPORA}")
            return self.start(command, runtime_env=runtime_env, metadata={OUT_KEY: out})

    def info(self, job_id: str) -> dict[str, Any]:
        with self._asking():
            found = self._client.get_job_info(job_id)
        message = found.message or ""
        if (
            "runtime_env setup failed" in message.lower()
            or found.error_type == "RUNTIME_ENV_SETUP_FAILURE"
        ):
            message += (
                f"\nThe cluster could not install the libraries. They are pinned to this machine's, which has Python "
                f"{sys.version_info.major}.{sys.version_info.minor}: the cluster needs that version too, and a package "
                "index. If its image has the libraries, use --preinstalled."
            )
        return {
            "id": job_id,
            "status": found.status.value,
            "ended": found.status.is_terminal(),
            "exit_status": found.driver_exit_code,
            "out": (found.metadata or {}).get(OUT_KEY),
            "message": message,
        }

    def logs(self, job_id: str) -> str:
        with self._asking():
            return str(self._client.get_job_logs(job_id))

    def follow(self, job_id: str, show: Callable[[str], None] | None = None) -> dict[str, Any]:
        """Until the job ends. `show` gets its output as it comes."""
        shown = 0
        while True:
            info = self.info(job_id)
            if show and len(text := self.logs(job_id)) > shown:
                show(text[shown:])
                shown = len(text)
            if info["ended"]:
                return info
            time.sleep(POLL_SECONDS)

    def stop(self, job_id: str) -> dict[str, Any]:
        with self._asking():
            self._client.stop_job(job_id)
        return self.follow(job_id)

    def ask(self, script: Path, request: Any) -> list[Any]:
        """Run a script on the head node. Returns the JSON of the lines that it marks with `=`."""
        job_id = self.start(
            ["python", "-c", script.read_text(encoding="utf-8"), json.dumps(request)]
        )
        info, text = self.follow(job_id), self.logs(job_id)
        with self._asking():
            self._client.delete_job(job_id)
        if info["status"] != "SUCCEEDED":
            raise InputError(
                f"the head node could not send the results: {text.strip().splitlines()[-1:]}"
            )
        return [json.loads(line[1:]) for line in text.splitlines() if line.startswith("=")]
