"""Senses: the job's time, SCWS, some well-known words, and how well merged pairs of words are told apart again.

python -m benchmarks.senses CORPUS SCWS
"""

import argparse
import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.service import Service, checked, running_service

Rows = Iterator[tuple[str, str]]

_WORDS = ("bank", "apple", "rock", "cell")
_PAIRS = 20
_RANKS = (300, 3000)  # of the words that are paired
_UNRELATED = 0.1  # the greatest cosine within a pair
_ASKED = 300  # occurrences of each pseudo-word


def timed(service: Service, kind: str, **body: Any) -> tuple[dict[str, Any], float]:
    started = time.perf_counter()
    return service.result(kind, **body), time.perf_counter() - started


def real_words(service: Service, base_seconds: float, scws: Path) -> Rows:
    task = {"kind": "similarity_in_context", "dataset": service.upload(scws.name, scws)}
    service.result("senses", model="m", top=1)  # compiles the kernels
    for body in ({"top": 5000}, {}):
        result, seconds = timed(service, "senses", model="m", **body)
        ref, title = f"m@{result['version']}", f"{result['keys']:,} words"
        yield (
            f"{title}: the job / the base model's",
            f"{seconds:.1f} s / {base_seconds:.1f} s = {seconds / base_seconds:.2f}",
        )
        yield f"{title}: split", f"{result['keys_split']:,}"
        (score,) = service.result("evaluate", model=ref, tasks=[task])["scores"]
        yield (
            f"{title}: SCWS with and without context",
            f"{score['score']:.3f}, {score['baselines']['without_context']:.3f}",
        )
    for word in _WORDS:
        for sense in checked(service.client.get(f"/v1/models/{ref}/senses", params={"key": word, "k": 6}))["senses"]:
            yield f"{word}, {sense['share']:.0%}", ", ".join(neighbor["key"] for neighbor in sense["neighbors"])


def unrelated_pairs(service: Service, lines: list[list[str]], seed: int) -> dict[str, str]:
    """The pseudo-word that each of some randomly drawn words becomes."""
    ranked = Counter(token for line in lines for token in line).most_common(_RANKS[1])[_RANKS[0] :]
    words = iter(np.random.default_rng(seed).permutation([word for word, _ in ranked if word.isalpha()]).tolist())
    merged: dict[str, str] = {}
    while len(merged) < 2 * _PAIRS:
        a, b = next(words), next(words)
        if checked(service.client.get("/v1/models/m/similarity", params={"a": a, "b": b}))["score"] < _UNRELATED:
            merged[a] = merged[b] = f"{a}x{b}"
    return merged


def pseudo_words(service: Service, corpus: Path, params: dict[str, Any], seed: int) -> Rows:
    lines = [line.split() for line in corpus.read_text(encoding="utf-8").splitlines()]
    merged = unrelated_pairs(service, lines, seed)
    uses = defaultdict(list)
    for line in lines:
        for place, token in enumerate(line if merged.keys() & line else ()):
            if token in merged:
                line[place] = merged[token]
                uses[merged[token]].append((token, line, place))
    service.train("pseudo", "\n".join(map(" ".join, lines)), params=params)
    for title, body in (("the default max_senses", {}), ("max_senses 2", {"max_senses": 2})):
        result = service.result("senses", model="pseudo", keys=list(uses), **body)
        right, commoner = [], []
        for key, found in uses.items():
            tally: dict[int, Counter[str]] = defaultdict(Counter)
            for word, line, place in found[:: max(1, len(found) // _ASKED)]:
                before = [token for token in line[:place] if token != key]  # the call looks at the first occurrence
                query = {"key": key, "context": " ".join(before + line[place:])}
                reply = service.client.post(f"/v1/models/pseudo@{result['version']}/disambiguate", json=query)
                tally[checked(reply)["sense"]][word] += 1
            words = sum(tally.values(), Counter[str]())
            right.append(sum(max(sense.values()) for sense in tally.values()) / words.total())
            commoner.append(max(words.values()) / words.total())
        figures = (
            f"{np.mean(right):.1%} (worst pair {min(right):.1%}; always the commoner word {np.mean(commoner):.1%})"
        )
        yield f"pseudo-words, {title}, {result['senses'] / len(uses):.1f} senses each", figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="uncompressed, lower-cased English with spaces between its tokens")
    parser.add_argument("scws", type=Path)
    parser.add_argument("--params", type=json.loads, default={}, help="of the train jobs, as JSON")
    parser.add_argument("--seed", type=int, default=1, help="draws the pairs of words")
    parser.add_argument("--only", choices=["real_words", "pseudo_words"])
    arguments = parser.parse_args()
    with running_service() as service:
        service.train("warm", "oak elm ash yew\n" * 100, params=arguments.params | {"sample": 0})
        datasets = [service.upload(arguments.corpus.name, arguments.corpus)]
        _, seconds = timed(service, "train", model="m", datasets=datasets, params=arguments.params)
        parts = {
            "real_words": real_words(service, seconds, arguments.scws),
            "pseudo_words": pseudo_words(service, arguments.corpus, arguments.params, arguments.seed),
        }
        print("| measure | result |\n|---|---|")
        for name in [arguments.only] if arguments.only else parts:
            for measure, result in parts[name]:
                print(f"| {measure} | {result} |", flush=True)
        print("\nEach sense counts as the word that most of its occurrences were.")


if __name__ == "__main__":
    main()
