"""Random numbers for kernels, and draws from a fixed distribution in constant time."""

import numpy as np
from numpy.typing import NDArray

from core.arrays import Doubles, Ids, Longs
from core.compiled import inlined, kernel, signed
from core.simd import prefetch

AliasTable = NDArray[np.uint32]
"""(outcomes, 2): slot i gives i if a 32-bit draw is below its first number, and otherwise its second."""


@inlined
def random_bits(stream: int, index: int) -> np.uint64:
    """Number `index` of a stream (SplitMix64). With no state, draws do not wait on each other."""
    bits = np.uint64(stream) + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def below(bits: np.uint64, bound: int) -> int:
    """A uniform integer in [0, bound), from the high half of `bits`."""
    return signed((bits >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32))


def negative_table(counts: Longs, exponent: float) -> AliasTable:
    """For drawing i in proportion to counts[i] ** exponent."""
    logs = np.log(counts)
    with np.errstate(over="ignore"):  # relative to the likeliest key, so that any exponent is safe
        weights = np.exp(exponent * (logs - (logs.max() if exponent > 0 else logs.min())))
    shares = weights / weights.mean()
    table = np.repeat(np.arange(len(counts), dtype=np.uint32), 2).reshape(-1, 2)
    _pair_slots(shares, np.flatnonzero(shares < 1), np.flatnonzero(shares >= 1), table)
    return table


@kernel
def _pair_slots(shares: Doubles, small: Longs, large: Longs, table: AliasTable) -> None:
    """Walker's method: each slot below its share of 1 is filled up by one above, which may then fall below itself."""
    donor = 0
    for slot in small:
        while donor < len(large) and shares[slot] < 1:
            table[slot, 0], table[slot, 1] = shares[slot] * 0xFFFFFFFF, large[donor]
            shares[large[donor]] -= 1 - shares[slot]
            slot = large[donor]
            if shares[slot] < 1:
                shares[slot] = max(shares[slot], 0.0)
                donor += 1


@kernel
def draw_negatives(table: AliasTable, stream: int, out: Ids, count: int) -> None:
    for index in range(count):
        prefetch(table, 2 * below(random_bits(stream, index + 16), len(table)))
        bits = random_bits(stream, index)
        slot = np.uint64(below(bits, len(table)))
        stays = (
            np.int64(np.uint32(bits)) - np.int64(table[slot, 0])
        ) >> 63  # a mask, as a branch would be mispredicted
        out[index] = table[slot, 1] ^ ((table[slot, 1] ^ np.int64(slot)) & stays)
