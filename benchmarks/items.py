"""Suggest a basket's last item from the one before it: /contexts against gensim and two baselines.

python -m benchmarks.items BASKETS

BASKETS has a basket on each line, oldest first. A sweep trains on the first 80% and chooses settings on the next 10%.
Those settings are then trained on the first 90%, and only that model meets the last 10%. An unknown item is a miss.
"""

import argparse
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import mean
from typing import Any

from gensim.models import Word2Vec

from benchmarks.service import Service, checked, running_service

READER = {"tokenizer": "whitespace"}
COMMON = {"dim": 128, "window": 4, "sample": 0, "min_count": 1, "epochs": 100, "learning_rate": 0.025}
GRID = [
    {"negative": [15], "ns_exponent": [0.5], "damping": [0, 0.5], "epochs": [50]},
    {"negative": [15], "ns_exponent": [0.5], "damping": [0.5], "recency": [2]},
    {"loss": ["hierarchical"], "damping": [0.5], "recency": [2]},
    {
        "loss": ["hierarchical"],
        "damping": [0.5],
        "recency": [0, 2],
        "dim": [256],
        "window": [3],
        "learning_rate": [0.0125],
    },
]
SEEDS = (1, 2, 3)

Baskets = list[list[str]]


def hit_rate(suggest: Callable[[str], list[str]], baskets: Baskets) -> float:
    remembered = cache(suggest)
    return mean(basket[-1] in remembered(basket[-2]) for basket in baskets if len(basket) > 1)


def ours(service: Service, ref: str, call: str, item: str) -> list[str]:
    reply = service.client.get(f"/v1/models/{ref}/{call}", params={"key": item, "k": 10})
    return [] if reply.status_code == 404 else [found["key"] for found in checked(reply)["results"]]


def upload(service: Service, name: str, baskets: Baskets) -> str:
    return service.upload(name, "\n".join(map(" ".join, baskets)))


def choose_settings(service: Service, training: Baskets, validation: Baskets) -> dict[str, Any]:
    train = {"model": "tuned", "datasets": [upload(service, "early.txt", training)], "reader": READER, "params": COMMON}
    objective = {"kind": "next_item", "dataset": upload(service, "validation.txt", validation)}
    trials = service.result("sweep", train=train, grid=GRID, objective=objective)["trials"]
    print("| settings | validation hit rate | seconds |\n|---|---|---|")
    for trial in trials:
        print(f"| {trial['settings']} | {trial['objective']:.3f} | {trial['seconds']:.1f} |")
    return dict(checked(service.client.get("/v1/models/tuned"))["params"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baskets", type=Path)
    baskets = [line.split() for line in parser.parse_args().baskets.read_text(encoding="utf-8").splitlines()]
    early, late = int(0.8 * len(baskets)), int(0.9 * len(baskets))
    training, test = baskets[:late], baskets[late:]
    rates = {}
    with running_service() as service:
        params = choose_settings(service, baskets[:early], baskets[early:late])
        body = {"model": "shop", "datasets": [upload(service, "training.txt", training)], "reader": READER}
        refs = [f"shop@{service.result('train', **body, params=params | {'seed': seed})['version']}" for seed in SEEDS]
        for call in ("contexts", "neighbors"):
            rates[f"/{call}"] = [hit_rate(partial(ours, service, ref, call), test) for ref in refs]
        task = {"kind": "next_item", "dataset": upload(service, "test.txt", test)}
        (score,) = service.result("evaluate", model=refs[0], tasks=[task])["scores"]
    rates["next_item's score_on_all, first seed"] = [score["score_on_all"]]
    rates |= {name: [figures["hit_rate"] * score["coverage"]] for name, figures in score["baselines"].items()}
    peer = Word2Vec(training, sg=1).wv
    rates["gensim's skip-gram defaults"] = [
        hit_rate(lambda item: [key for key, _ in peer.most_similar(item)] if item in peer else [], test)
    ]
    print(f"\n| {score['questions']:,} questions | hit rate at 10 | by seed |\n|---|---|---|")
    for name, found in rates.items():
        print(f"| {name} | {mean(found):.3f} | {' '.join(f'{rate:.4f}' for rate in found) if found[1:] else ''} |")


if __name__ == "__main__":
    main()
