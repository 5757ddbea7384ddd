"""HTTP load: as much as a server takes (wrk), or at a set rate."""

import re
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

CONNECTIONS = 16

_WRK_SCRIPT = """
local requests, sent = {}, 0
function init(args)
  for path in io.lines(args[1]) do requests[#requests + 1] = wrk.format("GET", path) end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
"""


def requests_per_second(url: str, paths: Sequence[str], seconds: int, key: str | None = None) -> float:
    """Ask for these paths under `url`, in turn. Any reply but a success is an error."""
    with tempfile.TemporaryDirectory() as folder:
        script, listed = Path(folder, "load.lua"), Path(folder, "paths")
        script.write_text(_WRK_SCRIPT)
        listed.write_text("\n".join(urlsplit(url).path + path for path in paths))
        options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=60s", f"-s{script}"]
        options += ["-H", f"Authorization: Bearer {key}"] if key else []
        report = subprocess.check_output(["wrk", *options, url, "--", listed], text=True)
    if "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(report)
    return float(re.findall(r"Requests/sec:\s*(\S+)", report)[0])


def latencies(url: str, paths: Sequence[str], rate: float, seconds: float) -> list[float]:
    """Seconds for each request, of Poisson arrivals at this rate, counted from when it was due to be sent."""
    address = urlsplit(url)
    gaps = np.random.default_rng(0).exponential(1 / rate, round(rate * seconds))
    schedule = enumerate((time.perf_counter() + 0.1 + gaps.cumsum()).tolist())

    def send(_: int) -> list[float]:
        taken = []
        with closing(HTTPConnection(address.netloc)) as connection:
            connection.connect()
            for number, due in schedule:
                time.sleep(max(0, due - time.perf_counter()))
                connection.request("GET", address.path + paths[number % len(paths)])
                response = connection.getresponse()
                body = response.read()
                taken.append(time.perf_counter() - due)
                if response.status != 200:
                    raise RuntimeError(body)
        return taken

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return [one for taken in pool.map(send, range(CONNECTIONS)) for one in taken]
