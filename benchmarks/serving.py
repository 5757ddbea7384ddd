"""Queries over HTTP, against gensim's `most_similar` behind FastAPI: one process each, random keys. Needs wrk.

python -m benchmarks.serving CORPUS
python -m benchmarks.serving CORPUS --dim 300 --keys 1000000
"""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlencode

import httpx
import numpy as np

from benchmarks.load import latencies, requests_per_second
from benchmarks.service import Service, checked, running_service
from core.search.scan import nearest, unit

MODEL = "/v1/models/served"
PARTS = ["rate", "latency", "batch", "calls", "busy"]
_BATCH = 1000
_OFFERED_SHARE = 0.75  # of what gensim can serve


class Questions:
    def __init__(self, keys: list[str]) -> None:
        self.keys = keys
        self._random = np.random.default_rng(1)

    def some(self, count: int) -> list[str]:
        return [self.keys[row] for row in self._random.integers(len(self.keys), size=count)]

    def paths(self, call: str, count: int = 50_000) -> list[str]:
        names = "abc" if call == "analogy" else ["key"]
        return [f"/{call}?{urlencode(dict(zip(names, self.some(3), strict=False)))}" for _ in range(count)]


def prepare(service: Service, corpus: Path, dim: int, size: int | None, path: Path) -> None:
    """Train the model that is served, and save its vectors for gensim."""
    params = {"dim": dim, "window": 5, "negative": 5, "sample": 1e-4, "min_count": 5, "epochs": 5}
    name = "seed" if size else "served"
    service.train(name, corpus, params=params, reader={"tokenizer": "whitespace"})
    path.write_bytes(service.client.get(f"/v1/models/{name}/export?format=npz").raise_for_status().content)
    if size:
        grow(path, size)
        service.result("import", model="served", dataset=service.upload(path.name, path), format="npz")
    with np.load(path) as arrays:
        keys = arrays["keys"].tolist()
    rows = (
        f"{json.dumps({'key': key, 'category': row % 50, 'in_stock': row % 7 > 0})}\n" for row, key in enumerate(keys)
    )
    checked(service.client.post(f"{MODEL}/attributes", json={"dataset": service.upload("stock.jsonl", "".join(rows))}))


