"""Starts the real product, as a user does, for tests and benchmarks."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil

from embedloom import Client
from embedloom.local_server import ServerProcess


@dataclass
class Service:
    """A running server."""

    api: Client
    client: httpx.Client
    """For looking at HTTP itself. It takes paths, and sends the admin key if there is one."""
    process: subprocess.Popen[str]
    data_dir: Path
    log: Path

    @property
    def url(self) -> str:
        return self.api.url

    def upload(self, name: str, content: bytes | str | Path) -> str:
        """Returns the name. Whatever had it before is replaced."""
        return self.api.upload(content.encode() if isinstance(content, str) else content, name, replace=True).name

    def submit(self, kind: str, **body: Any) -> str:
        return self.api.submit(kind, body).id

    def wait(self, job_id: str, seconds: float = 1800) -> dict[str, Any]:
        """The job as it ended, or as it is when the time is up."""
        try:
            return self.api.wait(job_id, timeout=seconds).json
        except TimeoutError:
            return self.api.job(job_id).json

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
    running = ServerProcess(arguments, log, settings)
    try:
        yield running.process, running.greeting
    finally:
        running.stop()


@contextmanager
def running_service(*options: str, data_dir: Path | None = None, **settings: object) -> Iterator[Service]:
    """`embedloom serve OPTIONS` on a free port. `max_k=5` sets EMBEDLOOM_MAX_K. Data is temporary by default."""
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="embedloom-")))
        data_dir, log = data_dir or folder / "data", folder / "serve.log"
        server = ServerProcess(["serve", "--port", "0", *options], log, {"data_dir": data_dir, **settings})
        running.callback(server.stop)
        api = running.enter_context(server.connect(retries=0, progress=False))
        headers = {"Authorization": f"Bearer {api.api_key}"} if api.api_key else {}
        client = running.enter_context(httpx.Client(base_url=api.url, headers=headers, timeout=300, trust_env=False))
        yield Service(api, client, server.process, data_dir, log)
