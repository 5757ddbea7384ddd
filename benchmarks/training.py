"""The whole train job beside each peer's whole run: python -m benchmarks.training CORPUS TEST_SETS [CASE ...]

Ours is timed over HTTP from submission to the first answered query, on a new installation each time, so that no
encoded corpus is cached; the kernels are already compiled. It runs before and after the peers, and the median counts.
Our scores are the mean over those runs, each with its own seed. A peer's vectors are centred if ours are.
"""

import argparse
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from gensim.models import KeyedVectors
from pydantic import TypeAdapter

from benchmarks import peers
from benchmarks.peers import Settings
from benchmarks.service import running_service
from core.embedding import Embedding
from core.evaluation.base import Inputs
from core.evaluation.run import evaluate
from core.evaluation.tasks import EvaluationTask
from core.limits import usable_cores
from core.simd import LANES
from core.source import Source
from core.vocabulary import Keys

TUNING_SETS = {
    "analogy": "google-analogies.txt",
    "WS-353": "wordsim353.tsv",
    "SimLex": "simlex999.tsv",
    "MEN": "men.tsv",
}
TEST_SETS = TUNING_SETS | {"RW": "rw.tsv", "SimVerb": "simverb3500.tsv"}  # no setting was chosen on these two
_SHARED = {"dim": 100, "min_count": 5, "threads": usable_cores()}
_WORD2VEC = _SHARED | {"algorithm": "skipgram", "window": 5, "sample": 1e-4, "epochs": 5, "learning_rate": 0.025}
_SKIPGRAM = _WORD2VEC | {"negative": 5, "ns_exponent": 0.75}
_CBOW = {"algorithm": "cbow", "learning_rate": 0.05}
_GLOVE = _SHARED | {"algorithm": "glove", "window": 10, "x_max": 10, "epochs": 15}
_AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt,+sse4.2"}


@dataclass(frozen=True)
class Variant:
    """Another way to run ours, shown under the same peers."""

    params: Settings | None = None
    """In place of the case's."""
    environment: dict[str, str] = field(default_factory=dict)
    copies: int = 1
    """Of the corpus."""


@dataclass(frozen=True)
class Case:
    params: Settings
    peers: list[str]
    variants: dict[str, Variant] = field(default_factory=dict)


CASES = {
    "skipgram": Case(
        _SKIPGRAM,
        ["gensim", "pWord2Vec", "pSGNScc"],
        {
            "AVX2": Variant(environment=_AVX2),
            "one thread": Variant(_SKIPGRAM | {"threads": 1}),
            "10× the corpus": Variant(_SKIPGRAM | {"min_count": 50}, copies=10),
            "no params": Variant({}),
        },
    ),
    "dim300": Case(_SKIPGRAM | {"dim": 300}, ["pWord2Vec", "pSGNScc"]),
    "dim300-window10-negative15": Case(
        _SKIPGRAM | {"dim": 300, "window": 10, "negative": 15}, ["pWord2Vec", "pSGNScc"]
    ),
    "cbow": Case(_SKIPGRAM | _CBOW, ["gensim"], {"AVX2": Variant(environment=_AVX2)}),
    "skipgram-hierarchical": Case(
        _WORD2VEC | {"loss": "hierarchical"}, ["gensim"], {"AVX2": Variant(environment=_AVX2)}
    ),
    "cbow-hierarchical": Case(_WORD2VEC | _CBOW | {"loss": "hierarchical"}, ["gensim"]),
    "glove": Case(_GLOVE, ["Stanford GloVe"], {"AVX2": Variant(environment=_AVX2)}),
    # fastText draws noise by the square root of the count.
    "subwords": Case(_SKIPGRAM | {"subwords": True, "learning_rate": 0.05, "ns_exponent": 0.5}, ["fastText"]),
}


@dataclass(frozen=True)
class Run:
    seconds: float
    scores: list[float]
    notes: str = ""


def run_ours(corpus: Path, test_sets: Path, variant: Variant) -> Run:
    with TemporaryDirectory() as folder, patch.dict(os.environ, variant.environment), running_service() as service:
        with corpus.open("rb") as lines:
            sample = b"".join(islice(lines, 2000))
        service.train("warm", sample, params=(variant.params or {}) | {"epochs": 1, "min_count": 1})
        with Path(folder, "corpus.txt").open("wb") as copy:
            for _ in range(variant.copies):
                with corpus.open("rb") as original:
                    shutil.copyfileobj(original, copy)
        name = service.upload("corpus.txt", Path(copy.name))
        key = next(iter(service.api.model("warm").vocabulary(limit=1))).key

        started = time.perf_counter()
        service.result("train", model="timed", datasets=[name], params=variant.params)
        model = service.api.model("timed")
        model.neighbors(key)
        seconds = time.perf_counter() - started

        peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{service.job_process().pid}/status").read_text())[0]
        stages = (f"{stage} {spent:.2f}" for stage, spent in model.info().timings.items())
        model.export("word2vec-binary", Path(folder, "vectors"))
        scores = score(Path(folder, "vectors"), test_sets, center=False)
        return Run(seconds, scores, ", ".join([f"{int(peak) // 1024} MB", *stages]))


