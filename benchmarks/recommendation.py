"""Recommendations with no settings, trained and asked through HTTP, beside EASE, item-kNN and implicit's ALS.

python -m benchmarks.recommendation DATA [ROW ...] [--no-peers]

DATA holds items/ and corpora/retail-events.csv.xz. Our time is the whole job's: reading, choosing settings, scoring,
training, the index and storing. A peer's is one run's, after its settings have been chosen on validation data.
The row `million`, which is run only if it is named, is a generated log of 10 million events of a million items.
"""

import argparse
import io
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.recommendation_peers import peers_for, suggester
from benchmarks.recommendation_tasks import TASKS, Request, Task, known_items, new_items
from benchmarks.service import Service, running_service
from core.arrays import Longs
from core.training.two_tower.bags import Bags
from core.training.two_tower.features import Cells
from core.training.two_tower.log import Log

_SHOWN = ("solver", "shape", "dim", "epochs", "trend", "side", "temperature", "negatives", "ridge", "decay")


def as_csv(log: Log) -> bytes:
    columns = {"group": log.line_of, "item": log.lines.rows}
    file = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(columns | ({} if log.times is None else {"time": log.times.astype(int)})), file)
    return file.getvalue()


def as_json_lines(catalog: list[Cells], log: Log) -> str:
    known = set(known_items(log).tolist())
    rows = ({"item": str(item), "new": item not in known, **cells} for item, cells in enumerate(catalog) if cells)
    return "\n".join(map(json.dumps, rows))


def train(
    service: Service, name: str, log: Log, catalog: list[Cells] | None, params: dict[str, Any]
) -> tuple[dict[str, Any], str]:
    """The job's result, and its seconds."""
    events = {"item": "item", "group": "group"} | ({} if log.times is None else {"time": "time"})
    body = {"model": name, "datasets": [service.upload(f"{name}.csv", as_csv(log))], "reader": {"events": events}}
    if catalog:
        dataset = service.upload(f"{name}.jsonl", as_json_lines(catalog, log))
        body["catalog"] = {"dataset": dataset, "key": "item", "features": sorted(set().union(*catalog))}
    process = service.job_process()
    return timed(partial(service.result, "train", params=params, **body), lambda: sum(process.cpu_times()[:2]))


def recommend(service: Service, name: str, request: Request) -> Longs:
    keys = np.split(request.histories.rows.astype(str), request.histories.offsets[1:-1])
    queries = [{"history" if request.ordered else "basket": some.tolist()} for some in keys]
    options: Any = {"where": {"new": request.among == "new"}} if request.among else {}
    rankings = service.api.model(name).recommend_batch(queries, k=request.k, repeat=request.repeat, **options)
    found = np.full((len(queries), request.k), -1)
    for row, ranking in zip(found, rankings, strict=True):
        row[: len(ranking)] = [int(hit.key) for hit in ranking]
    return found


def timed(work: Callable[[], Any], cpu_clock: Callable[[], float] = time.process_time) -> tuple[Any, str]:
    wall, cpu = time.perf_counter(), cpu_clock()
    return work(), f"{time.perf_counter() - wall:.1f} / {cpu_clock() - cpu:.1f}"


def show(row: str, method: str, scores: dict[str, float], seconds: str, settings: dict[str, Any]) -> None:
    figures = ", ".join(f"{metric} {value:.4f}" for metric, value in scores.items())
    chosen = ", ".join(f"{name} {value}" for name, value in settings.items())
    print(f"| {row} | {method} | {figures} | {seconds} | {chosen} |", flush=True)


def show_ours(service: Service, row: str, scores: dict[str, float], seconds: str) -> None:
    params = service.api.model(row).info().params or {}
    show(row, params["algorithm"], scores, seconds, {name: params[name] for name in _SHOWN if name in params})


def run_peers(row: str, task: Task, validation: Task) -> None:
    for peer in peers_for(row, task):
        settings = peer.tuned(validation)
        scorer, seconds = timed(partial(peer.train, task, **settings))
        show(row, peer.name, task.judge(suggester(task, scorer)), seconds, settings)


def generated(events: int, items: int) -> Log:
    """Sessions that step forward through an order of the catalog, from starts whose popularity has a long tail."""
    random = np.random.default_rng(0)
    lengths = 1 + random.geometric(1 / 7, events // 8)
    centers = random.permutation(items)[(items * random.random(len(lengths)) ** 3).astype(np.int64)]
    walked = random.geometric(1 / 6, lengths.sum()).cumsum()
    rows = (np.repeat(centers - walked[lengths.cumsum() - lengths], lengths) + walked) % items
    return Log(Bags.of(lengths, rows), items, np.arange(len(rows), dtype=np.float64) + 1_700_000_000)


def run_million(service: Service, params: dict[str, Any]) -> None:
    result, seconds = train(service, "million", generated(10_000_000, 1_000_000), None, params)
    status = Path(f"/proc/{service.job_process().pid}/status").read_text()
    held_out, peak = result["scores"][-1], int(status.split("VmHWM:")[1].split()[0])
    scores = {"held-out HR@10": held_out["hit_rate"], "item-kNN's": held_out["baselines"]["item_knn"]["hit_rate"]}
    show_ours(service, "million", scores | {"peak GB": peak * 1024 / 1e9}, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("rows", nargs="*", default=list(TASKS), help=f"of {', '.join(TASKS)} and million")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--only-peers", action="store_true")
    parser.add_argument("--validation", action="store_true", help="leave the test questions untouched")
    parser.add_argument("--params", type=json.loads, default={}, help='as JSON, such as {"algorithm": "skipgram"}')
    parser.add_argument("--draw", type=int, default=0, help="the seed that picks the new items")
    arguments = parser.parse_args()
    tasks = TASKS | {"new-items": partial(new_items, draw=arguments.draw)}
    print("| row | method | scores | wall / CPU seconds | settings |\n|---|---|---|---|---|")
    with running_service() as service:
        train(service, "warm-up", generated(2000, 100), None, {"solver": "softmax", "epochs": 1})  # loads the kernels
        for row in arguments.rows:
            if row == "million":
                run_million(service, arguments.params)
                continue
            task = tasks[row](arguments.data, arguments.validation)
            if not arguments.only_peers:
                _, seconds = train(service, row, task.log, task.catalog, arguments.params)
                show_ours(service, row, task.judge(partial(recommend, service, row)), seconds)
            if not arguments.no_peers:
                run_peers(row, task, tasks[row](arguments.data, True))


if __name__ == "__main__":
    main()
