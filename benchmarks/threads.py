"""Quality by number of threads: python -m benchmarks.threads CORPUS TEST_SETS [CASE ...] [--threads N ...]

A machine with few cores cannot run many threads at once, so each number is also tried in turn on one thread: every
thread then misses as many of the others' merges as it would on cores of its own.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from core.limits import Limits
from core.params import Params
from core.progress import Tick
from core.source import Source
from core.text.encoding import encode
from core.text.reader import Reader
from core.training import word2vec
from core.training.train import train


@contextmanager
def in_turn() -> Iterator[None]:
    """Have word2vec's threads take turns, each for one merge period."""

    def take_turns(work: Callable[[int, Any], Any], pieces: Sequence[Any], threads: int, tick: Tick) -> list[Any]:
        return [work(place % threads, piece) for place, piece in enumerate(pieces)]

    with patch.object(word2vec, "thread_map", take_turns), patch.object(word2vec, "_CHUNKS_A_CALL", 1):
        yield


def main() -> None:
    from benchmarks.training import CASES, TEST_SETS, score_embedding  # they need the peers, which tests lack

    cases: dict[str, dict[str, Any]] = {name: case.params for name, case in CASES.items()} | {"default": {}}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("test_sets", type=Path, help=f"a folder with {', '.join(TEST_SETS.values())}")
    parser.add_argument("cases", nargs="*", default=["skipgram"], help=", ".join(cases))
    parser.add_argument("--threads", type=int, nargs="*", default=[1, 2, 4, 8, 16, 64, 128], help="real threads")
    parser.add_argument("--in-turn", type=int, nargs="*", default=[2, 4, 8, 16, 64, 128], help="threads in turn")
    given = parser.parse_args()
    print(f"| case | threads | {' | '.join(TEST_SETS)} | mean | last loss |\n" + "|---" * (4 + len(TEST_SETS)) + "|")
    with TemporaryDirectory() as folder:
        corpus = encode([Source(given.corpus.name, given.corpus, "")], Reader(), Path(folder, "corpus"), Limits())
        for name in given.cases:
            for threads, turns in [(n, False) for n in given.threads] + [(n, True) for n in given.in_turn]:
                with in_turn() if turns else nullcontext():
                    trained = train(corpus, Params(**cases[name] | {"threads": threads}), Limits(), Path(folder))
                scores = score_embedding(trained.embedding, given.test_sets)
                cells = " | ".join(f"{figure:.3f}" for figure in [*scores, mean(scores), trained.losses[-1]])
                print(f"| {name} | {threads}{' in turn' * turns} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
