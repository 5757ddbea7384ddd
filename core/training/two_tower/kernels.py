"""The loops of a two-tower step. Bags come as their three arrays, and a row's width is a multiple of CACHE_LINE."""

import numpy as np

from core.arrays import Doubles, Floats, Ids, Longs
from core.compiled import inlined, kernel
from core.simd import (
    CACHE_LINE,
    LANES,
    ONE_REGISTER,
    add_products,
    exp2,
    load,
    prefetch_row,
    splat,
    store,
    total,
)

_LINE = ONE_REGISTER * (CACHE_LINE // LANES)
_AHEAD = 6  # rows that are fetched before their turn
_LOG2_E = np.float32(np.log2(np.e))
_NEVER = np.float32(-60)  # log2 of the odds of a negative that does not count; its square is still a normal float
_FILTER = 8192  # flags, by a key's last bits, that rule out most searches among the negatives
_TINY = np.float32(1e-12)


@inlined
def _add(target: Floats, to: int, weight: float, source: Floats, row: int) -> None:
    """target[to] += weight · source[row]"""
    width, factor = source.shape[1], splat(weight, ONE_REGISTER)
    for k in range(0, width, CACHE_LINE):
        at = to * width + k
        store(target, at, load(target, at, _LINE) + load(source, row * width + k, _LINE) * factor)


@inlined
def _scale(matrix: Floats, row: int, factor: float) -> None:
    width = matrix.shape[1]
    for at in range(row * width, (row + 1) * width, CACHE_LINE):
        store(matrix, at, load(matrix, at, _LINE) * splat(factor, ONE_REGISTER))


@inlined
def _multiply(matrix: Floats, row: int, masks: Floats, mask: int) -> None:
    width = matrix.shape[1]
    for k in range(0, width, CACHE_LINE):
        at = row * width + k
        store(matrix, at, load(matrix, at, _LINE) * load(masks, mask * width + k, _LINE))


@inlined
def _clear(matrix: Floats, row: int) -> None:
    width = matrix.shape[1]
    for at in range(row * width, (row + 1) * width, CACHE_LINE):
        store(matrix, at, splat(0, _LINE))


@inlined
def _dot(a: Floats, i: int, b: Floats, j: int) -> float:
    width, lanes = a.shape[1], splat(0, ONE_REGISTER)
    for k in range(0, width, CACHE_LINE):
        lanes = add_products(lanes, load(a, i * width + k, _LINE), load(b, j * width + k, _LINE))
    return total(lanes)  # type: ignore[no-any-return]


@kernel
def unit_sums(
    table: Floats, offsets: Longs, rows: Ids, weights: Floats, masks: Floats, mask_of: Ids, out: Floats, scales: Floats
) -> None:
    """out[b] = unit(Σ weight · table[row]) over bag b, and scales[b] is 1 / the length that it had.

    The first len(mask_of) sums are multiplied by their row of `masks` beforehand: that is dropout.
    """
    for bag in range(len(offsets) - 1):
        _clear(out, bag)
        for entry in range(offsets[bag], offsets[bag + 1]):
            prefetch_row(table, rows[min(entry + _AHEAD, len(rows) - 1)], table.shape[1])
            _add(out, bag, weights[entry], table, rows[entry])
        if bag < len(mask_of):
            _multiply(out, bag, masks, mask_of[bag])
        square = _dot(out, bag, out, bag)
        scales[bag] = 1 / np.sqrt(square) if square > _TINY else 0
        _scale(out, bag, scales[bag])


@kernel
def through_unit(gradients: Floats, units: Floats, scales: Floats, masks: Floats, mask_of: Ids) -> None:
    """Turn gradients by the results of `unit_sums` into gradients by the sums, in place."""
    for bag in range(len(units)):
        _add(gradients, bag, -_dot(gradients, bag, units, bag), units, bag)
        if bag < len(mask_of):
            _multiply(gradients, bag, masks, mask_of[bag])
        _scale(gradients, bag, scales[bag])


@kernel
def sampled_softmax(
    cosines: Floats,
    negatives: Ids,
    corrections: Floats,
    units: Floats,
    answer_offsets: Longs,
    answer_weights: Floats,
    answer_priors: Floats,
    spared_offsets: Longs,
    spared: Ids,
    temperature: float,
    gradients: Floats,
) -> float:
    """The loss Σ weight · -log(e^answer / (e^answer + Σ e^negative)), with a logit of cosine / temperature
    plus the answer's prior or the negative's correction.

    `cosines` (queries, negatives) becomes the gradient by itself. `units` holds the queries first and the answers
    last, and `gradients`, of the same shape, gets what they owe each other. Gradients are times the temperature.
    """
    queries, columns = cosines.shape
    first_answer, slope, loss = len(units) - len(answer_weights), np.float32(_LOG2_E / temperature), 0.0
    slopes, log2_e, floor = splat(slope, ONE_REGISTER), splat(_LOG2_E, ONE_REGISTER), np.exp2(_NEVER)
    maybe_drawn = np.zeros(_FILTER, np.bool_)
    for key in negatives:
        maybe_drawn[key & (_FILTER - 1)] = True
    for query in range(queries):
        for key in spared[spared_offsets[query] : spared_offsets[query + 1]]:
            column = np.searchsorted(negatives, key) if maybe_drawn[key & (_FILTER - 1)] else len(negatives)
            if column < len(negatives) and negatives[column] == key:
                cosines[query, column] = (_NEVER - corrections[column] * _LOG2_E) / slope
        lanes = splat(0, ONE_REGISTER)
        for column in range(0, columns, LANES):
            at = query * columns + column
            odds = exp2(load(cosines, at, ONE_REGISTER) * slopes + load(corrections, column, ONE_REGISTER) * log2_e)
            store(cosines, at, odds)
            lanes += odds
        rivals, share = total(lanes) + floor, 0.0
        _clear(gradients, query)
        for answer in range(answer_offsets[query], answer_offsets[query + 1]):
            row, weight = first_answer + answer, answer_weights[answer]
            own = np.exp2(slope * _dot(units, query, units, row) + _LOG2_E * answer_priors[answer])
            loss += weight * np.log1p(rivals / own)
            share += weight / (own + rivals)
            pull = -weight * rivals / (own + rivals)
            _add(gradients, query, pull, units, row)
            _clear(gradients, row)
            _add(gradients, row, pull, units, query)
        _scale(cosines, query, share)
    return loss


@kernel
def slot_gradients(
    table: Floats, offsets: Longs, rows: Ids, weights: Floats, slots: Ids, gradients: Floats, out: Floats
) -> None:
    """Add to out[s] the gradient by the log of a factor on the weight of every entry in slot s."""
    for bag in range(len(offsets) - 1):
        for entry in range(offsets[bag], offsets[bag + 1]):
            out[slots[entry]] += weights[entry] * _dot(table, rows[entry], gradients, bag)


@kernel
def adagrad(
    table: Floats,
    squares: Floats,
    rows: Ids,
    weights: Floats,
    bags: Ids,
    gradients: Floats,
    rate: float,
    latest: Ids,
    earlier: Ids,
    parts: int,
    part: int,
) -> None:
    """One step for each row of this part, whose gradient is Σ weights[e] · gradients[bags[e]] over its entries e.

    A row has one sum of squares, so a step does not depend on the axes. A row's entries are chained through `latest`
    (by row; -1 before and after) and `earlier` (by entry), so their order does not depend on `parts`.
    """
    touched, count = np.empty(len(rows), np.int32), 0
    for entry, row in enumerate(rows):
        if (row // CACHE_LINE) & (parts - 1) == part:
            touched[count] = row
            count += latest[row] < 0
            earlier[entry], latest[row] = latest[row], entry
    gradient = np.empty((1, table.shape[1]), np.float32)
    for place in range(count):
        prefetch_row(table, touched[min(place + _AHEAD, count - 1)], table.shape[1])
        row = touched[place]
        entry, latest[row] = latest[row], -1
        _clear(gradient, 0)
        while entry >= 0:
            _add(gradient, 0, weights[entry], gradients, bags[entry])
            entry = earlier[entry]
        squares[row, 0] += _dot(gradient, 0, gradient, 0)
        _add(table, row, -rate / np.sqrt(squares[row, 0]), gradient, 0)


@kernel
def move_towards(average: Floats, table: Floats, share: float) -> None:
    for row in range(len(table)):
        _scale(average, row, 1 - share)
        _add(average, row, share, table, row)


@kernel
def either_draw(first: Ids, chances: Doubles, second: Ids, pool: Ids, pool_chances: Doubles) -> tuple[Ids, Doubles]:
    """The union of two independent draws, and the probability that each key had of being in it. All keys ascend.

    `first` is drawn from all keys, with `chances`; `second` from those of `pool`, with `pool_chances`.
    """
    keys, either = np.empty(len(first) + len(second), np.int32), np.empty(len(first) + len(second))
    i = j = size = 0
    while i < len(first) or j < len(second):
        key = first[i] if j == len(second) or (i < len(first) and first[i] < second[j]) else second[j]
        i += i < len(first) and first[i] == key
        j += j < len(second) and second[j] == key
        place = np.searchsorted(pool, key)
        other = pool_chances[place] if place < len(pool) and pool[place] == key else 0.0
        keys[size], either[size] = key, chances[key] + other - chances[key] * other
        size += 1
    return keys[:size], either[:size]


@kernel
def windows(rows: Ids, starts: Longs, stops: Longs, most: int) -> tuple[Longs, Ids, Floats, Ids]:
    """Bags of the last `most` of each rows[start:stop], all of weight 1; and how many entries follow each entry."""
    ends = np.zeros(len(stops) + 1, np.int64)
    for bag in range(len(stops)):
        ends[bag + 1] = ends[bag] + min(most, stops[bag] - starts[bag])
    found, ages = np.empty(ends[-1], np.int32), np.empty(ends[-1], np.int32)
    for bag in range(len(stops)):
        for entry in range(ends[bag], ends[bag + 1]):
            ages[entry] = ends[bag + 1] - 1 - entry
            found[entry] = rows[stops[bag] - 1 - ages[entry]]
    return ends, found, np.ones(len(found), np.float32), ages


@kernel
def expand(
    offsets: Longs, keys: Ids, weights: Floats, key_offsets: Longs, key_rows: Ids, key_weights: Floats
) -> tuple[Longs, Ids, Floats, Ids]:
    """Bags of keys, each key a bag of rows, as bags of rows; and the entry of `keys` that each new entry came from."""
    size = 0
    for key in keys:
        size += key_offsets[key + 1] - key_offsets[key]
    ends, rows, origins = np.zeros(len(offsets), np.int64), np.empty(size, np.int32), np.empty(size, np.int32)
    products, size = np.empty(size, np.float32), 0
    for bag in range(len(offsets) - 1):
        for entry in range(offsets[bag], offsets[bag + 1]):
            for part in range(key_offsets[keys[entry]], key_offsets[keys[entry] + 1]):
                rows[size], products[size], origins[size] = key_rows[part], weights[entry] * key_weights[part], entry
                size += 1
        ends[bag + 1] = size
    return ends, rows, products, origins
