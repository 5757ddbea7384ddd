"""Alignment, continued training, alias moves under load, and the diff of two large versions.

python -m benchmarks.retraining CORPUS ANALOGIES WORD_PAIRS
"""

import argparse
import io
import json
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks.load import latencies
from benchmarks.service import Service, checked, running_service

Rows = Iterator[tuple[str, str]]

_STORED = 10_000
_MOVES = 100


@dataclass
class Bench:
    service: Service
    lines: list[bytes]
    tasks: list[dict[str, str]]
    params: dict[str, Any]

    def part(self, start: int, stop: int) -> list[bytes]:
        """So many tenths of the corpus, in one piece."""
        return self.lines[len(self.lines) * start // 10 : len(self.lines) * stop // 10]

    def train(self, lines: list[bytes], seed: int, **body: Any) -> dict[str, Any]:
        """The result, with the `seconds` that the job took."""
        datasets = [self.service.upload("corpus.txt", b"".join(lines))]
        params = ({} if "continue_from" in body else self.params) | {"seed": seed}
        started = time.perf_counter()
        result = self.service.result("train", model="m", datasets=datasets, params=params, **body)
        return result | {"seconds": time.perf_counter() - started}

    def get(self, path: str, **query: Any) -> dict[str, Any]:
        return checked(self.service.client.get(f"/v1/models/{path}", params=query))


def alignment(bench: Bench) -> Rows:
    first = bench.service.api.model("m@1")
    keys = [entry.key for entry in first.vocabulary(limit=_STORED)]
    vectors = first.vectors(keys)
    for align in (True, False):
        second = bench.train(bench.part(1, 10), seed=2, align=align)
        found = bench.service.api.model(f"m@{second['version']}").neighbors_batch(vectors, k=1)
        hits = np.mean([key == ranking[0].key for key, ranking in zip(keys, found, strict=True)])
        which = "aligned; the rotation was adjusted for nine in ten" if align else "not aligned"
        yield f"stored vectors that find their own word, {which}", f"{hits:.2%}"
        if align:
            yield "the same, of the held-out anchors alone", f"{second['alignment']['top_hit']:.2%}"
            yield "held-out cosine", "{cosine:.3f}, from {cosine_before:.3f}".format(**second["alignment"])
            yield "seconds spent aligning", str(bench.get(f"m@{second['version']}")["timings"]["aligning"])
            yield "overlap of neighbours", f"{bench.get('m/diff', to=second['version'])['neighbor_overlap']:.3f}"


def continuation(bench: Bench) -> Rows:
    continued, retrained = bench.train(bench.part(9, 10), 2, continue_from="m@1"), bench.train(bench.lines, 2)
    share = continued["seconds"] / retrained["seconds"]
    yield "continuing / retraining", f"{continued['seconds']:.2f} s / {retrained['seconds']:.2f} s = {share:.2f}"
    for version in (1, continued["version"]):
        bench.service.result("evaluate", model=f"m@{version}", tasks=bench.tasks)
    for score in bench.get("m/diff", to=continued["version"], compare=1)["scores"]:
        yield f"{score['dataset']}, before and after continuing", "{before:.3f}, {after:.3f}".format(**score)


def alias_moves(bench: Bench) -> Rows:
    versions = [1, bench.train(bench.part(0, 1), seed=3)["version"]]
    keys = [entry["key"] for entry in bench.get(f"m@{versions[1]}/vocabulary")["data"]]
    expected = {key: [bench.get(f"m@{version}/neighbors", key=key) for version in versions] for key in keys}
    done = threading.Event()

    def ask(_: int) -> Counter[str]:
        tally: Counter[str] = Counter()
        with httpx.Client(base_url=bench.service.url, timeout=60, trust_env=False) as client:
            while not done.is_set():
                key = keys[tally.total() % len(keys)]
                reply = client.get("/v1/models/m/neighbors", params={"key": key})
                tally["failed" if reply.is_error else "right" if reply.json() in expected[key] else "mixed"] += 1
        return tally

    with ThreadPoolExecutor(8) as pool:
        tallies = pool.map(ask, range(8))
        try:
            for move in range(_MOVES):
                bench.service.api.model(f"m@{versions[~move % 2]}").promote()
                time.sleep(0.03)
        finally:
            done.set()
    total = sum(tallies, Counter[str]())
    yield (
        f"replies during {_MOVES} alias moves",
        f"{total['right']:,} right, {total['failed']} failed, {total['mixed']} mixed",
    )


def large_diff(bench: Bench, size: int = 1_000_000, dim: int = 100) -> Rows:
    random = np.random.default_rng(0)
    vectors = random.standard_normal((2000, dim), np.float32)[np.arange(size) % 2000]
    for first in (0, size // 100):
        vectors += random.standard_normal(vectors.shape, np.float32) / (4 if first else 1)
        file = io.BytesIO()
        np.savez(
            file, keys=np.array([f"key{row}" for row in np.roll(range(first, first + size), first)]), vectors=vectors
        )
        dataset = bench.service.upload("large.npz", file.getvalue())
        version = bench.service.result("import", model="large", dataset=dataset, format="npz", align=True)["version"]
        bench.get(f"large@{version}/neighbors", key=f"key{size // 2}")
    yield f"seconds spent aligning {size:,} keys", str(bench.get("large@2")["timings"]["aligning"])
    started = time.perf_counter()
    bench.get("large/diff")
    yield f"seconds for a diff of {size:,} keys", f"{time.perf_counter() - started:.2f}"

    def slowest() -> str:
        paths = [f"/neighbors?key=key{row}" for row in range(0, size, 997)]
        return f"{1000 * np.percentile(latencies(f'{bench.service.url}/v1/models/large', paths, 200, 3), 99):.1f} ms"

    slowest()  # the first queries page the version in, while its checksums are verified
    yield "99th percentile of a query, alone", slowest()
    with ThreadPoolExecutor(1) as pool:
        measured = pool.submit(slowest)
        while not measured.done():
            bench.get("large/diff")
    yield "99th percentile of a query, beside diffs", measured.result()


def main() -> None:
    parts = {part.__name__: part for part in (alignment, continuation, alias_moves, large_diff)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="uncompressed text")
    parser.add_argument("analogies", type=Path)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--params", type=json.loads, default={}, help="of the train jobs, as JSON")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    with running_service("--processes", "2") as service:
        sets = {"analogy": arguments.analogies, "similarity": arguments.pairs}
        tasks = [{"kind": kind, "dataset": service.upload(path.name, path)} for kind, path in sets.items()]
        bench = Bench(service, arguments.corpus.read_bytes().splitlines(keepends=True), tasks, arguments.params)
        if arguments.only != ["large_diff"]:
            bench.train(bench.part(0, 9), seed=1)
        print("| measure | result |\n|---|---|")
        for name in arguments.only:
            for measure, result in parts[name](bench):
                print(f"| {measure} | {result} |", flush=True)


if __name__ == "__main__":
    main()
