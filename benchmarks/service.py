"""Starts the real product, as a user does, for tests and benchmarks."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil

_ROOT = Path(__file__).parent.parent
_NEVER_INHERITED = ("database_url", "storage_url", "dask_address", "admin_key")  # they may be of a real installation


@dataclass
class Service:
    url: str
    client: httpx.Client
    """Takes paths, and sends the admin key if there is one."""
    process: subprocess.Popen[str]
    data_dir: Path
    log: Path

    def upload(self, name: str, content: bytes | str | Path) -> str:
        """Returns the name. Whatever had it before is replaced."""
        with ExitStack() as opened:
            body = opened.enter_context(content.open("rb")) if isinstance(content, Path) else content
            checked(self.client.put(f"/v1/datasets/{name}", params={"replace": True}, content=body))
        return name

    def submit(self, kind: str, **body: Any) -> str:
        return str(checked(self.client.post(f"/v1/jobs/{kind}", json=body))["id"])

    def wait(self, job_id: str, seconds: float = 1800) -> dict[str, Any]:
        return checked(self.client.get(f"/v1/jobs/{job_id}", params={"wait": seconds}, timeout=seconds + 60))

    def run_job(self, kind: str, **body: Any) -> dict[str, Any]:
        """The job as it ended, whether well or not."""
        return self.wait(self.submit(kind, **body))

    def result(self, kind: str, **body: Any) -> dict[str, Any]:
        """The result of a job that must succeed."""
        job = self.run_job(kind, **body)
        if job["status"] != "succeeded":
            raise RuntimeError(f"The job is {job['status']}: {job['error']}\n{self.log.read_text()[-4000:]}")
        return dict(job["result"])

    def train(self, model: str, corpus: bytes | str | Path, **body: Any) -> dict[str, Any]:
        """Upload a corpus and train on it. Returns the job's result."""
        name = corpus.name if isinstance(corpus, Path) else f"{model}.txt"
        return self.result("train", model=model, datasets=[self.upload(name, corpus)], **body)

    def job_process(self) -> psutil.Process:
        return job_process(self.process)


def checked(response: httpx.Response) -> dict[str, Any]:
    if response.is_error:
        raise RuntimeError(f"{response.request.method} {response.url}: {response.status_code} {response.text}")
    return dict(response.json())


def job_process(worker: subprocess.Popen[str]) -> psutil.Process:
    """The child that runs jobs."""
    return next(child for child in psutil.Process(worker.pid).children() if "worker.child" in child.cmdline())


@contextmanager
def command(*arguments: str, log: Path, **settings: object) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """Run `embedloom ARGUMENTS` with these settings. Yields the process and the first line that it prints."""
    settings = dict.fromkeys(_NEVER_INHERITED, "") | settings
    environment = os.environ | {f"EMBEDLOOM_{name.upper()}": str(value) for name, value in settings.items()}
    environment["PYTHONPATH"] = str(_ROOT)
    words = [sys.executable, "-P", "-m", "embedloom.cli", *arguments]
    with (
        log.open("a") as errors,
        subprocess.Popen(words, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            assert process.stdout
            if not (greeting := process.stdout.readline()):
                raise RuntimeError(f"embedloom {arguments[0]} did not start:\n{log.read_text()[-4000:]}")
            yield process, greeting
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


@contextmanager
def running_service(*options: str, data_dir: Path | None = None, **settings: object) -> Iterator[Service]:
    """`embedloom serve OPTIONS` on a free port. `max_k=5` sets EMBEDLOOM_MAX_K. Data is temporary by default."""
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="embedloom-")))
        data_dir, log = data_dir or folder / "data", folder / "serve.log"
        serving = command("serve", "--port", "0", *options, log=log, data_dir=data_dir, **settings)
        process, greeting = running.enter_context(serving)
        url = re.findall(r"http://\S+", greeting)[0]
        headers = {"Authorization": f"Bearer {settings['admin_key']}"} if "admin_key" in settings else {}
        client = running.enter_context(httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=False))
        try:
            checked(client.get("/readyz"))  # the port is open already, so this waits for the application
        except httpx.TransportError as error:
            process.wait(30)
            raise RuntimeError(f"The server did not start:\n{log.read_text()[-4000:]}") from error
        yield Service(url, client, process, data_dir, log)
