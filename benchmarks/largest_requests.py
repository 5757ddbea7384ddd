"""Sends the largest valid and the largest invalid requests to every route of a server that may use 2 GB.

    python -m benchmarks.largest_requests [--only TEXT] [--busy]

It fails if a request takes over 200 MB more, holds /healthz for over 100 ms, gets the wrong kind of reply, is refused
in more than linear time or ends the server, and if a route has no case. It starts the server itself. Linux only.
"""

import argparse
import http.client
import re
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.largest_cases import Case, fill, invalid_cases, valid_cases
from benchmarks.service import Service, running_service

ADMIN_KEY = "only-for-this-benchmark"
MEMORY_CAP = 2 * 10**9
MOST_EXTRA_MB = 200
LONGEST_WAIT_MS = 100
SMALL_SCALE = 1 / 8  # an invalid request is sent at this size too, to compare the time per byte


@dataclass
class Cost:
    status: int
    reply: bytes
    """Its first bytes."""
    sent_bytes: int
    cpu_seconds: float
    extra_mb: float
    peak_mb: float
    """The process's, with whatever earlier requests left behind."""
    wait_ms: float
    """The longest that /healthz took meanwhile."""


class Meter:
    """Sends a request to a server of one process, and watches what it costs."""

    def __init__(self, service: Service, busy: bool) -> None:
        self._address = service.url.removeprefix("http://")
        self._server = psutil.Process(service.process.pid)
        self._busy = busy
        threading.Thread(target=self._enforce_cap, daemon=True).start()

    def _enforce_cap(self) -> None:
        """As a container does, by resident memory. An rlimit would also count what allocators only reserve."""
        with suppress(psutil.NoSuchProcess):
            while self._server.memory_info().rss <= MEMORY_CAP:
                time.sleep(0.01)
            self._server.kill()

    def measure(self, case: Case, scale: float = 1) -> Cost:
        url, body = case.request(scale)
        Path(f"/proc/{self._server.pid}/clear_refs").write_text("5")  # starts the peak afresh
        before, cpu_before, done = self._megabytes(), self._cpu_seconds(), threading.Event()
        with ThreadPoolExecutor(1) as prober:
            wait = prober.submit(self._longest_wait, done)
            try:
                status, reply = self._send(case.method, url, body)
            finally:
                done.set()
        after = self._megabytes()
        mapped = max(0, after["RssFile"] - before["RssFile"])  # a model's own pages, which the system can take back
        extra = after["VmHWM"] - before["VmRSS"] - mapped
        return Cost(
            status,
            reply,
            len(url) + len(body),
            self._cpu_seconds() - cpu_before,
            extra,
            after["VmHWM"],
            1000 * wait.result(),
        )

    def _send(self, method: str, url: str, body: bytes) -> tuple[int, bytes]:
        headers = {"Authorization": f"Bearer {ADMIN_KEY}", "Content-Type": "application/json"}
        with closing(http.client.HTTPConnection(self._address, timeout=600)) as connection:
            connection.request(method, url, body or None, headers)
            reply = connection.getresponse()
            head = reply.read(200)
            while reply.read(2**20):
                pass
        return reply.status, head

    def _longest_wait(self, done: threading.Event) -> float:
        longest, last = 0.0, False
        with closing(http.client.HTTPConnection(self._address, timeout=600)) as connection:
            while not last:
                last = done.wait(0.005)  # once more after the reply, while the server frees what it built
                started, cpu_before = time.perf_counter(), self._cpu_seconds()
                connection.request("GET", "/healthz")
                connection.getresponse().read()
                waited = time.perf_counter() - started
                longest = max(longest, min(waited, self._cpu_seconds() - cpu_before) if self._busy else waited)
        return longest

    def _cpu_seconds(self) -> float:
        times = self._server.cpu_times()
        return float(times.user + times.system)

    def _megabytes(self) -> dict[str, float]:
        status = Path(f"/proc/{self._server.pid}/status").read_text()
        return {name: int(size) * 1024 / 1e6 for name, size in re.findall(r"(\w+):\s+(\d+) kB", status)}


def faults(meter: Meter, case: Case, cost: Cost) -> list[str]:
    found = []
    if cost.status // 100 != (2 if case.valid else 4):
        found.append(f"status {cost.reply.decode(errors='replace')}")
    if cost.extra_mb > MOST_EXTRA_MB:
        found.append("memory")
    if cost.wait_ms > LONGEST_WAIT_MS:
        found.append("wait")
    if not case.valid and cost.cpu_seconds > 0.5:  # below that, the clock's ticks are too coarse to compare
        small = meter.measure(case, SMALL_SCALE)
        if cost.cpu_seconds / cost.sent_bytes > 3 * small.cpu_seconds / small.sent_bytes:
            found.append("more than linear")
    return found


def run(service: Service, cases: list[Case], busy: bool) -> int:
    """Prints a line for each case, and returns how many failed."""
    meter, costs, failed = Meter(service, busy), [], 0
    print("status  MB sent extra MB peak MB wait ms  CPU s ns/byte  request")
    for case in cases:
        try:
            costs.append(cost := meter.measure(case))
        except (OSError, http.client.HTTPException) as error:
            sys.exit(f"{case.route}, {case.label}: {error!r}\n{service.log.read_text()[-2000:]}")
        found = faults(meter, case, cost)
        failed += bool(found)
        per_byte = f"{1e9 * cost.cpu_seconds / cost.sent_bytes:.0f}" if cost.sent_bytes > 10**6 else ""
        print(
            f"{cost.status:6} {cost.sent_bytes / 1e6:8.2f} {cost.extra_mb:8.0f} {cost.peak_mb:7.0f} "
            f"{cost.wait_ms:7.0f} {cost.cpu_seconds:6.2f} {per_byte:>7}  {case.route}: {case.label}",
            *(f"FAILS: {fault}" for fault in found),
            flush=True,
        )
    memory, wait = max(cost.extra_mb for cost in costs), max(cost.wait_ms for cost in costs)
    print(f"{len(cases)} requests, of which {failed} failed. At worst: {memory:.0f} MB more, a wait of {wait:.0f} ms.")
    print(f"The process took {max(cost.peak_mb for cost in costs):.0f} MB at its peak.")
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", help="a regular expression for the routes and labels to run")
    parser.add_argument("--busy", action="store_true", help="count a wait only while the server has a processor")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="embedloom-") as folder:
        with running_service(data_dir=Path(folder), admin_key=ADMIN_KEY, job_niceness=0) as service:
            fill(service)
        with running_service("--no-worker", data_dir=Path(folder), admin_key=ADMIN_KEY) as service:
            document = service.client.get("/openapi.json").json()
            valid = valid_cases(service)
            routes = {f"{method.upper()} {path}" for path, calls in document["paths"].items() for method in calls}
            uncovered = sorted(routes - {case.route for case in valid})
            cases = [*invalid_cases(document), *valid]
            chosen = [case for case in cases if re.search(options.only, f"{case.route}: {case.label}")]
            failed = run(service, chosen, options.busy)
    for route in uncovered:
        print(f"{route} has no valid case: add one to benchmarks/largest_cases.py.")
    sys.exit(bool(failed or uncovered))


if __name__ == "__main__":
    main()
