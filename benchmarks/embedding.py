"""Texts embedded per second over HTTP, beside `model2vec` in its own process, and how far their vectors differ.

python -m benchmarks.embedding FOLDER --peer PYTHON

FOLDER is a Model2Vec model. PYTHON has `model2vec` installed, which needs an older `tokenizers` than ours.
"""

import argparse
import base64
import json
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import orjson
import psutil

from benchmarks.service import Service, running_service
from core.arrays import Floats

_ROUNDS = 5  # the quickest counts; of CPU time, which the system counts in ticks, the mean
_PEER = f"""
import json, sys, time
import numpy as np
from model2vec import StaticModel

model, texts, times = StaticModel.from_pretrained(sys.argv[1]), json.load(sys.stdin), []
model.encode(['The first call builds the tokenizer.'])
for _ in range({_ROUNDS}):
    wall, cpu = time.perf_counter(), time.process_time()
    vectors = model.encode(texts)
    times.append((time.perf_counter() - wall, time.process_time() - cpu))
np.save(sys.argv[2], vectors)
print(json.dumps([np.min(times, axis=0)[0], np.mean(times, axis=0)[1]]))
"""


def read_texts(data: Path) -> dict[str, list[str]]:
    """Each text once, since a tokenizer may remember what it has seen."""

    def lines(*names: str) -> list[str]:
        return [line for name in names for line in (data / name).read_text(encoding="utf-8").splitlines()]

    return {
        "short": [line.split("\t")[1] for line in lines("eval/banking77_train.tsv")[:10_000]],
        "long": [json.loads(line)["text"] for line in lines("text/cisi-docs.jsonl", "text/cranfield-docs.jsonl")],
    }


def time_peer(python: str, folder: Path, texts: list[str]) -> tuple[float, float, Floats]:
    """Seconds of wall and CPU time, and the vectors."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [python, "-c", _PEER, str(folder), saved := f"{scratch}/vectors.npy"]
        wall, cpu = json.loads(subprocess.check_output(command, input=json.dumps(texts), text=True))
        return wall, cpu, np.load(saved)


def time_ours(service: Service, route: str, texts: list[str], dim: int, calls: int) -> tuple[float, float, Floats]:
    """From strings to an array, in so many calls at once. The CPU time is the server's and the caller's."""
    server, size = psutil.Process(service.process.pid), -(-len(texts) // calls)

    def call(start: int) -> Floats:
        some = texts[start : start + size]
        path, body, field = "/v1/models/static/embed", {"texts": some}, "vector"
        if route == "/embed, raw":
            headers = {"content-type": "application/json", "accept": "application/octet-stream"}
            reply = service.client.post(path, content=orjson.dumps(body), headers=headers)
            return np.frombuffer(reply.content, "<f4").reshape(-1, dim)
        if route == "/v1/embeddings":
            path, body, field = route, {"model": "static", "input": some}, "embedding"  # type: ignore[dict-item]
        content = orjson.dumps(body | {"encoding_format": "base64"})
        reply = service.client.post(path, content=content, headers={"content-type": "application/json"})
        rows = [
            base64.b64decode(entry[field]) if field in entry else bytes(4 * dim)
            for entry in orjson.loads(reply.content)["data"]
        ]
        return np.frombuffer(b"".join(rows), "<f4").reshape(-1, dim)

    def cpu_seconds() -> float:
        return time.process_time() + sum(sum(one.cpu_times()[:2]) for one in [server, *server.children(recursive=True)])

    times, cpu = [], cpu_seconds()
    with ThreadPoolExecutor(calls) as pool:
        for _ in range(_ROUNDS):
            wall = time.perf_counter()
            parts = list(pool.map(call, range(0, len(texts), size)))
            times.append(time.perf_counter() - wall)
    return min(times), (cpu_seconds() - cpu) / _ROUNDS, np.concatenate(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer", required=True)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--calls", type=int, default=2, help="how many calls share the texts")
    options = parser.parse_args()
    with running_service() as service:
        service.api.import_vectors("static", options.folder, format="model2vec")
        service.api.model("static").embed("The first call loads the model.")
        print(
            "| texts | by | a second | times the peer | by CPU time | greatest difference |\n|---|---|---|---|---|---|"
        )
        for name, texts in read_texts(options.data).items():
            peer_wall, peer_cpu, expected = time_peer(options.peer, options.folder, texts)
            print(f"| {name} | model2vec | {len(texts) / peer_wall:,.0f} | | {peer_cpu:.3f} s | |")
            for route in "/embed, raw", "/embed", "/v1/embeddings":
                wall, cpu, vectors = time_ours(service, route, texts, expected.shape[1], options.calls)
                speed = f"{len(texts) / wall:,.0f} | {peer_wall / wall:.1f} | {peer_cpu / cpu:.1f}"
                print(f"| {name} | {route} | {speed} | {np.abs(vectors - expected).max():.1e} |")


if __name__ == "__main__":
    main()
