"""A client of a cluster's Jobs API, which submits sweeps as jobs and follows them."""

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
from cotrain_core.common.notes import Note

if TYPE_CHECKING:
    from cotrain_sweep.plan.plan import Plan

POLL_SECONDS = 0.5
OUT_KEY = "cotrain_out"  # in a job's metadata, the location of its store
REPLY_MARK = "="  # begins each line with which a script answers


class Jobs:
    """The jobs of the cluster whose dashboard is at `address`, such as http://HOST:8265.

    Any method raises InputError if the cluster cannot be reached, or refuses the request.
    """

    def __init__(self, address: str) -> None:
        from cotrain_corpus.uris import check_no_secret

        check_no_secret(address)
        if not address.startswith(("http://", "https://")):
            raise InputError(
                f"--address {address}: expected the dashboard's URL, such as http://HOST:8265."
            )
        self.address = address
        token = _read_token()
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        # Ray would let these two variables overrule the address that was asked for.
        no_other_address = {"RAY_ADDRESS": "", "RAY_API_SERVER_ADDRESS": ""}
        with (
            local_cluster.environment(local_cluster.QUIET),
            local_cluster.environment(no_other_address, overrule=True),
            self._as_input_error(),
        ):
            from ray.job_submission import JobSubmissionClient

            for name in ("ray", "ray.dashboard.modules.dashboard_sdk"):
                logging.getLogger(name).setLevel(logging.ERROR)
            self._client: Any = JobSubmissionClient(address, headers=dict(self._headers))

    def submit(
        self,
        plan: "Plan",
        out: str,
        options: Sequence[str],
        libraries: Sequence[str],
        include: Sequence[Path] = (),
    ) -> str:
        """Start a job that runs a plan, and return its id.

        Args:
            plan: The plan, whose spec and corpora are sent along.
            out: The store, as a URI or as a path on the head node.
            options: Further options of `cotrain run`.
            libraries: The requirements that pip must install on the nodes.
            include: Further files and folders to send.
        """
        from cotrain_cluster import bundle
        from cotrain_corpus.uris import is_uri

        # The job's working directory is temporary, so a relative path is taken from the home folder.
        if not (is_uri(out) or out.startswith("~")):
            out = str("~" / PurePosixPath(out))
        command = ["python", bundle.START, "run", bundle.SPEC, f"--out={out}", "--address=auto"]
        command += [*options, f"--prepared={bundle.CORPORA}"]
        with tempfile.TemporaryDirectory() as folder:
            bundle.write_bundle(plan, Path(folder), include)
            runtime_env: dict[str, Any] = {"working_dir": folder}
            if libraries:
                runtime_env["pip"] = list(libraries)
            return self._start(command, runtime_env=runtime_env, metadata={OUT_KEY: out})

    def info(self, job_id: str) -> dict[str, Any]:
        """Return a job's `id`, `status`, whether it has `ended`, `exit_status`, `out` and `message`."""
        with self._as_input_error():
            job = self._client.get_job_info(job_id)
        message = job.message or ""
        if (
            "runtime_env setup failed" in message.lower()
            or job.error_type == "RUNTIME_ENV_SETUP_FAILURE"
        ):
            message += (
                "\nThe cluster could not install the libraries. They are pinned to this machine's, "
                f"which has Python {sys.version_info.major}.{sys.version_info.minor}: the cluster needs "
                "that version too, and a package index. If its image has the libraries, use "
                "--preinstalled."
            )
        return {
            "id": job_id,
            "status": job.status.value,
            "ended": job.status.is_terminal(),
            "exit_status": job.driver_exit_code,
            "out": (job.metadata or {}).get(OUT_KEY),
            "message": message,
        }

    def logs(self, job_id: str) -> str:
        """Return all that a job has printed so far."""
        with self._as_input_error():
            return str(self._client.get_job_logs(job_id))

    def follow(self, job_id: str, show: Callable[[str], None] | None = None) -> dict[str, Any]:
        """Wait for a job to end, and return its `info`. `show` is given its output as it comes."""
        n_shown = 0
        while True:
            info = self.info(job_id)  # before the logs, so that an ended job's last lines are shown
            if show and (new_output := self.logs(job_id)[n_shown:]):
                show(new_output)
                n_shown += len(new_output)
            if info["ended"]:
                return info
            time.sleep(POLL_SECONDS)

    def stop(self, job_id: str) -> dict[str, Any]:
        """Stop a job, wait for it to end, and return its `info`."""
        with self._as_input_error():
            self._client.stop_job(job_id)
        return self.follow(job_id)

    def version_note(self) -> Note | None:
        """Return a note if the cluster has another version of Ray than this machine."""
        import ray

        with self._as_input_error():
            clusters_version = json.loads(self._get("api/version"))["ray_version"]
        if clusters_version == ray.__version__:
            return None
        return Note(
            "other-ray-version",
            f"The cluster has Ray {clusters_version}, and this machine {ray.__version__}. The job runs "
            "wholly on the cluster's, so that is usually harmless; if it fails inside Ray, upgrade the "
            "older one.",
        )

    def run_script(self, script: Path, request: Any) -> list[Any]:
        """Run a script on the head node, with `request` as JSON for its argument.

        Return the JSON on each line of its output that begins with `REPLY_MARK`.
        """
        source = script.read_text(encoding="utf-8")
        job_id = self._start(["python", "-c", source, json.dumps(request)])
        info, output = self.follow(job_id), self.logs(job_id)
        with self._as_input_error():
            self._client.delete_job(job_id)
        if info["status"] != "SUCCEEDED":
            raise InputError(
                f"the head node could not send the results: {output.strip().splitlines()[-1:]}"
            )
        replies = [line for line in output.splitlines() if line.startswith(REPLY_MARK)]
        return [json.loads(reply.removeprefix(REPLY_MARK)) for reply in replies]

    def download(self, node: str, name: str) -> bytes:
        """Return the content of a file, given its path from a node's folder of logs."""
        with self._as_input_error():
            return self._get("api/v0/logs/file", node_id=node, filename=name, lines=-1)

    def _start(self, command: Sequence[str], **options: Any) -> str:
        # Ray takes no id twice, so each has a random end.
        job_id = f"cotrain-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}"
        with self._as_input_error():
            self._client.submit_job(entrypoint=shlex.join(command), submission_id=job_id, **options)
        return job_id

    def _get(self, path: str, **query: Any) -> bytes:
        url = f"{self.address.rstrip('/')}/{path}"
        response = requests.get(url, query, headers=self._headers, timeout=60)
        response.raise_for_status()
        return response.content

    @contextmanager
    def _as_input_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if type(error).__name__ == "AuthenticationError":  # by name, as Ray is imported late
                cause = "the cluster wants its token. Set RAY_AUTH_TOKEN to it, or put it in ~/.ray/auth_token."
            elif isinstance(error, OSError | RuntimeError | ValueError):
                cause = (
                    f"{str(error).rstrip('.')}. Check the address, the cluster and the job's id."
                )
            else:
                raise
            raise InputError(f"--address {self.address}: {cause}") from None


def _read_token() -> str | None:
    """Return the cluster's token from the environment or from Ray's file for it, if either has one."""
    if token := os.environ.get("RAY_AUTH_TOKEN"):
        return token
    path = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray" / "auth_token")
    return path.read_text("utf-8").strip() if path.is_file() else None
