"""From the corpus to windows: chunks in shuffled order, frequent keys subsampled, and blocks of tokens that meet."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Doubles, Floats, Ids, Longs
from core.compiled import kernel, signed, unsigned
from core.params import Word2VecParams
from core.simd import prefetch
from core.training.randomness import below, random_bits
from core.training.trainer import TrainingTask

# Tokens. Small chunks in random order mix topics; a line longer than this is cut, as word2vec cuts it.
CHUNK = 1024
LONGEST_CHUNK = 2 * CHUNK
_AHEAD = 32  # tokens between the prefetch of a lookup and its use
_FINAL_RATE = 1e-4  # of the first


class TokenStream(NamedTuple):
    """The corpus, with what is needed to subsample it and cut it into blocks."""

    tokens: Ids
    offsets: Longs
    lookup: NDArray[np.uint32]
    """(token ids, 2): the model's row, and the chance to be kept times 2 ** 31."""
    window: int
    basket: bool
    line_chances: Floats
    """Each line's chance to take part in an epoch. Empty if all always do."""
    token_chances: Floats
    """Each token's chance to take part, beside that of its key. Empty if tokens have no weights."""


class Chunks(NamedTuple):
    """Each field has an entry for each chunk."""

    starts: Longs
    stops: Longs
    lines: Longs
    """The line that holds the first token."""
    streams: Longs
    rates: Doubles


def keep_chances(counts: Longs, sample: float) -> Doubles:
    """word2vec's rule: √(t / f) + t / f for a key with frequency f."""
    ratio = sample * counts.sum() / counts if sample else np.ones(len(counts))
    chances: Doubles = np.minimum(1, np.sqrt(ratio) + ratio)
    return chances


def token_stream(task: TrainingTask[Word2VecParams]) -> TokenStream:
    chances = np.where(task.rows < 0, 0, keep_chances(task.vocabulary.counts, task.params.sample)[task.rows])
    lookup = np.column_stack([task.rows.clip(0), chances * 2**31]).astype(np.uint32)
    # Read-only whatever their source, so that one compiled signature serves all.
    tokens, offsets = task.tokens.view(), task.offsets.view()
    tokens.flags.writeable = offsets.flags.writeable = False
    return TokenStream(
        tokens=tokens,
        offsets=offsets,
        lookup=lookup,
        window=task.params.window,
        basket=task.params.basket,
        line_chances=_line_chances(task),
        token_chances=weight_chances(task.token_weights),
    )


def weight_chances(weights: Floats | None) -> Floats:
    """A chance in proportion to each weight. The heaviest hundredth count alike, or they would crowd out the rest."""
    if weights is None or not len(weights):
        return np.zeros(0, np.float32)
    return np.asarray(np.minimum(1, weights / np.quantile(weights, 0.99)), np.float32)


def _line_chances(task: TrainingTask[Word2VecParams]) -> Floats:
    if not (task.params.damping or task.params.recency) or not len(task.tokens):
        return np.zeros(0, np.float32)
    lengths, age = np.diff(task.offsets), 1 - task.offsets[1:] / len(task.tokens)
    chances = np.minimum(1, np.median(lengths) / lengths) ** task.params.damping * np.exp(-task.params.recency * age)
    return np.asarray(chances, np.float32)


def schedule(task: TrainingTask[Word2VecParams], start: float, stop: float) -> Chunks:
    """The chunks between two points of one epoch, each with its own random stream and a linearly decaying rate."""
    marks = np.arange(0, len(task.tokens), CHUNK)
    lines = np.searchsorted(task.offsets, marks, side="right") - 1
    starts = np.where(marks - task.offsets[lines] < CHUNK, task.offsets[lines], marks)  # keep short lines whole
    stops = np.append(starts[1:], len(task.tokens))
    epoch = int(start)
    random = np.random.default_rng([task.params.seed, task.shard, epoch])
    order, streams = random.permutation(len(starts)), random.integers(2**62, size=len(starts))
    places = np.arange(round((start - epoch) * len(order)), round((stop - epoch) * len(order)))
    rates = task.params.learning_rate * np.maximum(_FINAL_RATE, 1 - (epoch + places / len(order)) / task.params.epochs)
    chosen = order[places]
    return Chunks(starts[chosen], stops[chosen], lines[chosen], streams[places], rates)


@kernel
def form_blocks(text: TokenStream, start: int, stop: int, line: int, stream: int, kept: Ids, ends: Ids) -> int:
    """Subsample a chunk into `kept`, and return its number of blocks. Block b is kept[ends[b]:ends[b + 1]].

    A token's context is the rest of its block. Blocks have window + 1 tokens and start at a random offset, so tokens d
    apart meet with probability (window + 1 - d) / (window + 1): the shape of word2vec's dynamic window.
    A basket has no order. One that fits in a block is left whole, and a larger one is shuffled before it is cut.

    `kept` and `ends` hold LONGEST_CHUNK + 1.
    """
    tokens, offsets, lookup, window, basket, line_chances, token_chances = text
    for place in range(start, min(stop, start + _AHEAD)):
        prefetch(lookup, 2 * tokens[place])
    size = blocks = 0
    while start < stop:
        line += 1
        first, line_stop = size, min(stop, offsets[line])
        if len(line_chances) and below(random_bits(stream, ~line), 1 << 24) >= line_chances[line - 1] * (1 << 24):
            start = line_stop
        for place in range(unsigned(start), unsigned(line_stop)):
            prefetch(lookup, 2 * tokens[min(place + unsigned(_AHEAD), unsigned(stop - 1))])
            token = np.uint32(tokens[place])
            kept[unsigned(size)] = lookup[token, 0]
            threshold = (
                np.uint32(lookup[token, 1] * np.float64(token_chances[place]))
                if len(token_chances)
                else lookup[token, 1]
            )
            size += signed(random_bits(stream, place) >> np.uint64(33) < threshold)
        start = line_stop
        cut = first + 1 + (window if basket else below(random_bits(~stream, first), window + 1))
        if basket and cut < size:
            for i in range(first + 1, size):
                other = first + below(random_bits(~stream, i), i - first + 1)
                kept[i], kept[other] = kept[other], kept[i]
        while first < size:
            first, cut = min(cut, size), cut + window + 1
            blocks += 1
            ends[blocks] = first
    return blocks
