"""a is to b as c is to what? 3CosAdd (Mikolov et al. 2013) and 3CosMul (Levy and Goldberg 2014)."""

from typing import Literal, TypeVar

import numpy as np

from core.arrays import Floats, Longs
from core.search.scan import Hits, Mask, cosines, scan, unit, with_direction

Method = Literal["add", "mul"]
Cosines = TypeVar("Cosines", Floats, np.float32)

_EPSILON = 1e-6  # gensim's, so that our scores equal its scores


# The two formulas are plain Python that Numba can compile: queries run them on arrays, and evaluations on numbers.
def cos_add(a: Cosines, b: Cosines, c: Cosines) -> Cosines:
    """3CosAdd, from a key's cosines with a, b and c. It is linear, so it applies to the unit vectors themselves too."""
    return b - a + c


def cos_mul(a: Cosines, b: Cosines, c: Cosines) -> Cosines:
    """3CosMul: b · c / (a + ε), where each cosine is first moved to [0, 1] as (1 + cos) / 2."""
    one = np.float32(1)
    divisor = np.float32(2) * abs(one + a) + np.float32(4 * _EPSILON)
    return (one + b) * (one + c) / divisor  # type: ignore[return-value, unused-ignore]  # stubs may say float64


def offsets(terms: Floats) -> Floats:
    """The directions whose nearest keys are the best by 3CosAdd: (questions, 3, dim) → (questions, dim)."""
    directions = unit(terms)
    return cos_add(directions[:, 0], directions[:, 1], directions[:, 2])


def best_by_cos_mul(
    vectors: Floats, scales: Floats, terms: Floats, k: int, exclude: Longs | None = None, allowed: Mask | None = None
) -> Hits:
    """`terms` is (questions, 3, dim): a, b and c. The rest is as in `scan.nearest`."""
    directions = unit(terms)

    def score(some: slice, keys: slice | Longs) -> Floats:
        found = cosines(directions[some].reshape(-1, terms.shape[2]), vectors[keys], scales[keys])
        return cos_mul(found[0::3], found[1::3], found[2::3])

    return scan(score, len(terms), len(vectors), k, exclude, with_direction(scales, allowed))
