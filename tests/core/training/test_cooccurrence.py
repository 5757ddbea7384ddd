import gc
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.training.cooccurrence import UNIT, Counts, bands_of, count
from core.training.spill import SpillStore
from tests.core.training.glove_tasks import task_for, zipf_lines


def counted(task, stripes=4, memory=1 << 30):
    """Each row's (column, sum) pairs, in the order that they are stored."""
    bands = bands_of(task, stripes, memory)
    rows = {}
    for band, shelved in zip(
        bands, count(task, bands, memory, SpillStore(task.scratch, memory), lambda done: None), strict=True
    ):
        starts, columns, sums = shelved()
        for row, start, stop in zip(band, starts[:-1], starts[1:], strict=True):
            rows[row] = list(zip(columns[start:stop].tolist(), sums[start:stop].tolist(), strict=True))
    return rows


def naive(task, lines):
    cells = Counter()
    for line in lines:
        rows = [row for row in map(task.vocabulary.keys.find, line) if row is not None]
        for place, row in enumerate(rows):
            for distance, other in enumerate(rows[place + 1 : place + 1 + task.params.window], 1):
                cells[row, other] += 1 / distance
                cells[other, row] += 1 / distance
    return {(i, j): x for (i, j), x in cells.items() if j <= i}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    lines=st.lists(st.lists(st.sampled_from("aaaabbbccdefghijk"), min_size=1, max_size=60), max_size=8),
    window=st.sampled_from([1, 2, 5, 23, 1000]),
    min_count=st.integers(1, 9),
    threads=st.sampled_from([1, 3]),
    stripes=st.sampled_from([1, 3, 16]),
    memory=st.sampled_from([0, 400, 1 << 30]),
)
def test_counts_equal_a_naive_count(tmp_path_factory, lines, window, min_count, threads, stripes, memory):
    lines = [*lines, *[["a"], ["b"]] * 9]
    task = task_for(lines, tmp_path_factory.getbasetemp(), window=window, min_count=min_count, threads=threads)
    cells = [((i, j), x / UNIT) for i, row in counted(task, stripes, memory).items() for j, x in row]
    assert len(cells) == len(dict(cells))
    assert dict(cells) == pytest.approx(naive(task, lines), rel=1e-5)


def test_neither_memory_nor_threads_change_the_cells_or_their_order(tmp_path):
    task = task_for(zipf_lines(), tmp_path, window=20)
    crowded = replace(task, params=task.params.model_copy(update={"threads": 3}))
    assert len(bands_of(crowded, 4, 100_000)) > 20
    assert counted(crowded, memory=100_000) == counted(task)


def test_a_shelf_spills_past_its_budget_and_frees_what_is_dropped(tmp_path):
    counts = Counts(np.array([0, 3]), np.array([4, 5, 6], np.int32), np.array([7, 8, 9]))
    shelf = SpillStore(tmp_path, memory=60)
    held, spilled = shelf.put(counts), shelf.put(counts)
    assert held() is counts and len(list(tmp_path.iterdir())) == 1
    assert [array.tolist() for array in spilled()] == [[0, 3], [4, 5, 6], [7, 8, 9]]
    del held, spilled
    gc.collect()
    assert shelf.put(counts)() is counts and not list(tmp_path.iterdir())
