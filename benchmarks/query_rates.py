"""/recommend and /search beside /neighbors: their rates, their recall, and how soon an added key is served. Needs wrk.

python -m benchmarks.query_rates DATA [--documents 1000000]

DATA holds items/diginetica-*.xz, whose test sessions are the histories, and corpora/wiki-17m.txt.xz, which is cut into
documents of 17 words. A search is four words of one. Diginetica has no titles, so items get generated ones.
"""

import argparse
import lzma
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np
import psutil

from benchmarks.load import requests_per_second
from benchmarks.service import Service, running_service
from embedloom import Model, NotFound
from embedloom.replies import Batch, Ranking

_QUERIES = 5000
_DOCUMENT_WORDS = 17
# What the job chooses for this log, with fewer epochs: the choice would take most of the benchmark's time.
_PARAMS = {"solver": "softmax", "shape": "sequence", "dim": 128, "epochs": 2, "temperature": 0.08, "side": 0}

Calls = dict[str, tuple[str, list[dict[str, Any]]]]
"""By a title, a route and the fields of its queries. The first is what the others are compared with."""


def _lines(path: Path) -> list[list[str]]:
    with lzma.open(path, "rt", encoding="utf-8") as file:
        return [line.split() for line in file]


def _title(number: int) -> str:
    return f"brand{number % 499} kind{number % 1009} size{number % 7}"


def _model(service: Service, name: str, train: Callable[[str], object]) -> Model:
    with suppress(NotFound):
        service.api.model(name).info()
        return service.api.model(name)
    train(name)
    return service.api.model(name)


def rates(service: Service, model: Model, calls: Calls, seconds: int) -> None:
    """Also by the server's CPU time, which other work on the machine disturbs less."""
    print(f"\n{model.info()}: {model.info().index}\n")
    print("| call | requests/s | of /neighbors | a CPU second | of /neighbors |\n|---|---|---|---|---|")
    server, first = psutil.Process(service.process.pid), None
    for title, (route, queries) in calls.items():
        paths = [f"/v1/models/{model.name}/{route}?{urlencode(query, doseq=True)}" for query in queries]
        service.client.get(paths[0]).raise_for_status()
        before = sum(server.cpu_times()[:2])
        rate = requests_per_second(service.url, paths, seconds)
        by_cpu = rate * seconds / (sum(server.cpu_times()[:2]) - before)
        first = first or (rate, by_cpu)
        print(
            f"| {title} | {rate:,.0f} | {rate / first[0]:.2f} | {by_cpu:,.0f} | {by_cpu / first[1]:.2f} |", flush=True
        )


def recall(ask: Callable[..., Batch[Ranking]], queries: Sequence[Any]) -> None:
    pairs = zip(ask(queries[:1000]), ask(queries[:1000], exact=True), strict=True)
    found = [hit.score >= true[-1].score - 1e-6 for hits, true in pairs for hit in hits]
    print(f"\nRecall@10 of 1,000 real queries: {np.mean(found):.4f}")


def adding(model: Model, features: Callable[[int], dict[str, str]]) -> list[str]:
    """Returns the keys, which stay."""
    keys: list[str] = []
    for count in 1, 5000, 1:
        new = {f"new{number}": features(number) for number in range(len(keys), len(keys) + count)}
        started = time.perf_counter()
        model.set_attributes(new)
        model.neighbors(next(reversed(new)))
        print(f"Adding {count:,} keys to {len(keys):,}, until one is answered: {time.perf_counter() - started:.3f} s")
        keys += new
    return keys


def items(service: Service, data: Path, seconds: int) -> None:
    def train(name: str) -> None:
        sessions = _lines(data / "items/diginetica-train.txt.xz")
        log = "".join(f"{session},{item}\n" for session, line in enumerate(sessions) for item in line)
        titles = "".join(f"{item},{_title(int(item))}\n" for item in sorted({*np.concatenate(sessions)}))
        service.api.train(
            name,
            service.api.upload(f"session,item\n{log}".encode(), "sessions.csv"),
            catalog=service.api.upload(f"item,title\n{titles}".encode(), "titles.csv"),
            events={"item": "item", "group": "session"},
            params=_PARAMS,
        )

    model = _model(service, "items", train)
    histories = [line[:-1] for line in _lines(data / "items/diginetica-test.txt.xz")[::12]]
    calls: Calls = {
        "/neighbors": ("neighbors", [{"key": history[-1]} for history in histories]),
        "/neighbors, `min_count=0`": ("neighbors", [{"key": history[-1], "min_count": 0} for history in histories]),
        "/recommend": ("recommend", [{"history": history} for history in histories]),
        "/recommend, `repeat`": ("recommend", [{"history": history, "repeat": True} for history in histories]),
    }
    rates(service, model, calls, seconds)
    recall(model.recommend_batch, histories)
    added = adding(model, lambda number: {"title": _title(number)})
    rates(
        service, model, {f"{title}, with those keys": calls[title] for title in ("/neighbors", "/recommend")}, seconds
    )
    model.set_attributes(dict.fromkeys(added))


def documents(service: Service, data: Path, count: int, seconds: int) -> None:
    with lzma.open(data / "corpora/wiki-17m.txt.xz", "rt", encoding="utf-8") as file:
        words = (word for line in file for word in line.split())
        texts = list(islice(map(" ".join, zip(*[words] * _DOCUMENT_WORDS, strict=False)), count))
    table = "key,text\n" + "".join(f"{key},{text}\n" for key, text in enumerate(texts))
    catalog = service.api.upload(table.encode(), f"documents-{count}.csv")
    model = _model(service, f"documents-{count}", partial(service.api.train, catalog=catalog))
    asked = np.random.default_rng(0).integers(len(texts), size=_QUERIES).tolist()
    searches = [" ".join(texts[key].split()[6:10]) for key in asked]
    calls: Calls = {
        "/neighbors": ("neighbors", [{"key": key} for key in asked]),
        "/search": ("search", [{"text": text} for text in searches]),
    }
    rates(service, model, calls, seconds)
    recall(model.search_batch, searches)
    model.set_attributes(dict.fromkeys(adding(model, lambda number: {"text": " ".join(texts[number : number + 30])})))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=["items", "documents"], default=["items", "documents"])
    parser.add_argument("--documents", type=int, default=50_000)
    parser.add_argument("--seconds", type=int, default=4, help="of each load")
    parser.add_argument("--keep", type=Path, help="a data folder that keeps the models from one run to the next")
    arguments = parser.parse_args()
    with running_service(data_dir=arguments.keep) as service:
        if "items" in arguments.parts:
            items(service, arguments.data, arguments.seconds)
        if "documents" in arguments.parts:
            documents(service, arguments.data, arguments.documents, arguments.seconds)


if __name__ == "__main__":
    main()
