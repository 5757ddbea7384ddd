"""Quality by number of threads: python -m benchmarks.threads CORPUS [CASE ...] [--test-sets FOLDER]

Without test sets, CORPUS has a basket on each line, oldest first. It is trained on with the defaults for events, and
scored by how often the last item of a later basket is among the 10 neighbours of the one before it.

A machine with few cores cannot run many threads at once, so each number is also tried in turn on one thread: every
thread then misses as many of the others' merges as it would on cores of its own.
"""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from core.corpus import Corpus
from core.embedding import Embedding
from core.limits import Limits
from core.params import Params
from core.progress import Tick
from core.search.scan import unit
from core.source import Source
from core.text.encoding import encode
from core.text.reader import Events, Reader
from core.training import word2vec
from core.training.train import train


class Experiment(NamedTuple):
    corpus: Corpus
    cases: Mapping[str, dict[str, Any]]
    score: Callable[[Embedding], dict[str, float]]


@contextmanager
def in_turn() -> Iterator[None]:
    """Have word2vec's threads take turns, each for one merge period."""

    def take_turns(work: Callable[[int, Any], Any], pieces: Sequence[Any], threads: int, tick: Tick) -> list[Any]:
        return [work(place % threads, piece) for place, piece in enumerate(pieces)]

    with patch.object(word2vec, "thread_map", take_turns), patch.object(word2vec, "_CHUNKS_A_CALL", 1):
        yield


def text_experiment(path: Path, test_sets: Path, folder: Path) -> Experiment:
    from benchmarks.training import CASES, TUNING_SETS, score_embedding  # they need the peers, which tests lack

    def score(embedding: Embedding) -> dict[str, float]:
        scores = score_embedding(embedding, test_sets, TUNING_SETS)
        return dict(zip(TUNING_SETS, scores, strict=True)) | {"mean": mean(scores)}

    corpus = encode([Source(path.name, path, "")], Reader(), folder / "corpus", Limits())
    return Experiment(corpus, {name: case.params for name, case in CASES.items()} | {"default": {}}, score)


def events_experiment(path: Path, folder: Path) -> Experiment:
    baskets = [line.split() for line in path.read_text(encoding="utf-8").splitlines()]
    split = int(0.8 * len(baskets))
    rows = (f"{order},{item}" for order, basket in enumerate(baskets[:split]) for item in basket)
    (log := folder / "log.csv").write_text("\n".join(["order,item", *rows]), encoding="utf-8")
    reader = Reader(events=Events(item="item", group="order"))
    corpus = encode([Source(log.name, log, "")], reader, folder / "corpus", Limits())

    def score(embedding: Embedding) -> dict[str, float]:
        pairs = np.array([embedding.keys.rows_of(basket[-2:]) for basket in baskets[split:] if len(basket) > 1])
        given, wanted = pairs[(pairs >= 0).all(axis=1)].T
        directions = unit(embedding.vectors)
        nearest = np.argsort(-directions[given] @ directions.T)[:, 1:11]
        return {"hit rate": float((nearest == wanted[:, None]).any(axis=1).mean())}

    cases = {
        "cbow": {"algorithm": "cbow"},
        "skipgram-hierarchical": {"loss": "hierarchical"},
        "softmax": {"loss": "softmax"},
    }
    return Experiment(corpus, {"skipgram": {"algorithm": "skipgram"}, **cases}, score)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("cases", nargs="*", default=["skipgram"], help="as in benchmarks.training, or default")
    parser.add_argument("--test-sets", type=Path, help="as in benchmarks.training")
    parser.add_argument("--threads", type=int, nargs="*", default=[1, 2, 4, 8, 16, 64, 128], help="real threads")
    parser.add_argument("--in-turn", type=int, nargs="*", default=[2, 4, 8, 16, 64, 128], help="threads in turn")
    given = parser.parse_args()
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        corpus, cases, score = (
            text_experiment(given.corpus, given.test_sets, folder)
            if given.test_sets
            else events_experiment(given.corpus, folder)
        )
        for name in given.cases:
            for threads, turns in [(n, False) for n in given.threads] + [(n, True) for n in given.in_turn]:
                with in_turn() if turns else nullcontext():
                    trained = train(corpus, Params(**cases[name] | {"threads": threads}), Limits(), folder)
                figures = score(trained.embedding) | {"last loss": trained.losses[-1]}
                shown = ", ".join(f"{title} {figure:.3f}" for title, figure in figures.items())
                print(f"{name}, {threads} threads{' in turn' * turns}: {shown}", flush=True)


if __name__ == "__main__":
    main()
