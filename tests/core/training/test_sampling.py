"""Noise, subsampling, blocks and the Huffman tree."""

import heapq
from collections import Counter
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest

from core.params import Params
from core.progress import ignore
from core.threads import thread_map
from core.training.defaults import resolve
from core.training.huffman import huffman_tree, paths_of
from core.training.randomness import draw_negatives, negative_table
from core.training.trainer import TrainingTask
from core.training.windows import LONGEST_CHUNK, form_blocks, schedule, token_stream
from tests.corpora import corpus_of


def blocks_of(corpus, spans=((0, 1),), **params):
    rows = np.arange(len(corpus.vocabulary), dtype=np.int32)
    params = resolve(Params(**{"sample": 0, "epochs": 10_000, "window": 5} | params), corpus)
    task = TrainingTask(
        corpus.tokens, corpus.offsets, rows, corpus.vocabulary, params, None, 0, ignore, token_weights=corpus.weights
    )
    text, (kept, ends) = token_stream(task), np.zeros((2, LONGEST_CHUNK + 1), np.int32)
    for span in spans:
        for start, stop, line, stream, _ in zip(*schedule(task, *span), strict=True):
            blocks = form_blocks(text, start, stop, line, stream, kept, ends)
            yield from (kept[first:last].tolist() for first, last in pairwise(ends[: blocks + 1]))


@pytest.mark.parametrize("exponent", [0.75, 0, 1, -0.5, 500, -1e308])
def test_negatives_follow_the_power_of_the_counts(exponent):
    counts, drawn = np.array([90_000, 5000, 5000, 700, 90, 31, 12, 5]), np.empty(400_000, np.int32)
    draw_negatives(negative_table(counts, exponent), 7, drawn, len(drawn))
    expected = (counts / (counts.max() if exponent > 0 else counts.min())) ** exponent
    np.testing.assert_allclose(np.bincount(drawn, minlength=8) / len(drawn), expected / expected.sum(), atol=0.003)


@pytest.mark.parametrize("seed", range(20))
def test_the_alias_table_is_exact(seed):
    random = np.random.default_rng(seed)
    counts = random.zipf(1.3, size=random.integers(2, 300)).clip(max=10**9)
    table = negative_table(counts, 0.75)
    stays = table[:, 0] / 2**32
    shares = stays + np.bincount(table[:, 1], 1 - stays, len(counts))
    np.testing.assert_allclose(shares / len(counts), counts**0.75 / (counts**0.75).sum(), atol=1e-8)


@pytest.mark.parametrize("spans", [[(0, 1)], [(3, 3.25), (3.25, 3.3), (3.3, 4)]])
def test_an_epoch_reads_every_token_once_and_no_block_crosses_a_line(spans):
    lengths = [1, 30_000, 2, 1023, 1025, 7, 5000]
    corpus = corpus_of([[f"{line}-{place}" for place in range(length)] for line, length in enumerate(lengths)])
    blocks = list(blocks_of(corpus, spans))
    assert sorted(token for block in blocks for token in block) == list(range(sum(lengths)))
    assert all(len({corpus.vocabulary.keys[token].split("-")[0] for token in block}) == 1 for block in blocks)


@pytest.mark.parametrize("threads", [1, 3, 16])
def test_threads_take_every_piece_once(threads):
    taken = []
    assert thread_map(lambda _, piece: taken.append(piece) or -piece, range(7), threads, ignore) == [
        0,
        -1,
        -2,
        -3,
        -4,
        -5,
        -6,
    ]
    assert sorted(taken) == list(range(7))


def test_pairs_meet_as_in_a_dynamic_window():
    corpus = corpus_of([[f"w{place}" for place in range(20)]] * 5000)
    met = Counter(b - a for block in blocks_of(corpus, window=5) for a, b in combinations(block, 2))
    shares = [met[distance] / (5000 * (20 - distance)) for distance in range(1, 8)]
    np.testing.assert_allclose(shares, [5 / 6, 4 / 6, 3 / 6, 2 / 6, 1 / 6, 0, 0], atol=0.01)


def test_in_a_basket_every_pair_is_as_likely_to_meet():
    corpus = corpus_of([[f"w{place}" for place in range(12)]] * 10_000)
    met = Counter(
        frozenset(pair) for block in blocks_of(corpus, window=3, basket=True) for pair in combinations(block, 2)
    )
    assert len(met) == 66
    np.testing.assert_allclose(np.array(list(met.values())) / 10_000, 3 / 11, atol=0.02)
    assert all(len(block) == 12 for block in blocks_of(corpus, window=11, basket=True))


def test_frequent_keys_are_thinned_by_word2vecs_rule():
    corpus = corpus_of([["the"] * 99 + ["oak"]] * 2000)
    kept = Counter(token for block in blocks_of(corpus, sample=0.01) for token in block)
    assert kept[0] / 198_000 == pytest.approx((0.01 / 0.99) ** 0.5 + 0.01 / 0.99, rel=0.03)
    assert kept[1] == 2000


def test_long_and_old_lines_count_less_when_asked():
    corpus = corpus_of([["short"] * 4, ["short"] * 4, ["long"] * 64] * 2000)
    kept = Counter(token for block in blocks_of(corpus, damping=0.5) for token in block)
    assert (kept[0] / 128_000, kept[1]) == (pytest.approx(0.25, abs=0.03), 16_000)
    corpus = corpus_of([["old"] * 4] * 5000 + [["new"] * 4] * 5000)
    kept = Counter(token for block in blocks_of(corpus, recency=2) for token in block)
    assert kept[0] / kept[1] == pytest.approx(np.exp(-1), abs=0.04)


@pytest.mark.parametrize("seed", range(20))
def test_the_huffman_tree_is_optimal(seed):
    random = np.random.default_rng(seed)
    counts = random.zipf(1.5, size=random.integers(2, 200)).astype(float)
    heap, least = sorted(counts), 0
    while len(heap) > 1:
        joined = heapq.heappop(heap) + heapq.heappop(heap)
        least += joined
        heapq.heappush(heap, joined)
    tree = huffman_tree(counts)
    ends, steps = paths_of(tree)
    assert np.diff(ends) @ counts == least
    assert (0.5 ** np.diff(ends)).sum() == 1
    assert tree.ravel()[steps[ends[1:] - 1]].tolist() == list(range(len(counts)))
    assert set(steps[ends[:-1]] // 2) == {len(tree) - 1}


def test_a_token_takes_part_in_proportion_to_its_weight():
    corpus = corpus_of([["bought", "carted", "viewed"]] * 5000)
    corpus = replace(corpus, weights=np.tile(np.float32([10, 5, 1]), 5000))
    kept = np.bincount([key for block in blocks_of(corpus) for key in block])
    assert kept / 5000 == pytest.approx([1, 0.5, 0.1], abs=0.02)
