"""One model on several shards beside one machine: python -m benchmarks.cluster CORPUS TEST_SETS [--params JSON]

The shards share two local Dask workers, so costs are in CPU seconds. The last table is a projection from them.
"""

import argparse
import json
import time
from itertools import product
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
from distributed import Client, LocalCluster

from core.embedding import Embedding
from core.evaluation.analogy import Analogy
from core.evaluation.base import Inputs
from core.evaluation.run import evaluate
from core.evaluation.similarity import Similarity
from core.limits import Limits
from core.params import Params, Word2VecParams
from core.source import Source
from core.text.encoding import encode
from core.text.reader import Reader
from core.training.train import train
from worker.cluster import Round, rounds_in_epoch, train_on_cluster
from worker.cluster_shard import Reading

_SETTINGS = {
    "dim": 100,
    "window": 5,
    "negative": 5,
    "sample": 1e-4,
    "epochs": 5,
    "ns_exponent": 0.75,
    "learning_rate": 0.05,
}
_SIZES = [(10**9, 10**6), (10**10, 2 * 10**6), (10**11, 3 * 10**6)]  # tokens, and keys
_BYTES_A_SECOND = 1.25e9  # 10 Gbit/s


def scores(embedding: Embedding, test_sets: Path) -> str:
    inputs = Inputs(lambda name: Source(name, test_sets / name, ""))
    analogy = evaluate(Analogy(kind="analogy", dataset="google-analogies.txt"), embedding, inputs)
    men = evaluate(Similarity(kind="similarity", dataset="men.tsv"), embedding, inputs)
    return f"{analogy.score:.3f} | {men.score:.3f}"


def costs(rounds: list[Round]) -> tuple[float, float, float, float]:
    """For one shard in one round: seconds of compute and of merging, bytes sent and received."""
    stats = [shard for finished in rounds[len(rounds) > 1 :] for shard in finished.stats]  # the first loads the kernels
    compute, merge, sent = np.mean(
        [(shard.compute_seconds, shard.merge_seconds, shard.bytes_sent) for shard in stats], axis=0
    )
    return compute, merge, sent, mean(finished.merged_bytes for finished in rounds)


def share_changed(keys: int, draws: float) -> float:
    """The share of rows that so many draws touch, by Zipf's law raised to the negatives' exponent."""
    chances = np.arange(1, keys + 1) ** -0.75
    return float(-np.expm1(-draws * chances / chances.sum()).mean())


def project(rounds: list[Round], model: Embedding, tokens: int, task_seconds: float, cores: int) -> None:
    params = model.params
    assert isinstance(params, Word2VecParams)
    compute, merge, sent, received = costs(rounds)
    epochs, round_tokens = params.epochs, tokens * params.epochs / len(rounds) / len(rounds[0].stats)
    row_bytes = 2 * (2 * model.dim + 4)
    grid = np.geomspace(0.01, 100, 100)
    touched = [share_changed(len(model), draws * round_tokens) for draws in grid]
    draws_a_token = float(np.interp(sent / (len(model) * row_bytes), touched, grid))

    print(f"\nProjection, not measured: {cores} cores a machine, 10 Gbit/s.\n")
    print("| tokens, keys | machines | rounds | compute s | merge s | network s | scheduling s | in all s | speed-up |")
    print("|---" * 9 + "|")
    for (size, keys), machines in product(_SIZES, (8, 16, 32)):
        alone = compute / round_tokens * size * epochs / cores
        count = sum(rounds_in_epoch(epoch, epochs, machines) for epoch in range(epochs))
        draws = draws_a_token * size * epochs / count
        traffic = keys * row_bytes * (share_changed(keys, draws / machines) + share_changed(keys, draws))
        seconds = [
            alone / machines,
            count * traffic * merge / (sent + received),
            count * traffic / _BYTES_A_SECOND,
            count * machines * (machines + 3) * task_seconds,
        ]
        cells = " | ".join(f"{part:,.0f}" for part in [*seconds, sum(seconds)])
        print(f"| {size // 10**9}B, {keys // 10**6}M | {machines} | {count} | {cells} | {alone / sum(seconds):.1f} |")


def seconds_a_task(cluster: LocalCluster) -> float:
    """The CPU time of this process, which holds the client and the scheduler."""
    with Client(cluster) as client:
        started = time.process_time()
        client.gather(client.map(abs, range(500)))
        return (time.process_time() - started) / 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("test_sets", type=Path, help="a folder with google-analogies.txt and men.tsv")
    parser.add_argument("--params", type=json.loads, default=_SETTINGS)
    parser.add_argument("--shards", type=int, nargs="+", default=[4, 8])
    parser.add_argument("--cores", type=int, default=2, help="of each machine in the projection")
    given = parser.parse_args()
    params = Params(**given.params)
    reading = Reading([Source(given.corpus.name, given.corpus, "")], Reader(tokenizer="whitespace"), None, Limits())
    with (
        TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", protocol="tcp", dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, local_directory=folder,
        ) as cluster,
    ):  # fmt: skip
        corpus = encode(reading.sources, reading.reader, Path(folder, "corpus"), reading.limits)
        model = train(corpus, params, reading.limits, Path(folder)).embedding
        print(
            "| shards | analogy | MEN | rounds | each shard, each round: compute s | merge s | MB sent | MB received |"
        )
        print("|---" * 8 + f"|\n| 1 | {scores(model, given.test_sets)} | | | | | |", flush=True)
        for shards in given.shards:
            rounds: list[Round] = []
            address = cluster.scheduler_address
            model = train_on_cluster(address, shards, reading, params, Path(folder), observe=rounds.append).embedding
            compute, merge, sent, received = costs(rounds)
            cells = f"{len(rounds)} | {compute:.3f} | {merge:.3f} | {sent / 1e6:.1f} | {received / 1e6:.1f}"
            print(f"| {shards} | {scores(model, given.test_sets)} | {cells} |", flush=True)
        if params.algorithm != "glove":  # whose work follows the cells, not the tokens
            project(rounds, model, len(corpus.tokens), seconds_a_task(cluster), given.cores)


if __name__ == "__main__":
    main()
