"""The kernel against plain NumPy, and the objectives against what theory says they converge to."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from core.limits import Limits
from core.params import Params
from core.progress import ignore
from core.training.blocks import train_blocks
from core.training.defaults import resolve
from core.training.train import train
from core.training.trainer import TrainingTask
from core.training.word2vec import Word2Vec
from tests.corpora import corpus_of, planted_topics

CORPUS = corpus_of(planted_topics(topics=3, words=5, lines=30))
# Small enough that the order of a block's steps does not show, and large enough that rounding to float32 does not.
RATES = {"skipgram": 1e-4, "cbow": 5e-4}


def path_to(tree, key):
    """(inner node, +1 or -1) up from a leaf."""
    while len(found := np.argwhere(tree == key)):
        node, side = found[0]
        yield node, 1 - 2 * side
        key = len(tree) + 1 + node


def numpy_step(params, block, noise, inputs, outputs, parts, tree, top_levels):
    """The loss, and the steps of both matrices, one pair at a time."""
    input_step, output_step, loss = np.zeros_like(inputs), np.zeros_like(outputs), 0
    cbow, weight = params.algorithm == "cbow", (params.window + 1) / params.window
    for place, key in enumerate(block):
        others = np.delete(np.arange(len(block)), place)
        given, predicted, weight = (block[others], [place], 1) if cbow else ([key], others, weight)
        hidden = np.mean([inputs[parts(token)].mean(axis=0) for token in given], axis=0)
        if tree is None:
            pairs = [(block[true], weight) for true in predicted]
            pairs += [(false, -weight * len(predicted) * params.negative / len(noise)) for false in noise]
        else:  # the trainer numbers nodes from the root, and in the first block the first token takes the top levels
            paths = [[*path_to(tree, block[true])][::-1][top_levels if true else 0 :] for true in predicted]
            pairs = [(len(tree) - 1 - node, weight * turn) for path in paths for node, turn in path]
        for target, w in pairs:
            right = expit(np.sign(w) * hidden @ outputs[target])
            loss -= abs(w) * np.log(right)
            output_step[target] += params.learning_rate * w * (1 - right) * hidden
            for token in given:
                np.add.at(input_step, parts(token), params.learning_rate * w * (1 - right) * outputs[target])
    return loss, input_step, output_step


@pytest.mark.parametrize("subwords", [False, True])
@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
@pytest.mark.parametrize("algorithm", ["skipgram", "cbow"])
def test_a_block_takes_the_gradient_step(algorithm, loss, subwords, tmp_path):
    random, rate = np.random.default_rng(0), RATES[algorithm]
    for dim, window, size, negative in (1, 1, 2, 1), (16, 5, 6, 5), (37, 5, 3, 7), (100, 20, 19, 2), (300, 8, 9, 30):
        settings = {"negative": negative} if loss == "negative" else {}
        params = Params(
            algorithm=algorithm, loss=loss, subwords=subwords, dim=dim, window=window, learning_rate=rate, **settings
        )
        params = resolve(params.model_copy(update={"threads": 1}), CORPUS)
        rows = np.arange(len(CORPUS.vocabulary), dtype=np.int32)
        trainer = Word2Vec(
            TrainingTask(CORPUS.tokens, CORPUS.offsets, rows, CORPUS.vocabulary, params, tmp_path, 2**30, ignore)
        )
        config, scratch, ngrams = trainer._config._replace(top_levels=dim % 3), trainer._scratch[0], trainer._ngrams
        for matrix in trainer.state.values():
            matrix[:] = random.normal(size=matrix.shape) / dim**0.25
        inputs, outputs = (matrix.astype(np.float64) for matrix in trainer.state.values())
        scratch.kept[:size] = block = random.integers(15, size=size)
        scratch.kept[1] = block[1] = block[0]  # a repeated word
        scratch.ends[1], scratch.negatives[:] = size, random.integers(15, size=len(scratch.negatives))

        found, _ = train_blocks(trainer._shared.matrix, config, scratch, 1, rate, trainer._tile)

        def parts(key, ngrams=ngrams):
            return ngrams.parts[ngrams.ends[key] : ngrams.ends[key + 1]] if ngrams else [key]

        noise = scratch.negatives[: config.negative_counts[size]]
        expected, *steps = numpy_step(params, block, noise, inputs, outputs, parts, trainer._tree, config.top_levels)
        assert found == pytest.approx(expected, rel=0.02)
        for after, before, step in zip(trainer.state.values(), (inputs, outputs), steps, strict=True):
            np.testing.assert_allclose(after - before, step, atol=0.02 * np.abs(step).max() + 1e-6)


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="x86 builds")
@pytest.mark.parametrize(
    ("cpu", "features", "lanes"),
    [("haswell", "+avx,+avx2,+fma", 8), ("nehalem", "+sse4.2", 4), ("haswell", "+avx,+avx2,+fma", 16)],
)
def test_builds_of_every_width_take_the_same_step(cpu, features, lanes, tmp_path):
    """Four lanes is also NEON's width. Sixteen is AVX-512's, which LLVM here splits over narrower registers."""
    environment = os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    tests = [__file__, str(Path(__file__).with_name("test_glove.py")), "-q", "-k", "gradient"]
    script = f"""
