"""Time and peak memory of every feature, at three sizes: python -m benchmarks.width CHINESE_TEXT

At scale 1 there are 5 million tokens of 200,000 keys, a million events, a tenth of the Chinese text, and 10,000
questions. Memory is that of the process that does the work, without mapped files.
"""

import argparse
import os
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.generated import Language
from benchmarks.service import Service, running_service
from embedloom import Model, NotFound

Rows = Iterator[tuple[str, str]]

_PARAMS = {"dim": 100, "epochs": 2, "min_count": 1}
_IMPORTED = ("word2vec-binary", "text", "parquet", "npz", "bundle")


def measured(process: psutil.Process, work: Callable[[], object]) -> str:
    done = threading.Event()

    def watch() -> int:
        peak = 0
        with suppress(psutil.NoSuchProcess):
            while not (peak and done.wait(0.02)):
                memory = process.memory_info()
                peak = max(peak, 1, memory.rss - memory.shared)
        return peak

    with ThreadPoolExecutor(1) as pool:
        peak, started = pool.submit(watch), time.perf_counter()
        try:
            work()
            seconds = time.perf_counter() - started
        finally:
            done.set()
    return f"{seconds:.{1 if seconds > 3 else 2 if seconds > 0.1 else 3}f} s, {peak.result() >> 20:,} MB"


@dataclass
class Bench:
    service: Service
    folder: Path
    scale: float
    language: Language
    chinese: Path

    def job(self, kind: str, **body: Any) -> str:
        self.service.train("warm", "oak elm ash yew\n" * 100)  # after a large job, the worker may start a new process
        return measured(self.service.job_process(), partial(self.service.result, kind, **body))

    def train(self, dataset: str, model: str = "other", params: dict[str, Any] | None = None, **body: Any) -> str:
        return self.job("train", model=model, datasets=[dataset], params=_PARAMS | (params or {}), **body)

    def api(self, work: Callable[[], object]) -> str:
        return measured(psutil.Process(self.service.process.pid), work)

    @property
    def model(self) -> Model:
        return self.service.api.model("m")

    def export(self, format: str, **options: Any) -> str:
        return self.api(lambda: self.model.export(format, self.folder / "exported", **options))

    def command(self, *words: object) -> str:
        """The client's own memory."""
        environment = os.environ | {"EMBEDLOOM_URL": self.service.url}
        process = psutil.Popen(
            [sys.executable, "-m", "embedloom.cli", *map(str, words)], env=environment, stdout=DEVNULL, stderr=DEVNULL
        )
        cell = measured(process, process.communicate)
        if process.returncode:
            raise RuntimeError(f"embedloom {words} exited with {process.returncode}")
        return cell

    def forget(self) -> None:
        """Free the disk, and leave no live version for the next job to align with."""
        with suppress(NotFound):
            self.service.api.delete_model("other")