def run_peer(peer: Callable[[Path, Settings, Path], float], corpus: Path, test_sets: Path, params: Settings) -> Run:
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as process:
        seconds = process.submit(peer, corpus.resolve(), params, Path(folder, "vectors")).result()
        return Run(seconds, score(Path(folder, "vectors"), test_sets, center=params["algorithm"] != "glove"))


def score(vectors: Path, test_sets: Path, center: bool) -> list[float]:
    loaded = KeyedVectors.load_word2vec_format(str(vectors), binary=True, unicode_errors="backslashreplace")
    rows = loaded.vectors - loaded.vectors.mean(axis=0) if center else loaded.vectors
    return score_embedding(Embedding(Keys.of(loaded.index_to_key), rows), test_sets)


def score_embedding(embedding: Embedding, test_sets: Path, names: dict[str, str] = TEST_SETS) -> list[float]:
    inputs = Inputs(lambda name: Source(name, test_sets / name, ""))
    tasks = [
        {"kind": "analogy" if title == "analogy" else "similarity", "dataset": name} for title, name in names.items()
    ]
    return [
        evaluate(task, embedding, inputs).score or 0
        for task in TypeAdapter(list[EvaluationTask]).validate_python(tasks)
    ]


def compare(
    case: Case, available: dict[str, Callable[..., float]], corpus: Path, test_sets: Path, repeats: int
) -> Iterator[str]:
    ours = partial(run_ours, corpus, test_sets)
    seeded = [Variant(case.params | {"seed": seed}) for seed in range(1, repeats + 1)]
    runs = [ours(variant) for variant in seeded[: repeats // 2]]
    theirs = {
        name: run_peer(available[name], corpus, test_sets, case.params) for name in case.peers if name in available
    }
    runs += [ours(variant) for variant in seeded[repeats // 2 :]]
    runs.sort(key=lambda run: run.seconds)
    median = replace(runs[len(runs) // 2], scores=np.mean([run.scores for run in runs], axis=0).tolist())

    def row(name: str, run: Run, against: dict[str, Run]) -> str:
        ratios = ", ".join(f"{peer.seconds / run.seconds:.1f}× {title}" for title, peer in against.items())
        return f"{name} | {run.seconds:.1f} | {ratios} | {' | '.join(f'{s:.3f}' for s in run.scores)} | {run.notes} |"

    yield from (row(name, run, {}) for name, run in theirs.items())
    yield row(
        "**Embedloom**",
        replace(median, notes=f"{median.notes}; {runs[0].seconds:.1f}–{runs[-1].seconds:.1f} s"),
        theirs,
    )
    for name, variant in case.variants.items():
        if variant.environment is _AVX2 and LANES <= 8:  # it is the row above
            continue
        run = ours(replace(variant, params=case.params) if variant.params is None else variant)
        yield row(f"Embedloom, {name}", run, theirs if variant.copies == 1 else {})


def first_job_seconds() -> float:
    """A tiny default job with no compiled kernel anywhere: nearly all of it is compilation."""
    with TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache), running_service() as service:
        started = time.perf_counter()
        service.train("first", "oak elm ash yew\n" * 100)
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="uncompressed, lower-cased text")
    parser.add_argument("test_sets", type=Path, help=f"a folder with {', '.join(TEST_SETS.values())}")
    parser.add_argument("cases", nargs="*", default=["compile", *CASES], help=f"compile, {', '.join(CASES)}")
    parser.add_argument("--pword2vec", type=Path, help="the folder that holds the program pWord2Vec")
    parser.add_argument("--psgnscc", type=Path, help="the folder that holds the program pSGNScc")
    parser.add_argument("--glove", type=Path, help="the folder that holds Stanford's four programs")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    available: dict[str, Callable[..., float]] = {"gensim": peers.gensim, "fastText": peers.fasttext}
    for name, folder in ("pWord2Vec", given.pword2vec), ("pSGNScc", given.psgnscc):
        if folder:
            available[name] = partial(peers.pword2vec, folder / name)
    if given.glove:
        available["Stanford GloVe"] = partial(peers.stanford_glove, given.glove)

    print(f"| case | trainer | seconds | speed | {' | '.join(TEST_SETS)} | peak memory, seconds by stage; range |")
    print("|---" * (5 + len(TEST_SETS)) + "|")
    for name in given.cases:
        if name == "compile":
            print(f"| first job | Embedloom, compiling | {first_job_seconds():.1f} |", flush=True)
            continue
        for row in compare(CASES[name], available, given.corpus, given.test_sets, given.repeats):
            print(f"| {name} | {row}", flush=True)


if __name__ == "__main__":
    main()
