"""Senses: the job's time, SCWS, some well-known words, and how well merged pairs of words are told apart again.

python -m benchmarks.senses CORPUS SCWS
"""

import argparse
import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.service import running_service
from embedloom import Client, Model

Rows = Iterator[tuple[str, str]]

_WORDS = ("bank", "apple", "rock", "cell")
_PAIRS = 20
_RANKS = (300, 3000)  # of the words that are paired
_UNRELATED = 0.1  # the greatest cosine within a pair
_ASKED = 300  # occurrences of each pseudo-word


def timed(make: Callable[[], Model]) -> tuple[Model, float]:
    started = time.perf_counter()
    return make(), time.perf_counter() - started


def result_of(model: Model) -> dict[str, Any]:
    assert model.job and model.job.result
    return model.job.result


def real_words(client: Client, base_seconds: float, scws: Path) -> Rows:
    client.find_senses("m", top=1)  # compiles the kernels
    for top in (5000, None):
        model, seconds = timed(partial(client.find_senses, "m", top=top))
        title = f"{result_of(model)['keys']:,} words"
        yield (
            f"{title}: the job / the base model's",
            f"{seconds:.1f} s / {base_seconds:.1f} s = {seconds / base_seconds:.2f}",
        )
        yield f"{title}: split", f"{result_of(model)['keys_split']:,}"
        score = model.evaluate("similarity_in_context", scws)
        yield (
            f"{title}: SCWS with and without context",
            f"{score.score:.3f}, {score.json['baselines']['without_context']:.3f}",
        )
    for word in _WORDS:
        for sense in model.senses(word, k=6):
            yield f"{word}, {sense.share:.0%}", ", ".join(neighbor.key for neighbor in sense.neighbors)


def unrelated_pairs(client: Client, lines: list[list[str]], seed: int) -> dict[str, str]:
    """The pseudo-word that each of some randomly drawn words becomes."""
    ranked = Counter(token for line in lines for token in line).most_common(_RANKS[1])[_RANKS[0] :]
    words = iter(np.random.default_rng(seed).permutation([word for word, _ in ranked if word.isalpha()]).tolist())
    merged: dict[str, str] = {}
    while len(merged) < 2 * _PAIRS:
        a, b = next(words), next(words)
        if client.model("m").similarity(a, b).score < _UNRELATED:
            merged[a] = merged[b] = f"{a}x{b}"
    return merged


def pseudo_words(client: Client, corpus: Path, params: dict[str, Any], seed: int) -> Rows:
    lines = [line.split() for line in corpus.read_text(encoding="utf-8").splitlines()]
    merged = unrelated_pairs(client, lines, seed)
    uses = defaultdict(list)
    for line in lines:
        for place, token in enumerate(line if merged.keys() & line else ()):
            if token in merged:
                line[place] = merged[token]
                uses[merged[token]].append((token, line, place))
    client.train("pseudo", "\n".join(map(" ".join, lines)).encode(), params=params)
    for title, max_senses in (("the default max_senses", None), ("max_senses 2", 2)):
        model = client.find_senses("pseudo", keys=list(uses), max_senses=max_senses)
        right, commoner = [], []
        for key, found in uses.items():
            tally: dict[int, Counter[str]] = defaultdict(Counter)
            for word, line, place in found[:: max(1, len(found) // _ASKED)]:
                before = [token for token in line[:place] if token != key]  # the call looks at the first occurrence
                tally[model.disambiguate(key, " ".join(before + line[place:])).sense][word] += 1
            words = sum(tally.values(), Counter[str]())
            right.append(sum(max(sense.values()) for sense in tally.values()) / words.total())
            commoner.append(max(words.values()) / words.total())
        figures = (
            f"{np.mean(right):.1%} (worst pair {min(right):.1%}; always the commoner word {np.mean(commoner):.1%})"
        )
        yield f"pseudo-words, {title}, {result_of(model)['senses'] / len(uses):.1f} senses each", figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="uncompressed, lower-cased English with spaces between its tokens")
    parser.add_argument("scws", type=Path)
    parser.add_argument("--params", type=json.loads, default={}, help="of the train jobs, as JSON")
    parser.add_argument("--seed", type=int, default=1, help="draws the pairs of words")
    parser.add_argument("--only", choices=["real_words", "pseudo_words"])
    arguments = parser.parse_args()
    with running_service() as service:
        client = service.api
        client.train("warm", b"oak elm ash yew\n" * 100, params=arguments.params, sample=0)
        corpus = client.upload(arguments.corpus)
        _, seconds = timed(lambda: client.train("m", corpus, params=arguments.params))
        parts = {
            "real_words": real_words(client, seconds, arguments.scws),
            "pseudo_words": pseudo_words(client, arguments.corpus, arguments.params, arguments.seed),
        }
        print("| measure | result |\n|---|---|")
        for name in [arguments.only] if arguments.only else parts:
            for measure, result in parts[name]:
                print(f"| {measure} | {result} |", flush=True)
        print("\nEach sense counts as the word that most of its occurrences were.")


if __name__ == "__main__":
    main()
