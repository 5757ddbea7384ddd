"""Search from documents and from pairs, with no params and through HTTP, beside BM25, WordLlama and a transformer.

python -m benchmarks.search [--no-transformer]

Settings were chosen on the first, third, fifth… queries of Cranfield and CISI, and on a split of banking77's training
set. So the column of the other queries, and banking77's test set, had no say in them.
"""

import argparse
import csv
import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from scipy.stats import spearmanr

from benchmarks.search_peers import MiniLm, wordllama_folder
from benchmarks.service import Service, running_service
from core.arrays import Floats
from core.evaluation.bm25 import Bm25, fuse
from core.evaluation.retrieval import measures
from core.search.scan import nearest

_DEPTH = 100
Embed = Callable[[list[str]], Floats]
Rankings = list[list[str]]


@dataclass(frozen=True)
class Task:
    name: str
    texts: list[str]
    keys: list[str]
    """Documents and their ids, or the training texts and their labels."""
    queries: list[str]
    grades: list[dict[str, float]]
    """For each query, those of its relevant keys."""
    is_pairs: bool

    def scores(self, rankings: Rankings) -> str:
        """Top-1 accuracy for pairs; else nDCG@10, on all queries and on those that chose nothing."""
        outcomes = np.array([measures(*both, k=10) for both in zip(rankings, self.grades, strict=True)])
        if self.is_pairs:
            return f"{outcomes[:, 3].mean():.3f} | "
        return f"{outcomes[:, 0].mean():.3f} | {outcomes[1::2, 0].mean():.3f}"

    def keys_of(self, rows: Any) -> Rankings:
        return [[self.keys[row] for row in ranking if row >= 0] for ranking in rows.tolist()]


def collection(data: Path, name: str) -> Task:
    def texts(part: str) -> dict[str, str]:
        lines = (data / f"text/{name}-{part}.jsonl").read_text(encoding="utf-8").splitlines()
        return {entry["_id"]: entry["text"] for entry in map(json.loads, lines)}

    documents, queries = texts("docs"), texts("queries")
    grades: dict[str, dict[str, float]] = defaultdict(dict)
    for query, document, grade in map(str.split, (data / f"text/{name}-qrels.tsv").read_text().splitlines()[1:]):
        if float(grade) > 0:
            grades[query][document] = float(grade)
    asked = sorted(grades, key=int)
    texts_asked, grades_asked = [queries[query] for query in asked], [grades[query] for query in asked]
    return Task(name, list(documents.values()), list(documents), texts_asked, grades_asked, is_pairs=False)


def banking(data: Path) -> Task:
    def columns(part: str) -> list[list[str]]:
        lines = (data / f"eval/banking77_{part}.tsv").read_text(encoding="utf-8").splitlines()
        return list(map(list, zip(*(line.split("\t") for line in lines), strict=True)))

    (labels, texts), (answers, queries) = columns("train"), columns("test")
    return Task("banking77", texts, labels, queries, [{answer: 1} for answer in answers], is_pairs=True)


@contextmanager
def timed(service: Service) -> Iterator[list[float]]:
    """Gives a list, which then holds the seconds of wall time, and of CPU time in this process and the server's."""

    def clocks() -> list[float]:
        server = psutil.Process(service.process.pid)
        spent = sum(sum(one.cpu_times()[:2]) for one in [server, *server.children(recursive=True)])
        return [time.perf_counter(), time.process_time() + spent]

    seconds = clocks()
    yield seconds
    seconds[:] = np.subtract(clocks(), seconds).tolist()


def train(service: Service, model: str, task: Task, start_from: str | None) -> list[float]:
    """The seconds from the upload to a live version."""
    rows = "\n".join(json.dumps({"id": key, "text": text}) for key, text in zip(task.keys, task.texts, strict=True))
    with timed(service) as seconds:
        dataset = service.upload(f"{model}.jsonl", rows)
        pairs = {"datasets": [dataset], "reader": {"pairs": {"text": "text", "key": "id"}}}
        data = pairs if task.is_pairs else {"catalog": {"dataset": dataset}}
        service.result("train", model=model, start_from=start_from, **data)
    return seconds


def similarity(data: Path, embed: Embed) -> float:
    """Spearman's ρ on the STS benchmark: what is left of a model's general knowledge."""
    with (data / "text/stsb-test.csv").open(encoding="utf-8", newline="") as file:
        first, second, ratings = map(list, zip(*csv.reader(file), strict=True))
    return float(spearmanr(np.vecdot(embed(first), embed(second)), np.array(ratings, float)).statistic)


def compare(service: Service, data: Path, task: Task, peers: dict[str, Embed]) -> None:
    def show(by: str, rankings: Rankings, seconds: list[float] | None = None, sts: str = "") -> None:
        times = " | ".join(f"{taken:.1f}" for taken in seconds) if seconds else " | "
        print(f"| {task.name} | {by} | {task.scores(rankings)} | {times} | {sts} |", flush=True)

    with timed(service) as seconds:
        index = Bm25(task.texts, "english")
    show("BM25", by_words := task.keys_of(index.search(task.queries, _DEPTH)), seconds)
    for name, embed in peers.items():
        with timed(service) as seconds:
            vectors = embed(task.texts)
        show(name, task.keys_of(nearest(vectors, embed(task.queries), 10).rows), seconds)
    for by, start_from in ("Embedloom", None), ("Embedloom from WordLlama", "wordllama"):
        seconds = train(service, name := f"{task.name}-{start_from or 'alone'}", task, start_from)
        model = service.api.model(name)
        found = model.search_batch(task.queries, k=1 if task.is_pairs else _DEPTH)
        rankings = [[hit.key for hit in hits] for hits in found]
        show(by, rankings, seconds, f"{similarity(data, embedder(service, name)):.3f}")
        if not task.is_pairs:
            show(f"{by}, fused with BM25", list(map(fuse, zip(rankings, by_words, strict=True))))


def embedder(service: Service, model: str) -> Embed:
    return lambda texts: service.api.model(model).embed(texts, normalize=True, missing="zero")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--no-transformer", action="store_true", help="it takes some minutes")
    options = parser.parse_args()
    tasks = [collection(options.data, "cranfield"), collection(options.data, "cisi"), banking(options.data)]
    with running_service() as service, tempfile.TemporaryDirectory() as scratch:
        service.api.import_vectors("wordllama", wordllama_folder(Path(scratch, "wordllama")), format="model2vec")
        peers = {"WordLlama": embedder(service, "wordllama")}
        peers |= {} if options.no_transformer else {"all-MiniLM-L6-v2": MiniLm().embed}
        print("The seconds are to index or embed the texts, or to train. A peer answers pairs by the nearest text.\n")
        print("| task | by | score | on the other queries | seconds | CPU seconds | STS |\n" + "|---" * 7 + "|")
        for task in tasks:
            compare(service, options.data, task, peers)
        print("\n| by | STS | abstracts embedded a second | a CPU second |\n|---|---|---|---|")
        for name, embed in (peers | {"Embedloom on Cranfield": embedder(service, "cranfield-alone")}).items():
            texts = tasks[0].texts[: 100 if name == "all-MiniLM-L6-v2" else None]
            score = similarity(options.data, embed)
            with timed(service) as seconds:
                embed(texts)
            print(f"| {name} | {score:.3f} | {len(texts) / seconds[0]:,.0f} | {len(texts) / seconds[1]:,.0f} |")


if __name__ == "__main__":
    main()