def grow(path: Path, size: int) -> None:
    """Add keys until there are `size`. Each is a trained word, plus one of its 20 nearest, plus as much noise with the
    trained vectors' covariance. Grown so, a sample of a model is about as hard to index as the whole model is."""
    with np.load(path) as arrays:
        keys, trained = arrays["keys"].tolist(), unit(arrays["vectors"])
    random = np.random.default_rng(0)
    spread = np.linalg.cholesky(np.cov(trained.T)).T.astype(np.float32)
    near = nearest(trained, trained, 20, np.arange(len(trained))[:, None]).rows
    vectors = np.resize(trained, (size, trained.shape[1]))
    for start in range(len(trained), size, 10_000):
        block = vectors[start : start + 10_000]
        main = random.integers(len(trained), size=len(block))
        other = near[main, random.integers(20, size=len(block))]
        block[:] = trained[main] + trained[other] + random.standard_normal(block.shape, np.float32) @ spread
        keys += [f"{keys[word][:12]}_{start + place}" for place, word in enumerate(main)]
    np.savez(path, keys=np.array(keys[:size]), vectors=vectors, counts=10**8 // np.arange(1, size + 1) + 1)


@contextmanager
def peer_server(module: str, vectors: Path) -> Iterator[str]:
    """Run a module that serves these vectors. Yields its URL."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([sys.executable, "-m", module, vectors, str(port)]) as process:
        try:
            with httpx.Client(transport=httpx.HTTPTransport(retries=12)) as client:
                client.get(f"http://127.0.0.1:{port}/docs")
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def seconds_of(call: Callable[[], httpx.Response], status: int = 200) -> float:
    started = time.perf_counter()
    if (response := call()).status_code != status:
        raise RuntimeError(response.text)
    return time.perf_counter() - started


def compare(service: Service, peer: str, questions: Questions, seconds: int, parts: list[str]) -> None:
    ours = service.url + MODEL
    print("| | Embedloom | gensim | ratio |\n|---|---|---|---|")

    def row(name: str, our_figure: float, their_figure: float, ratio: float) -> None:
        print(f"| {name} | {our_figure:,.1f} | {their_figure:,.1f} | {ratio:.1f}× |", flush=True)

    for call in ("neighbors", "analogy") if {"rate", "latency"} & set(parts) else ():
        paths = questions.paths(call)
        our_rate, their_rate = (requests_per_second(url, paths, seconds) for url in (ours, peer))
        row(f"{call}: requests/s", our_rate, their_rate, our_rate / their_rate)
        if "latency" in parts:
            httpx.get(peer + paths[0], timeout=60)  # until it has answered what wrk left behind
            rate = their_rate * _OFFERED_SHARE
            our_p99, their_p99 = (np.quantile(latencies(url, paths, rate, seconds), 0.99) for url in (ours, peer))
            row(f"{call}: p99 in ms at {rate:.0f} requests/s", our_p99 * 1e3, their_p99 * 1e3, their_p99 / our_p99)
    if "batch" in parts:

        def batch(url: str) -> float:
            body = {"queries": [{"positive": [key]} for key in questions.some(_BATCH)]}
            return 1e3 * seconds_of(lambda: service.client.post(f"{url}/neighbors", json=body))

        our_ms, their_ms = median(batch(ours) for _ in range(5)), batch(peer)
        row(f"a batch of {_BATCH:,} neighbours: ms", our_ms, their_ms, their_ms / our_ms)


def recall(service: Service, questions: Questions) -> None:
    print(f"\nIndex: {checked(service.client.get(MODEL))['index']}")
    for call, names in (("neighbors", ["key"]), ("analogy", "abc")):
        queries = [dict(zip(names, questions.some(3), strict=False)) for _ in range(500)]
        found, true = (
            checked(service.client.post(f"{MODEL}/{call}", json={"queries": queries, "exact": exact}))["data"]
            for exact in (False, True)
        )
        shared = [
            len({hit["key"] for hit in one["results"]} & {hit["key"] for hit in other["results"]})
            for one, other in zip(found, true, strict=True)
        ]
        print(f"Recall@10 of {len(queries)} new {call} queries: {np.mean(shared) / 10:.4f}")


def time_each_call(service: Service, questions: Questions) -> None:
    some = questions.some

    def key() -> str:
        return some(1)[0]

    def get(call: str, **params: Any) -> httpx.Response:
        return service.client.get(f"{MODEL}/{call}", params=params)

    def post(call: str, **body: Any) -> httpx.Response:
        return service.client.post(f"{MODEL}/{call}", json=body)

    calls: dict[str, Callable[[], httpx.Response]] = {
        "neighbors": lambda: get("neighbors", key=key()),
        "neighbors, k = 1,000": lambda: get("neighbors", key=key(), k=1000),
        "neighbors, exact": lambda: get("neighbors", key=key(), exact=True),
        "neighbors of a text": lambda: get("neighbors", text=" ".join(some(10))),
        "neighbors among 1,000": lambda: post("neighbors", queries=[{"key": key()}], among=some(1000)),
        "neighbors where 86% qualify": lambda: get("neighbors", key=key(), where='{"in_stock": true}'),
        "neighbors where 2% qualify": lambda: get("neighbors", key=key(), where='{"category": 7}'),
        "analogy, 3CosMul": lambda: get("analogy", a=key(), b=key(), c=key(), method="mul"),
        "contexts": lambda: get("contexts", key=key()),
        "similarity": lambda: get("similarity", a=key(), b=key()),
        "odd-one-out": lambda: get("odd-one-out", key=some(5)),
        "vectors of 1,000 keys": lambda: post("vectors", keys=some(1000)),
        "embed 100 texts of 20 words": lambda: post("embed", texts=[" ".join(some(20)) for _ in range(100)]),
        "/v1/embeddings": lambda: service.client.post("/v1/embeddings", json={"model": "served", "input": key()}),
        "vocabulary by prefix": lambda: get("vocabulary", prefix=key()[:2]),
        "an unknown key": lambda: get("neighbors", key=key() + "qzx"),
    }
    if get("contexts", key=key()).is_error:  # an import has no output vectors
        del calls["contexts"]
    print("\n| call | first, ms | median, ms |\n|---|---|---|")
    for name, call in calls.items():
        first, *later = (1e3 * seconds_of(call, 404 if "unknown" in name else 200) for _ in range(10))
        print(f"| {name} | {first:.1f} | {median(later):.1f} |", flush=True)


def while_busy(service: Service, corpus: Path, questions: Questions, seconds: int) -> None:
    """Light queries at 200 a second, beside other work."""
    paths = questions.paths("neighbors", 5000)
    print("\n| neighbors at 200 requests/s | median, ms | p99, ms |\n|---|---|---|")

    def measure(name: str) -> None:
        middle, p99 = 1e3 * np.quantile(latencies(service.url + MODEL, paths, 200, seconds), [0.5, 0.99])
        print(f"| {name} | {middle:.1f} | {p99:.1f} |", flush=True)

    measure("alone")
    with ThreadPoolExecutor(1) as pool:
        body = {"queries": [{"key": key} for key in questions.some(_BATCH)], "exact": True}
        measuring = pool.submit(measure, "beside exact batches")
        while not measuring.done():
            service.client.post(f"{MODEL}/neighbors", json=body).raise_for_status()
        measuring.result()
    job = service.submit("train", model="busy", datasets=[corpus.name], params={"epochs": 100})
    service.wait(job, 2)
    measure("beside a train job")
    service.client.post(f"/v1/jobs/{job}/cancel")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--keys", type=int, help="grow the trained model to this many keys")
    parser.add_argument("--seconds", type=int, default=5, help="of each load")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the model from one run to the next")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        vectors, serve = folder / "vectors.npz", partial(running_service, data_dir=folder / "data")
        if not vectors.exists():
            with serve() as service:
                prepare(service, arguments.corpus, arguments.dim, arguments.keys, vectors)
        with np.load(vectors) as arrays:
            questions = Questions(arrays["keys"].tolist())
        with serve() as service:
            path = MODEL + questions.paths("neighbors", 1)[0]
            first = seconds_of(lambda: service.client.get(path))
            print(f"{len(questions.keys):,} keys. First answer from a new process: {first:.2f} s\n", flush=True)
            if {"rate", "latency", "batch"} & set(arguments.parts):
                with peer_server("benchmarks.gensim_server", vectors) as peer:
                    compare(service, peer, questions, arguments.seconds, arguments.parts)
            if "calls" in arguments.parts:
                recall(service, questions)
                time_each_call(service, questions)
            if "busy" in arguments.parts:
                while_busy(service, arguments.corpus, questions, arguments.seconds)


if __name__ == "__main__":
    main()
