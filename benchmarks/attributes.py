"""What attributes cost the server: importing a table, changing them, and how long filtered queries wait meanwhile.

python -m benchmarks.attributes [--keys 1000000] [--busy]
"""

import argparse
import io
import json
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.largest_cases import Case
from benchmarks.largest_requests import ADMIN_KEY, Meter
from benchmarks.service import Service, checked, running_service

_MODEL = "/v1/models/shop"


def fill(service: Service, size: int) -> None:
    """Two versions of this many keys, and three attributes for each as CSV and as JSON Lines."""
    keys = [f"k{row}" for row in range(size)]
    np.savez(vectors := io.BytesIO(), keys=keys, vectors=np.random.default_rng(0).standard_normal((size, 4), "f4"))
    dataset = service.upload("shop.npz", vectors.getvalue())
    for _ in range(2):
        service.result("import", model="shop", dataset=dataset, format="npz")
    rows = (f"{key},c{row % 50},{row % 30}.5,{row % 7 > 0}\n" for row, key in enumerate(keys))
    service.upload("catalog.csv", "sku,category,price,in_stock\n" + "".join(rows))
    lines = (json.dumps({"sku": key, "price": row % 40 + 0.25}) + "\n" for row, key in enumerate(keys))
    service.upload("prices.jsonl", "".join(lines))


def waits_beside_changes(service: Service, query: dict[str, Any], size: int) -> None:
    """The slowest of the filtered queries that run, one after another, while each change is made and loaded."""
    changes: dict[str, Callable[[], object]] = {
        "nothing": lambda: time.sleep(1),
        "PATCH one key": lambda: checked(service.client.patch(f"{_MODEL}/attributes", json={"k3": {"category": "c9"}})),
        "a promotion": lambda: checked(service.client.put(f"{_MODEL}/aliases/live", json={"version": 2})),
        "import a CSV": lambda: checked(service.client.post(f"{_MODEL}/attributes", json={"dataset": "catalog.csv"})),
    }

    def ask() -> float:
        started = time.perf_counter()
        checked(service.client.post(f"{_MODEL}/neighbors", json=query))
        return 1e3 * (time.perf_counter() - started)

    print(f"\n| {size:,} keys, beside | seconds | slowest `where` meanwhile, ms | the next, ms |\n|---|---|---|---|")
    with ThreadPoolExecutor(1) as pool:
        for label, change in changes.items():
            started, changing, waits = time.perf_counter(), pool.submit(change), [ask()]
            while not wait([changing], 0.02).done:
                waits.append(ask())
            changing.result()
            print(f"| {label} | {time.perf_counter() - started:.2f} | {max(waits):.0f} | {ask():.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keys", type=int, default=1_000_000)
    parser.add_argument("--busy", action="store_true", help="count a wait only while the server has a processor")
    options = parser.parse_args()
    query = {"queries": [{"key": "k1"}], "where": {"category": "c3", "price": {"lt": 20}, "in_stock": True}}
    steps: list[tuple[str, str, str, Any]] = [
        ("import a CSV", "POST", "attributes", {"dataset": "catalog.csv"}),
        ("the first `where`", "POST", "neighbors", query),
        ("the next", "POST", "neighbors", query),
        ("PATCH one key", "PATCH", "attributes", {"k3": {"in_stock": False}}),
        ("`where` after it", "POST", "neighbors", query),
        ("PATCH 200,000 keys", "PATCH", "attributes", {f"k{row}": {"price": 1} for row in range(200_000)}),
        ("import JSON Lines over them", "POST", "attributes", {"dataset": "prices.jsonl"}),
    ]
    with tempfile.TemporaryDirectory(prefix="embedloom-") as folder:
        with running_service(data_dir=Path(folder), admin_key=ADMIN_KEY, job_niceness=0) as service:
            fill(service, options.keys)
        with running_service("--no-worker", data_dir=Path(folder), admin_key=ADMIN_KEY) as service:
            checked(service.client.get(f"{_MODEL}/neighbors?key=k1"))
            meter = Meter(service, options.busy)
            print(f"| {options.keys:,} keys | CPU s | extra MB | longest wait of /healthz, ms |\n|---|---|---|---|")
            for label, method, call, body in steps:
                request = f"{_MODEL}/{call}", json.dumps(body).encode()
                cost = meter.measure(Case(method, label, True, lambda _, request=request: request))  # type: ignore[misc]
                assert cost.status == 200, cost.reply
                print(f"| {label} | {cost.cpu_seconds:.2f} | {cost.extra_mb:.0f} | {cost.wait_ms:.0f} |", flush=True)
            waits_beside_changes(service, query, options.keys)


if __name__ == "__main__":
    main()
