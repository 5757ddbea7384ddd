"""Queries per second beside what a user would deploy: pgvector's HNSW by its own protocol, and FAISS's behind FastAPI.

python -m benchmarks.serving_peers CORPUS --database URL

URL is an empty PostgreSQL database that may create the `vector` extension. Needs wrk and pgbench. Each peer searches
just widely enough to come within 0.002 of our recall, on the very queries that recall is measured with.
"""

import argparse
import json
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import httpx
import numpy as np
import psycopg

from benchmarks.faiss_server import BUILD_WIDTH, CATEGORIES, LINKS, WANTED_CATEGORIES
from benchmarks.load import CONNECTIONS, requests_per_second
from benchmarks.service import checked, running_service
from benchmarks.serving import MODEL, peer_server, prepare
from core.arrays import Floats
from core.search.scan import unit

_WIDTHS = [16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1000]  # the last is the most that pgvector allows
_RECALL_QUERIES = 300
_RECALL_SLACK = 0.002


@dataclass(frozen=True)
class Case:
    """One kind of query. Each names three rows, of which `neighbors` takes the first."""

    call: str
    filtered: bool
    keys: list[str]

    def path(self, rows: list[int], **more: object) -> str:
        names = "abc" if self.call == "analogy" else ["key"]
        where = {"where": json.dumps({"category": {"lt": WANTED_CATEGORIES}})} if self.filtered else {}
        asked = dict(zip(names, (self.keys[row] for row in rows), strict=False))
        return f"/{self.call}?{urlencode(asked | where | more)}"

    def sql(self, rows: list[int] | list[str]) -> str:
        a, b, c = (f"(SELECT v FROM words WHERE id = {row})" for row in rows)
        point, own = (f"(SELECT {b} - {a} + {c})", rows) if self.call == "analogy" else (a, rows[:1])
        where = f"id NOT IN ({', '.join(map(str, own))})" + f" AND category < {WANTED_CATEGORIES}" * self.filtered
        return f"SELECT key, v <#> {point} AS distance FROM words WHERE {where} ORDER BY distance LIMIT 10"


class Pgvector:
    """A table of unit vectors, searched by inner product."""

    def __init__(self, url: str, keys: list[str], vectors: Floats) -> None:
        self._url, (self._size, dim) = url, vectors.shape
        self._connection = connection = psycopg.connect(url, autocommit=True)
        connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
        connection.execute(f"CREATE TABLE words (id int PRIMARY KEY, key text, category int, v vector({dim}))")
        with connection.cursor().copy("COPY words FROM STDIN") as copy:
            for row, (key, vector) in enumerate(zip(keys, unit(vectors), strict=True)):
                copy.write_row((row, key, row % CATEGORIES, str(vector.tolist())))
        connection.execute("SET maintenance_work_mem = '4GB'")
        started = time.perf_counter()
        graph = f"m = {LINKS // 2}, ef_construction = {BUILD_WIDTH}"
        connection.execute(f"CREATE INDEX ON words USING hnsw (v vector_ip_ops) WITH ({graph})")
        print(f"pgvector's index took {time.perf_counter() - started:.1f} s\n")
        connection.execute("VACUUM ANALYZE words")

    def answers(self, case: Case, queries: list[list[int]], width: int) -> list[set[str]]:
        for name, value in self._settings(width).items():
            self._connection.execute(f"SET {name} = {value}")
        return [{key for key, _ in self._connection.execute(case.sql(rows))} for rows in queries]

    def rate(self, case: Case, width: int, seconds: int) -> float:
        script = "".join(f"\\set {name} random(0, {self._size - 1})\n" for name in "abc") + case.sql([":a", ":b", ":c"])
        options = " ".join(f"-c {name}={value}" for name, value in self._settings(width).items())
        database = psycopg.conninfo.make_conninfo(self._url, options=options)
        command = ["pgbench", "-n", "-Mprepared", f"-c{CONNECTIONS}", f"-T{seconds}", "-f-", database]
        return float(re.findall(r"tps = (\S+)", subprocess.check_output(command, input=script, text=True))[0])

    @staticmethod
    def _settings(width: int) -> dict[str, object]:
        return {"hnsw.ef_search": width, "hnsw.iterative_scan": "relaxed_order", "enable_seqscan": "off"}


def over_http(url: str, case: Case, queries: list[list[int]], **more: object) -> list[set[str]]:
    with httpx.Client(timeout=60) as client:
        replies = [checked(client.get(url + case.path(rows, **more))) for rows in queries]
    return [{hit["key"] for hit in reply["results"]} for reply in replies]


def recall(found: list[set[str]], truth: list[set[str]]) -> float:
    return sum(len(one & other) for one, other in zip(found, truth, strict=True)) / sum(map(len, truth))


def tuned(answers: Callable[[int], list[set[str]]], truth: list[set[str]], wanted: float) -> tuple[int, float]:
    """The least width that is enough, or the greatest; and its recall."""
    for width in _WIDTHS:
        if (reached := recall(answers(width), truth)) >= wanted - _RECALL_SLACK:
            break
    return width, reached


def compare(case: Case, ours: str, faiss: str, pgvector: Pgvector, seconds: int) -> None:
    load = np.random.default_rng(1).integers(len(case.keys), size=(30_000, 3)).tolist()
    queries = load[-_RECALL_QUERIES:]
    truth = over_http(ours, case, queries, exact=True)
    our_recall = recall(over_http(ours, case, queries), truth)
    faiss_width, faiss_recall = tuned(lambda width: over_http(faiss, case, queries, width=width), truth, our_recall)
    sql_width, sql_recall = tuned(partial(pgvector.answers, case, queries), truth, our_recall)
    rates = [
        requests_per_second(ours, [case.path(rows) for rows in load], seconds),
        requests_per_second(faiss, [case.path(rows, width=faiss_width) for rows in load], seconds),
        pgvector.rate(case, sql_width, seconds),
    ]
    cells = (f"{rate:,.0f} at {at:.3f}" for rate, at in zip(rates, (our_recall, faiss_recall, sql_recall), strict=True))
    label = case.call + f", where {WANTED_CATEGORIES / CATEGORIES:.0%} qualify" * case.filtered
    print(f"| {label} | {' | '.join(cells)} | {rates[0] / max(rates[1:]):.1f}× |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--database", required=True)
    parser.add_argument("--dim", type=int, default=128)
    parser.add_argument("--keys", type=int, help="grow the trained model to this many keys")
    parser.add_argument("--seconds", type=int, default=3, help="of each load")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, running_service() as service:
        prepare(service, options.corpus, options.dim, options.keys, path := Path(scratch, "vectors.npz"))
        with np.load(path) as arrays:
            pgvector = Pgvector(options.database, keys := arrays["keys"].tolist(), arrays["vectors"])
        print(f"| {len(keys):,} keys: requests/s at recall@10 | Embedloom | FAISS | pgvector | to the better |")
        print("|---|---|---|---|---|")
        with peer_server("benchmarks.faiss_server", path) as faiss:
            for call in "neighbors", "analogy":
                for filtered in False, True:
                    compare(Case(call, filtered, keys), service.url + MODEL, faiss, pgvector, options.seconds)


if __name__ == "__main__":
    main()
