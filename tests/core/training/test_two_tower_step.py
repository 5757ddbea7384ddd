"""One step of the towers, against the same mathematics in plain NumPy."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from core.training.two_tower.bags import Bags
from core.training.two_tower.neighborhoods import LocalNegatives
from core.training.two_tower.towers import Block, Descent, Negatives, Towers

HEIGHT, TEMPERATURE = 40, 0.2
FACTORS = np.array([1, 0.5, 0.25], np.float32)


def random_bags(random, size):
    lengths = random.integers(1, 5, size)
    return Bags.of(lengths, random.integers(HEIGHT, size=lengths.sum()), random.uniform(0.5, 1.5, lengths.sum()))


def random_block(random, negatives=19):
    queries, keys = random_bags(random, 5), np.arange(0, 2 * negatives, 2, dtype=np.int32)
    answers = Bags.of(np.array([1, 2, 1, 3, 1]), np.arange(8), random.uniform(0.5, 2, 8))
    return Block(
        queries=queries,
        slots=random.integers(3, size=len(queries.rows), dtype=np.int32),
        candidates=random_bags(random, negatives + 8),
        priors=random.normal(size=negatives + 8).astype(np.float32),
        negatives=keys,
        chances=random.uniform(0.1, 1, negatives),
        answers=answers,
        spared=answers,
    )


class OneBlock:
    def __init__(self, block):
        self.block = block

    def epoch(self, random):
        return [lambda random: self.block]


def exact_loss(block, table, log_factors):
    def units(bags, weights):
        sums = np.zeros((bags.size, table.shape[1]))
        np.add.at(sums, bags.owners, weights[:, None] * table[bags.rows])
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    queries = units(block.queries, block.queries.weights * np.exp(log_factors)[block.slots])
    odds = np.exp(queries @ units(block.candidates, block.candidates.weights).T / TEMPERATURE + block.priors)
    count, loss = len(block.negatives), 0
    for entry, query in enumerate(block.answers.owners):
        counted = ~np.isin(block.negatives, block.spared.take(np.array([query])).rows)
        rivals = (odds[query, :count] / block.chances)[counted].sum()
        loss += block.answers.weights[entry] * np.log1p(rivals / odds[query, count + entry])
    return loss


def slopes(function, point):
    steps = 1e-5 * np.eye(point.size).reshape(-1, *point.shape)
    return np.reshape([function(point + step) - function(point - step) for step in steps], point.shape) / 2e-5


@pytest.mark.parametrize(("dim", "negatives"), [(3, 19), (16, 16), (21, 1)])
def test_a_step_is_adagrad_on_the_exact_gradient(dim, negatives):
    random = np.random.default_rng(dim)
    block = random_block(random, negatives)
    towers = Towers(OneBlock(block), HEIGHT, dim, FACTORS, Descent(rate=0.1, temperature=TEMPERATURE, dropout=0))
    towers.randomize(1)
    table, logs, squares = towers.table.astype(float), np.log(FACTORS, dtype=float), towers.state["squares"].copy()
    by_table = TEMPERATURE * slopes(lambda table: exact_loss(block, table, logs), table)
    by_slot = TEMPERATURE * slopes(lambda logs: exact_loss(block, table, logs), logs)

    np.testing.assert_allclose(towers.gradients(block, random).by_slot, by_slot, atol=2e-3)
    loss, _ = towers.run(0, 1, lambda share: None)
    assert loss == pytest.approx(exact_loss(block, table, logs), rel=1e-3)
    step = 0.1 * by_table / np.sqrt(squares + np.square(by_table).sum(axis=1, keepdims=True))
    np.testing.assert_allclose(towers.table, table - step, atol=2e-4)


@pytest.mark.parametrize("count", [1, 10, 49, 500])
def test_negatives_are_distinct_and_come_as_often_as_they_say(count):
    shares = np.append(0, np.arange(1, 51) ** -1.5)
    negatives, random = Negatives(shares, count), np.random.default_rng(0)
    seen, stated = np.zeros((2, 51))
    for _ in range(2000):
        keys, chances = negatives.draw(random)
        assert len(keys) == min(count, 50) and (np.diff(keys) > 0).all() and keys[0] > 0
        seen[keys] += 1 / 2000
        stated[keys] = chances
    np.testing.assert_allclose(seen, stated, atol=0.04)


def test_local_negatives_favour_their_neighbourhood_and_come_as_often_as_they_say():
    answers = csr_array(np.kron(np.eye(2), np.arange(1.0, 31)))
    negatives, random = LocalNegatives(np.ones(60), answers, 16), np.random.default_rng(0)
    seen, stated = np.zeros((2, 60))
    for _ in range(2000):
        keys, chances = negatives.draw(1, random)
        assert (np.diff(keys) > 0).all()
        seen[keys] += 1 / 2000
        stated[keys] = chances
    np.testing.assert_allclose(seen, stated, atol=0.04)
    assert seen[30:].sum() > 2 * seen[:30].sum()
