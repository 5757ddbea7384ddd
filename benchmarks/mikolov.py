"""The experiments of Mikolov et al. 2013 as one sweep: the request that docs/evaluation.md shows.

python -m benchmarks.mikolov CORPUS ANALOGIES
"""

import argparse
from pathlib import Path

from benchmarks.service import running_service

GRID = [
    {"algorithm": ["cbow"], "dim": [50, 100, 300], "fraction": [0.125, 0.25, 0.5, 1]},
    {"algorithm": ["skipgram"], "dim": [100, 300]},
    {"algorithm": ["glove"], "dim": [100, 300], "epochs": [15], "window": [10]},
]
PARAMS = {"epochs": 5, "window": 5, "negative": 5, "sample": 1e-4}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("analogies", type=Path)
    arguments = parser.parse_args()
    with running_service() as service:
        train = {"model": "mikolov", "datasets": arguments.corpus, "params": PARAMS}
        job = service.api.sweep(train, grid=GRID, objective={"kind": "analogy", "dataset": arguments.analogies}).job
    assert job and job.result
    names = ("semantic", "syntactic", "score", "coverage", "score_on_all")
    print("| algorithm | dim | tokens | " + " | ".join(names) + " | seconds |\n" + "|---" * (4 + len(names)) + "|")
    for trial in job.result["trials"]:
        start = f"| {trial['settings']['algorithm']} | {trial['settings']['dim']} |"
        if trial["error"]:
            print(start, trial["error"]["message"], "|")
            continue
        figures = ["–" if (value := trial["scores"][0][name]) is None else f"{value:.3f}" for name in names]
        print(start, f"{trial['tokens']:,} |", " | ".join(figures), f"| {trial['seconds']:.1f} |")


if __name__ == "__main__":
    main()
