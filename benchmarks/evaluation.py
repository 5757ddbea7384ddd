"""Analogy and word similarity against gensim's evaluators, on the same vectors.

python -m benchmarks.evaluation VECTORS.bin ANALOGIES PAIRS...

VECTORS.bin is in word2vec's binary format, as /export gives it.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from timeit import repeat

from gensim.models import KeyedVectors

from core.embedding import Embedding
from core.evaluation.analogy import Analogy
from core.evaluation.base import Inputs
from core.evaluation.run import evaluate
from core.evaluation.similarity import Similarity
from core.source import Source
from core.vocabulary import Keys


def timed(score: Callable[[], float | None], repeats: int) -> tuple[float | None, float]:
    """The score, and the seconds of the fastest run."""
    scores: list[float | None] = []
    seconds = min(repeat(lambda: scores.append(score()), repeat=repeats, number=1))
    return scores[0], seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", type=Path)
    parser.add_argument("analogies", type=Path)
    parser.add_argument("pairs", type=Path, nargs="*")
    arguments = parser.parse_args()
    peer = KeyedVectors.load_word2vec_format(arguments.vectors, binary=True)
    embedding = Embedding(Keys.of(peer.index_to_key), peer.vectors)
    inputs = Inputs(lambda name: Source(name, Path(name), ""))

    def ours(path: Path) -> float | None:
        name = str(path)
        task = (
            Analogy(kind="analogy", dataset=name)
            if path == arguments.analogies
            else Similarity(kind="similarity", dataset=name)
        )
        return evaluate(task, embedding, inputs).score

    def theirs(path: Path) -> float:
        if path == arguments.analogies:
            return float(peer.evaluate_word_analogies(path, restrict_vocab=30_000)[0])
        return float(peer.evaluate_word_pairs(path, restrict_vocab=len(peer))[1][0])

    print("| test set | our score | gensim's | our seconds | gensim's | ratio |\n|---|---|---|---|---|---|")
    for path in [arguments.analogies, *arguments.pairs]:
        (score, seconds), (peer_score, peer_seconds) = timed(partial(ours, path), 2), timed(partial(theirs, path), 2)
        times = f"{seconds:.3f} | {peer_seconds:.3f} | {peer_seconds / seconds:.1f}×"
        print(f"| {path.name} | {score:.6f} | {peer_score:.6f} | {times} |")


if __name__ == "__main__":
    main()