import numba, pytest
numba.njit(lambda: 0)()  # fixes the instructions that are emitted
numba.config.CPU_FEATURES += {",+avx512f" * (lanes == 16)!r}
import core.simd
numba.config.CPU_FEATURES = {features!r}
assert core.simd.LANES == {lanes}
raise SystemExit(pytest.main({tests!r}))
"""
    subprocess.run([sys.executable, "-c", script], env=environment, check=True, cwd=Path(__file__).parents[3])


@pytest.fixture(scope="module")
def pairs():
    """Lines of two of 12 keys, and P(other | key) as counted."""
    random = np.random.default_rng(1)
    joint = np.exp(random.normal(size=(12, 12)) * 0.7)
    drawn = random.choice(144, size=60_000, p=(joint / joint.sum()).ravel())
    corpus = corpus_of([[f"w{pair // 12}", f"w{pair % 12}"] for pair in drawn])
    counts = np.zeros((12, 12))
    np.add.at(counts, (corpus.tokens[::2], corpus.tokens[1::2]), 1)
    counts += counts.T
    return corpus, counts / counts.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(("negative", "exponent"), [(5, 0.75), (40, 0.75), (5, -1.5)])
def test_negative_sampling_converges_to_shifted_pmi(pairs, negative, exponent, tmp_path):
    corpus, conditional = pairs
    params = Params(
        dim=16, window=1, sample=0, negative=negative, ns_exponent=exponent, epochs=20, learning_rate=0.02, threads=1
    )
    embedding = train(corpus, params, Limits(), tmp_path).embedding
    noise = embedding.counts**exponent / (embedding.counts**exponent).sum()
    error = embedding.weights.input @ embedding.weights.output.T - np.log(conditional / (negative * noise))
    assert np.abs(error).mean() < 0.06


@pytest.mark.parametrize("algorithm", ["skipgram", "cbow"])
def test_hierarchical_softmax_learns_a_distribution(pairs, algorithm, tmp_path):
    corpus, conditional = pairs
    params = Params(algorithm=algorithm, loss="hierarchical", dim=16, window=1, sample=0, epochs=10, threads=1)
    weights = train(corpus, params, Limits(), tmp_path).embedding.weights
    scores = weights.input @ weights.output.T
    paths = [list(path_to(weights.tree, key)) for key in range(12)]
    learnt = np.array([np.prod([expit(turn * scores[:, node]) for node, turn in path], axis=0) for path in paths]).T
    np.testing.assert_allclose(learnt.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(learnt, conditional, atol=0.02)
