"""The server's CPU time for each kind of query, in microseconds. It holds on a busy machine, where rates do not.

    python -m benchmarks.query_cost [OTHER/bin/embedloom ...]

Each further installation is measured beside this one, in alternating rounds.
"""

import io
import os
import re
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import httpx
import numpy as np
import psutil

_KEYS, _DIM = 30_000, 100
_ROUNDS = 40
_TEXT = " ".join(f"k{row * 7}" for row in range(30))


class Case(NamedTuple):
    call: str
    repeats: int
    body: Any = None
    connections: int = 1


_CASES = {
    "neighbors": Case("neighbors?key=k7&k=10", 40),
    "neighbors, 16 at once": Case("neighbors?key=k7&k=10", 4, connections=16),
    "analogy": Case("analogy?a=k1&b=k2&c=k3", 30),
    "similarity": Case("similarity?a=k1&b=k2", 60),
    "vectors": Case("vectors?key=k1", 60),
    "embed": Case("embed?text=k1+k2+k3", 40),
    "vocabulary": Case("vocabulary?limit=10", 40),
    "invalid": Case("neighbors?key=k7&k=0", 30),
    "POST neighbors, 1": Case("neighbors", 20, {"queries": [{"key": "k7"}]}),
    "POST neighbors, 250": Case("neighbors", 1, {"queries": [{"key": f"k{row}"} for row in range(250)]}),
    "POST vectors, 1,000": Case("vectors", 1, {"keys": [f"k{row}" for row in range(1000)]}),
    "POST embed, 250": Case("embed", 1, {"texts": [f"{_TEXT} k{row}" for row in range(250)]}),
}


class Server(NamedTuple):
    url: httpx.URL
    process: psutil.Process


@contextmanager
def serving(executable: str) -> Iterator[Server]:
    """An installation's server, with clustered vectors as the model `m`."""
    random = np.random.default_rng(0)
    vectors = random.standard_normal((300, _DIM))[np.arange(_KEYS) % 300] + random.standard_normal((_KEYS, _DIM))
    np.savez(file := io.BytesIO(), keys=[f"k{row}" for row in range(_KEYS)], vectors=vectors.astype(np.float32))
    environment = {name: value for name, value in os.environ.items() if not name.startswith("EMBEDLOOM_")}
    with ExitStack() as running:
        folder = running.enter_context(tempfile.TemporaryDirectory())
        environment |= {"EMBEDLOOM_DATA_DIR": folder, "EMBEDLOOM_JOB_NICENESS": "0"}
        words = [executable, "serve", "--port", "0"]
        process = subprocess.Popen(words, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        running.enter_context(process)
        running.callback(process.terminate)
        assert process.stdout
        url = httpx.URL(re.findall(r"http://\S+", process.stdout.readline())[0])
        with httpx.Client(base_url=url, timeout=600, trust_env=False) as client:
            client.put("/v1/datasets/m.npz", content=file.getvalue()).raise_for_status()
            job = client.post("/v1/jobs/import", json={"model": "m", "dataset": "m.npz", "format": "npz"}).json()
            assert client.get(f"/v1/jobs/{job['id']}?wait=500").json()["status"] == "succeeded"
        yield Server(url, psutil.Process(process.pid))


def cpu_seconds(process: psutil.Process) -> float:
    """Of all its threads, from Linux's scheduler, which counts nanoseconds."""
    threads = Path(f"/proc/{process.pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def measure(server: Server, case: Case) -> float:
    """CPU seconds for each request. The client is a bare socket, so that it takes little from the server's cache."""
    body = b"" if case.body is None else httpx.Request("POST", server.url, json=case.body).content
    head = f"{'POST' if body else 'GET'} /v1/models/m/{case.call} HTTP/1.1\r\nhost: localhost\r\n"
    head += f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n" if body else "\r\n"
    with ExitStack() as opened:
        address = server.url.host, server.url.port or 80
        sockets = [opened.enter_context(socket.create_connection(address)) for _ in range(case.connections)]
        before = cpu_seconds(server.process)
        for _ in range(case.repeats):
            for connection in sockets:
                connection.sendall(head.encode() + body)
            for connection in sockets:
                reply = HTTPResponse(connection)
                reply.begin()
                assert reply.status in (200, 422) and reply.read()
        return (cpu_seconds(server.process) - before) / case.repeats / case.connections


def main() -> None:
    executables = [str(Path(sys.executable).with_name("embedloom")), *sys.argv[1:]]
    with ExitStack() as running:
        servers = [running.enter_context(serving(executable)) for executable in executables]
        print(f"| µs of CPU | this | {' | '.join(sys.argv[1:])} |")
        for name, case in _CASES.items():
            rounds = [[measure(server, case) for server in servers] for _ in range(1 + _ROUNDS)][1:]
            print(
                f"| {name} | {' | '.join(f'{median(times) * 1e6:,.0f}' for times in zip(*rounds, strict=True))} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
