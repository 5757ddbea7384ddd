"""The best answers to many analogies at once.

A test set asks thousands of questions about a few hundred words. So the cosines are computed for each word, and a
question costs three numbers for each key, not a dot product.
"""

import numpy as np

from core.arrays import Floats, Longs
from core.compiled import inlined, kernel
from core.evaluation.words import Lexicon
from core.search.analogy import Method, cos_add, cos_mul
from core.search.scan import unit

_BLOCK_CELLS = 1 << 20  # cosines held at once
_TILE = 128  # keys

_cos_add, _cos_mul = inlined(cos_add), inlined(cos_mul)


def best_answers(questions: Longs, lexicon: Lexicon, method: Method) -> Longs:
    """For the rows (a, b, c) of each question, the best row that stands for none of the three; -1 if there is none."""
    words, places = np.unique(questions, return_inverse=True)
    queries = unit(lexicon.embedding.vectors[words])
    best, best_scores = np.full(len(questions), -1), np.full(len(questions), -1e30, np.float32)
    width = _TILE * max(1, _BLOCK_CELLS // (_TILE * len(words)))
    for start in range(0, lexicon.size, width):
        rows = lexicon.representatives[start : start + width]
        keys = unit(lexicon.embedding.vectors[start : start + len(rows)])
        rows = np.where(keys.any(axis=1), rows, -1)
        _improve(queries @ keys.T, rows, places.reshape(-1, 3), words, method == "mul", best, best_scores)
    return best


@kernel
def _improve(
    cosines: Floats, rows: Longs, questions: Longs, words: Longs, mul: bool, best: Longs, best_scores: Floats
) -> None:
    """`cosines` is (words, keys), `rows` is (keys,), and `questions` holds places in `words`."""
    for question in range(len(questions)):
        a, b, c = questions[question]
        for start in range(0, len(rows), _TILE):
            tile = range(np.uint64(start), np.uint64(min(start + _TILE, len(rows))))
            # Few tiles hold a better key, and this loop, which has no branch, runs on vectors.
            bar, better = best_scores[question], False
            for key in tile:
                better |= _score(cosines[a, key], cosines[b, key], cosines[c, key], mul) > bar
            if not better:
                continue
            for key in tile:
                score, row = _score(cosines[a, key], cosines[b, key], cosines[c, key], mul), rows[key]
                if score > best_scores[question] and row not in (-1, words[a], words[b], words[c]):
                    best[question], best_scores[question] = row, score


@inlined
def _score(a: np.float32, b: np.float32, c: np.float32, mul: bool) -> np.float32:
    return _cos_mul(a, b, c) if mul else _cos_add(a, b, c)
