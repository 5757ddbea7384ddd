"""Whether the diff finds five changes of meaning that are planted in one half of a corpus.

python -m benchmarks.drift CORPUS [--alternate] [--share 0.8] [--epochs 0]
"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from random import Random

from benchmarks.gate import Lines
from benchmarks.service import running_service

_PLANTED = {"apple": "river", "horse": "music", "coffee": "army", "mirror": "wine", "carpet": "election"}
"""Common and rare words, each with the word whose meaning it gains."""


def halves(corpus: Path, tokens: int, alternate: bool) -> tuple[Lines, Lines]:
    """Alternate lines share their topics. The first and the second half do not, so some words truly differ."""
    lines: Lines = []
    with corpus.open(encoding="utf-8") as file:
        for line in file:
            lines.append([sys.intern(word) for word in line.split()])
            if (tokens := tokens - len(lines[-1])) <= 0:
                break
    return (lines[::2], lines[1::2]) if alternate else (lines[: len(lines) // 2], lines[len(lines) // 2 :])


def plant(lines: Lines, share: float) -> Lines:
    """Each planted word stands in for its donor in `share` of its uses, or as many as the donor has."""
    counts, random = Counter(word for line in lines for word in line), Random(0)
    chances = {
        donor: (word, share / (1 - share) * counts[word] / max(1, counts[donor])) for word, donor in _PLANTED.items()
    }

    def replaced(token: str) -> str:
        return chances[token][0] if token in chances and random.random() < chances[token][1] else token

    return [list(map(replaced, line)) for line in lines]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="uncompressed text, split by spaces")
    parser.add_argument("--tokens", type=int, default=17_000_000, help="in both halves together")
    parser.add_argument("--alternate", action="store_true", help="deal the lines out in turns")
    parser.add_argument("--epochs", type=int, default=5, help="0 for the default")
    parser.add_argument("--share", type=float, default=0.8, help="of a planted word's uses that have its new meaning")
    arguments = parser.parse_args()
    first, second = halves(arguments.corpus, arguments.tokens, arguments.alternate)
    second, planted = plant(second, arguments.share), _PLANTED.keys()
    epochs = {"epochs": arguments.epochs} if arguments.epochs else {}
    with running_service() as service:
        old = service.api.train("old", first, params=epochs | {"seed": 1})
        new = service.api.train("new", second, params=epochs | {"seed": 2})
        moved = new.diff(old, limit=10_000).moved
    print("| place | key | planted | shift | expected | z-score |\n|---|---|---|---|---|---|")
    for place, move in enumerate(moved, 1):
        if place <= 10 or move.key in planted:
            figures = f"{move.shift:.2f} | {move.expected_shift:.2f} | {move.z_score:.1f}"
            print(f"| {place} | {move.key} | {'yes' if move.key in planted else ''} | {figures} |")
    print(f"\n{sum(move.key in planted for move in moved[:5])} of the first five were planted.")
    print(f"{sum(move.significant and move.key not in planted for move in moved)} other keys are called significant.")


if __name__ == "__main__":
    main()