def training(bench: Bench) -> Rows:
    service, tokens = bench.service, int(5e6 * bench.scale)
    thinned = {"min_count": 5}
    yield "upload the text", bench.api(partial(service.upload, "text.txt", bench.folder / "text.txt"))
    yield "preview", bench.api(lambda: service.api.preview("dataset:text.txt"))
    yield "skip-gram, every key kept", bench.train("text.txt", "m")
    variants: dict[str, dict[str, Any]] = {
        "skip-gram, `min_count` 5": {},
        "… dim 7": {"dim": 7},
        "… dim 257": {"dim": 257},
        "CBOW": {"algorithm": "cbow"},
        "hierarchical softmax": {"loss": "hierarchical"},
        "full softmax, 2,000 keys": {"loss": "softmax", "max_vocab": 2000},
        "subwords": {"subwords": True},
        "GloVe": {"algorithm": "glove"},
    }
    for title, params in variants.items():
        yield title, bench.train("text.txt", params=thinned | params)
        bench.forget()
    yield "phrases", bench.train("text.txt", params=thinned, reader={"phrases": True}, align=False)
    short = service.upload("short.txt", bench.language.text(tokens, 2))
    yield "lines of two tokens", bench.train(short, params=thinned, align=False)
    lines = bench.chinese.read_bytes().splitlines(keepends=True)
    chinese = service.upload("chinese.txt", b"".join(lines[: int(len(lines) * bench.scale / 10)]))
    yield "Chinese", bench.train(chinese, params=thinned, align=False)
    bench.language.write_events(tokens // 5, bench.folder / "events.csv")
    events = {"item": "item", "group": "user", "time": "time", "until": "2025-12-01"}
    dataset = service.upload("events.csv", bench.folder / "events.csv")
    yield (
        "events, skip-gram",
        bench.train(dataset, "shop", thinned | {"algorithm": "skipgram"}, reader={"events": events}),
    )
    yield "evaluate `next_item`", bench.job("evaluate", model="shop", tasks=[{"kind": "next_item", "dataset": dataset}])


def retraining(bench: Bench) -> Rows:
    more = bench.service.upload("more.txt", bench.language.text(int(5e5 * bench.scale), 50))
    gate = {"min_neighbor_overlap": 1}
    yield "continue on a tenth, align, gate", bench.train(more, "m", continue_from="m", promote=gate)
    yield "diff", bench.api(bench.service.api.model("m@latest").diff)
    yield "senses of 1 key in 40", bench.job("senses", model="m", top=bench.language.size // 40, promote=True)


def evaluation(bench: Bench) -> Rows:
    for kind, rows in bench.language.test_sets(int(10_000 * bench.scale)).items():
        task = {"kind": kind, "dataset": bench.service.upload(f"{kind}.txt", rows)}
        yield f"evaluate `{kind}`", bench.job("evaluate", model="m", tasks=[task])
    train = {"model": "other", "datasets": ["text.txt"], "params": _PARAMS | {"min_count": 5}, "align": False}
    objective = {"kind": "similarity", "dataset": "similarity.txt"}
    yield "sweep of 3 trials", bench.job("sweep", train=train, grid={"fraction": [0.1, 0.2, 0.4]}, objective=objective)


def formats(bench: Bench) -> Rows:
    def imported(format: str) -> str:
        bench.forget()
        dataset = bench.service.upload("vectors", bench.folder / "exported")
        return bench.job("import", model="other", dataset=dataset, format=format)

    for format in _IMPORTED:
        yield f"export `{format}`", bench.export(format)
        yield f"import `{format}`", imported(format)
    bench.language.write_fasttext(bench.language.size // 10, bench.folder / "exported")
    yield "import `fasttext`, a tenth of the keys", imported("fasttext")
    for format in "projector", "solr", "neighbors":
        yield f"export `{format}`, a twentieth of the keys", bench.export(format, limit=bench.language.size // 20)


def queries(bench: Bench) -> Rows:
    model, keys, (a, b, c) = bench.model, bench.language.keys, bench.language.keys[41:44]
    stock = "".join(f"{key},{row % 50},{row % 7 > 0}\n" for row, key in enumerate(keys))
    dataset = bench.service.api.upload(f"key,category,in_stock\n{stock}".encode(), "stock.csv")
    yield "attributes from a table", bench.api(lambda: model.import_attributes(dataset))
    yield "the first `where`", bench.api(lambda: model.neighbors(a, where={"category": 3}))
    calls: dict[str, Callable[[], object]] = {
        "neighbours": lambda: model.neighbors(a),
        "… exact": lambda: model.neighbors(a, exact=True),
        "… `where` keeps 2%": lambda: model.neighbors(a, where={"category": 7}),
        "… `where` keeps 86%": lambda: model.neighbors(a, where={"in_stock": True}),
        "analogy": lambda: model.analogy(a, b, c),
        "contexts": lambda: model.contexts(a),
        "senses": lambda: model.senses(a),
        "vocabulary by prefix": lambda: model.vocabulary(a[:2], limit=100),
    }
    for title, call in calls.items():
        call()
        yield title, bench.api(call)
    texts = [" ".join(words) for words in bench.language.words(1000, 20)]
    yield "1,000 neighbours in a batch", bench.api(lambda: model.neighbors_batch(keys[:1000]))
    yield "embed 1,000 texts", bench.api(lambda: model.embed(texts, weighting="idf"))


def recommending(bench: Bench) -> Rows:
    api, language = bench.service.api, bench.language
    titles = [" ".join(words) for words in language.words(language.size + 1000, 4)]
    rows = "".join(f"{item},{title},{item % 50}\n" for item, title in enumerate(titles[: language.size]))
    catalog = {"dataset": bench.service.upload("titles.csv", f"item,title,price\n{rows}")}
    reader = {"events": {"item": "item", "group": "user", "time": "time", "until": "2025-12-01"}}
    yield (
        "two-tower, with titles",
        bench.job("train", model="items", datasets=["events.csv"], reader=reader, catalog=catalog),
    )
    task = {"kind": "recommendation", "dataset": "events.csv"}
    yield "evaluate `recommendation`", bench.job("evaluate", model="items", tasks=[task])
    yield "documents from those titles", bench.job("train", model="documents", catalog=catalog)
    items, documents, histories = api.model("items"), api.model("documents"), language.draw(1000, 10).tolist()
    yield "the first `include`", bench.api(lambda: items.recommend(histories[0], include="title"))
    calls: dict[str, Callable[[], object]] = {
        "recommend": lambda: items.recommend(histories[1]),
        "recommend, `where` keeps 2%": lambda: items.recommend(histories[1], where={"price": 7}),
        "recommend, no key is known": lambda: items.recommend("unknown"),
        "1,000 histories in a batch": lambda: items.recommend_batch(histories),
        "search": lambda: documents.search(titles[-1]),
        "1,000 searches in a batch": lambda: documents.search_batch(titles[-1000:]),
        "keys by a title that none has": lambda: items.vocabulary(contains="no such title", limit=8),
    }
    for title, call in calls.items():
        call()
        yield title, bench.api(call)
    new = {f"new{number}": {"title": title} for number, title in enumerate(titles[-1000:])}
    yield "add 1,000 items, and ask", bench.api(lambda: (items.set_attributes(new), items.recommend("new0")))
    export = partial(items.export_recommendations, bench.folder / "exported")
    yield "recommendations for every item", bench.api(export)
    yield "… for every user", bench.api(partial(export, "dataset:events.csv", format="parquet"))


def command_line(bench: Bench) -> Rows:
    text, vectors, (a, b, c) = bench.folder / "text.txt", bench.folder / "exported", bench.language.keys[41:44]
    bench.forget()
    for words in (
        ("train", text, "--model", "other", "--dim", 100, "--epochs", 2),
        ("export", "other", "--format", "word2vec-binary", "--output", vectors),
        ("import", vectors, "--model", "other", "--format", "word2vec-binary"),
        ("evaluate", "m", "analogy=dataset:analogy.txt"),
        ("neighbors", "m", a),
        ("analogy", "m", a, b, c),
        ("similarity", "m", a, b),
        ("recommend", "items", 1, 2),
        ("search", "documents", a),
        ("promote", "other@latest"),
        ("models",),
    ):
        yield f"`embedloom {words[0]}`", bench.command(*words)


def run(scale: float, chinese: Path) -> Rows:
    with TemporaryDirectory() as folder, running_service() as service:
        bench = Bench(service, Path(folder), scale, Language(int(200_000 * scale)), chinese)
        Path(folder, "text.txt").write_bytes(bench.language.text(int(5e6 * scale), 50))
        for part in training, retraining, evaluation, formats, queries, recommending, command_line:
            yield from part(bench)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chinese", type=Path, help="uncompressed, unsegmented")
    parser.add_argument("--scales", type=float, nargs="+", default=[0.01, 1, 10])
    given = parser.parse_args()
    list(run(0.01, given.chinese))  # compiles the kernels
    table = defaultdict(list)
    for scale in given.scales:
        for title, cell in run(scale, given.chinese):
            table[title].append(cell)
            print(f"scale {scale:g}, {title}: {cell}", file=sys.stderr, flush=True)
    print(f"| | {' | '.join(f'scale {scale:g}' for scale in given.scales)} |\n{'|---' * (1 + len(given.scales))}|")
    for title, cells in table.items():
        print(f"| {title} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
