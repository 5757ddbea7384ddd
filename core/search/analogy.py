"""a is to b as c is to what? 3CosAdd (Mikolov et al. 2013) and 3CosMul (Levy and Goldberg 2014)."""

from typing import Literal

from core.arrays import Floats, Longs
from core.search.scan import Hits, Mask, cosines, inverse_lengths, nearest, scan, unit, with_direction

Method = Literal["add", "mul"]

_EPSILON = 1e-6  # gensim's, so that our scores equal its scores


def offsets(terms: Floats) -> Floats:
    """b − a + c on unit vectors: (questions, 3, dim) → (questions, dim)."""
    directions = unit(terms)
    return directions[:, 1] - directions[:, 0] + directions[:, 2]


def solve(
    vectors: Floats,
    terms: Floats,
    k: int,
    method: Method = "add",
    exclude: Longs | None = None,
    allowed: Mask | None = None,
    scales: Floats | None = None,
) -> Hits:
    """The exact best answers. `terms` is (questions, 3, dim): a, b and c. The rest is as in `nearest`."""
    if method == "add":
        return nearest(vectors, offsets(terms), k, exclude, allowed, scales)
    known = inverse_lengths(vectors) if scales is None else scales
    directions = unit(terms)

    def score(some: slice, keys: slice | Longs) -> Floats:
        # With each cosine moved to [0, 1] as (1 + cos) / 2: cos(x, b) · cos(x, c) / (cos(x, a) + ε)
        shifted = cosines(directions[some].reshape(-1, terms.shape[2]), vectors[keys], known[keys])
        shifted += 1
        return shifted[1::3] * shifted[2::3] / (2 * abs(shifted[0::3]) + 4 * _EPSILON)

    return scan(score, len(terms), len(vectors), k, exclude, with_direction(known, allowed))
