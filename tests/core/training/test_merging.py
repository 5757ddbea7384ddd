import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from core.training.merging import apply, changes_since, merge


def merged(base, states, parts, direction):
    """The first shard's state after a round, and the rows that travelled."""
    rows, model = [], {"input": base, "output": np.float32([direction])}
    for part in range(parts):
        changes = merge([changes_since(model, {"input": state}, part, parts) for state in states], model, 1.3)
        apply(changes, model, {"input": states[0]})
        rows += changes["input"].rows.tolist()
    np.testing.assert_array_equal(base, states[0])
    return base, sorted(rows)


def test_different_lessons_add_up_and_the_same_lesson_counts_once():
    states = [np.float32([[1, 0], [2, 0], [0, 0], [0, 3]]), np.float32([[0, 1], [2, 0], [0, 0], [0, 0]])]
    result, rows = merged(np.zeros((4, 2), np.float32), states, parts=1, direction=[5, 0])
    assert result.tolist() == [[1, 1], [2, 0], [0, 0], [0, 3]]
    assert rows == [0, 1, 3]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(height=st.integers(1, 30), width=st.integers(1, 70), shards=st.integers(1, 5), parts=st.integers(1, 4))
def test_padded_matrices_merge_as_in_numpy(height, width, shards, parts):
    random = np.random.default_rng([height, width, shards])
    base = random.normal(size=(height, width)).astype(np.float32)
    deltas = random.normal(0.05, 0.1, (shards, height, width)) * (random.random((shards, height, 1)) < 0.4)
    padded = np.zeros((shards, height, width + 3), np.float32)
    padded[..., :width] = base + deltas
    direction = random.normal(size=width)
    along = (deltas @ direction)[..., None] * direction / (direction @ direction)
    expected = base.copy()
    for part, stretch in (along, 1), (deltas - along, 1.3):
        total = part.sum(axis=0)
        scale = np.minimum(1, stretch * (part**2).sum(axis=(0, 2)) / np.maximum(1e-30, (total**2).sum(axis=1)))
        expected += scale[:, None] * total

    result, rows = merged(base, list(padded[..., :width]), parts, direction)
    np.testing.assert_allclose(result, expected, atol=0.005)
    assert rows == np.flatnonzero(deltas.any(axis=(0, 2))).tolist()
    assert not padded[..., width:].any()


def test_divergence_survives_the_merge():
    result, _ = merged(
        np.zeros((2, 2), np.float32), [np.float32([[np.nan, 0], [np.inf, 0]])], parts=1, direction=[1, 1]
    )
    assert not np.isfinite(result[:, 0]).any()
