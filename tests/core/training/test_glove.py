from dataclasses import replace
from math import log

import numpy as np
import pytest

from core.simd import LANES
from core.training import glove
from core.training.glove import Glove
from core.training.glove_kernel import BIAS, SPARE_CELLS, SQUARES, Cells, FitConfig, Side, fit_tile, panels_for
from tests.core.training.glove_tasks import task_for, zipf_lines
from tests.core.training.test_cooccurrence import naive


def fitted(task, parts=1):
    trainer = Glove(task)
    for step in range(task.params.epochs * parts):
        trainer.run(step / parts, (step + 1) / parts, lambda done: None)
    return trainer


def bytes_of(trainer):
    return [matrix.tobytes() for matrix in trainer.state.values()]


@pytest.mark.parametrize("dim", [1, 100, 301])
def test_steps_equal_adagrad_in_numpy(dim):
    random, rate, x_max, alpha = np.random.default_rng(dim), 0.1, 10, 0.75
    panels, width = panels_for(dim)
    sides = [Side(np.zeros((40, width), np.float32), random.uniform(1, 2, (40, 2)).astype(np.float32)) for _ in "wc"]
    for side in sides:
        side.vectors[:, :dim] = random.normal(0, dim**-0.25, (40, dim))
    # The bias is one more coordinate, which meets a constant 1.
    ws, cs = (np.column_stack([side.vectors[:, :dim], side.scalars[:, BIAS]]).astype(float) for side in sides)
    w_squares, c_squares = (side.scalars[:, SQUARES].astype(float) for side in sides)
    rows = {3: random.permutation(40), 7: np.array([2]), 9: random.permutation(9)}
    logs = {row: np.log(random.uniform(0.1, 30, len(columns))) for row, columns in rows.items()}

    expected_loss = 0
    for i, columns in rows.items():
        for first in range(0, len(columns), LANES):
            js, log_x = columns[first : first + LANES], logs[i][first : first + LANES]
            weights = np.minimum(1, (np.exp(log_x) / x_max) ** alpha) * np.where(js == i, 0.5, 1)
            errors = cs[js, :-1] @ ws[i, :-1] + ws[i, -1] + cs[js, -1] - log_x
            expected_loss += weights @ errors**2 / 2
            w_step = rate * (weights * errors) @ np.column_stack([cs[js, :-1], np.ones(len(js))])
            c_steps = rate * np.outer(weights * errors, [*ws[i, :-1], 1])
            w_squares[i] += np.mean(w_step**2)
            c_squares[js] += np.mean(c_steps**2, axis=1)
            ws[i] -= w_step / np.sqrt(w_squares[i])
            cs[js] -= c_steps / np.sqrt(c_squares[js, None])

    def flat(parts, dtype):
        return np.pad(np.concatenate(list(parts)), (0, SPARE_CELLS)).astype(dtype)

    owners = flat(([row] * len(columns) for row, columns in rows.items()), np.int32)
    cells = Cells(np.array([0, 50]), owners, flat(rows.values(), np.int32), flat(logs.values(), np.float32))
    loss = fit_tile(cells, 0, *sides, FitConfig(dim, log(x_max), alpha, rate), panels)
    assert loss == pytest.approx(expected_loss, rel=1e-4)
    for side, expected, squares in zip(sides, (ws, cs), (w_squares, c_squares), strict=True):
        np.testing.assert_allclose(side.vectors[:, :dim], expected[:, :-1], atol=1e-4)
        np.testing.assert_allclose(side.scalars, np.column_stack([expected[:, -1], squares]), rtol=1e-4, atol=1e-4)
        assert not side.vectors[:, dim:].any()


def test_it_fits_the_log_of_every_count_both_ways(tmp_path):
    lines = zipf_lines(keys=30, lines=400)
    task = task_for(lines, tmp_path, dim=100, window=4, epochs=100, learning_rate=0.2, x_max=1)
    weights, _ = fitted(task).result()
    predicted = weights.input @ weights.output.T + weights.input_bias[:, None] + weights.output_bias
    for (i, j), x in naive(task, lines).items():
        assert [predicted[i, j], predicted[j, i]] == pytest.approx([log(x)] * 2, abs=0.05)


def test_an_epoch_sums_the_loss_over_all_of_the_matrix(tmp_path):
    lines = zipf_lines()
    task = task_for(lines, tmp_path, dim=100, window=3, learning_rate=1e-9)
    trainer = Glove(task)
    loss, _ = trainer.run(0, 1, lambda done: None)
    weights, _ = trainer.result()
    predicted = weights.input @ weights.output.T + weights.input_bias[:, None] + weights.output_bias
    cells = {cell: x for (i, j), x in naive(task, lines).items() for cell in [(i, j), (j, i)]}
    expected = sum(min(1, (x / 10) ** 0.75) * (predicted[cell] - log(x)) ** 2 / 2 for cell, x in cells.items())
    assert loss == pytest.approx(expected, rel=1e-4)


def test_spilling_threads_and_part_epochs_give_the_same_bytes(tmp_path, monkeypatch):
    task = task_for(zipf_lines(), tmp_path, dim=100, epochs=2)
    expected = bytes_of(fitted(task))
    assert not list(tmp_path.iterdir())
    assert bytes_of(fitted(task, parts=3)) == expected
    assert bytes_of(fitted(replace(task, params=task.params.model_copy(update={"threads": 2})))) == expected

    monkeypatch.setattr(glove, "_LEAST_WORKSPACE", 200_000)
    spilled = fitted(replace(task, memory=Glove.memory_needed(task.vocabulary, task.params)))
    assert list(tmp_path.iterdir())
    assert bytes_of(spilled) == expected


def test_a_checkpoint_suits_any_number_of_threads(tmp_path):
    few, many = (task_for(zipf_lines(), tmp_path, dim=100, epochs=1, threads=threads) for threads in (1, 16))
    assert glove.stripes_for(few) != glove.stripes_for(many)
    saved, restored = fitted(few), Glove(many)
    for name, matrix in saved.state.items():
        restored.state[name][:] = matrix
    np.testing.assert_array_equal(restored.result()[0].input, saved.result()[0].input)
