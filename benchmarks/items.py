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

from benchmarks.service import running_service
from embedloom import Client, Ranking, UnknownKey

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


def ours(rank: Callable[[str], Ranking], item: str) -> list[str]:
    try:
        return [hit.key for hit in rank(item)]
    except UnknownKey:
        return []


def as_text(baskets: Baskets) -> bytes:
    return "\n".join(map(" ".join, baskets)).encode()


def choose_settings(client: Client, training: Baskets, validation: Baskets) -> dict[str, Any]:
    train = {"model": "tuned", "datasets": as_text(training), "reader": READER, "params": COMMON}
    best = client.sweep(train, grid=GRID, objective={"kind": "next_item", "dataset": as_text(validation)})
    assert best.job and best.job.result
    print("| settings | validation hit rate | seconds |\n|---|---|---|")
    for trial in best.job.result["trials"]:
        print(f"| {trial['settings']} | {trial['objective']:.3f} | {trial['seconds']:.1f} |")
    return best.info().params or {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baskets", type=Path)
    baskets = [line.split() for line in parser.parse_args().baskets.read_text(encoding="utf-8").splitlines()]
    early, late = int(0.8 * len(baskets)), int(0.9 * len(baskets))
    training, test = baskets[:late], baskets[late:]
    rates = {}
    with running_service() as service:
        params = choose_settings(service.api, baskets[:early], baskets[early:late])
        models = [
            service.api.train("shop", as_text(training), reader=READER, params=params, seed=seed) for seed in SEEDS
        ]
        rates["/contexts"] = [hit_rate(partial(ours, model.contexts), test) for model in models]
        rates["/neighbors"] = [hit_rate(partial(ours, model.neighbors), test) for model in models]
        score = models[0].evaluate("next_item", as_text(test)).json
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
