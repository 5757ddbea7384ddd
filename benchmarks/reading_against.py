"""Reading text and events, against another checkout: time and peak memory from the file to an encoded corpus.

python -m benchmarks.reading_against OTHER_CHECKOUT TEXT [--events 10000000] [--times %d/%m/%Y %H:%M:%S]
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from core.limits import usable_cores

# Run by each checkout's own Python, in its own folder. A first, small corpus loads the kernels and libraries.
_MEASURE = """
import json, re, sys, tempfile, time
from itertools import islice
from pathlib import Path
from core.limits import Limits
from core.source import Source
from core.text.encoding import encode
from core.text.reader import Reader

path, reader, threads = Path(sys.argv[1]), Reader(**json.loads(sys.argv[2])), int(sys.argv[3])
with tempfile.TemporaryDirectory() as scratch, path.open("rb") as file:
    head = Path(scratch, "head")
    head.write_bytes(b"".join(islice(file, 1000)))
    encode([Source(path.name, head, "")], reader, Path(scratch, "small"), Limits(), threads)
    wall, cpu = time.perf_counter(), time.process_time()
    corpus = encode([Source(path.name, path, "")], reader, Path(scratch, "whole"), Limits(), threads)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    print(json.dumps({"wall": wall, "cpu": cpu, "peak": peak, "size": [len(corpus.tokens), corpus.lines]}))
"""
_EVENTS = {"item": "item", "group": "user", "time": "time", "gap_minutes": 30}
_BATCH = 500_000


def write_log(path: Path, events: int, pattern: str) -> None:
    """A year's clicks in no order: a user for every ten, in sessions of about five, on a million items."""
    random = np.random.default_rng(0)
    users = max(1, events // 10)
    sessions = 1_700_000_000 + random.integers(365 * 86400, size=(users, 2))
    with path.open("wb") as file:
        file.write(b"user,item,time,price\n")
        for start in range(0, events, _BATCH):
            size = min(_BATCH, events - start)
            user = random.integers(users, size=size)
            seconds = sessions[user, random.integers(2, size=size)] + random.integers(1500, size=size)
            times = pa.array(seconds, pa.timestamp("s"))
            columns = [
                pc.binary_join_element_wise("u", pa.array(user).cast(pa.string()), ""),
                pc.binary_join_element_wise(
                    "sku-", pa.array(1e6 ** random.random(size)).cast("int64", False).cast("str"), ""
                ),
                pc.strftime(times, pattern) if pattern else times.cast(pa.string()),
                random.integers(10_000, size=size) / 100,
            ]
            options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
            pyarrow.csv.write_csv(pa.table(columns, list("uitp")), file, options)


def measure(checkout: Path, path: Path, reader: dict[str, Any], threads: int) -> dict[str, Any]:
    own = checkout / ".venv/bin/python"
    command = [
        str(own) if own.exists() else sys.executable,
        "-c",
        _MEASURE,
        str(path),
        json.dumps(reader),
        str(threads),
    ]
    return dict(json.loads(subprocess.check_output(command, cwd=checkout)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.replace("%", "%%"))
    parser.add_argument("other", type=Path, help="a checkout with its own .venv")
    parser.add_argument("text", type=Path, help="a corpus of plain text")
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--times", default="", help="a pattern for the log's times; ISO 8601 by default")
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--text-runs", type=int, default=3, help="the quickest counts")
    arguments = parser.parse_args()
    checkouts = {"other": arguments.other.resolve(), "this": Path(__file__).resolve().parents[1]}
    print("| input | checkout | seconds | CPU seconds | peak MiB | tokens | lines |\n|---|---|---|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        write_log(log := Path(scratch, "events.csv"), arguments.events, arguments.times)
        inputs: list[tuple[Path, dict[str, Any], int]] = [
            (arguments.text.resolve(), {}, arguments.text_runs),
            (log, {"events": _EVENTS}, 1),
        ]
        for path, reader, runs in inputs:
            for name, checkout in checkouts.items() if runs else ():
                results = [measure(checkout, path, reader, arguments.threads) for _ in range(runs)]
                wall, cpu, peak = (min(run[figure] for run in results) for figure in ("wall", "cpu", "peak"))
                tokens, lines = results[0]["size"]
                print(
                    f"| {path.name} | {name} | {wall:.2f} | {cpu:.2f} | {peak:.0f} | {tokens:,} | {lines:,} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
