import numpy as np
import pytest

from core.errors import Invalid
from core.limits import Limits
from core.params import Params
from core.text.reader import Events, Reader
from core.training.defaults import resolve
from core.training.divergence import check_loss
from core.training.train import train
from core.training.word2vec import Word2Vec
from tests.corpora import corpus_of, planted_topics

CORPUS = corpus_of(planted_topics(lines=1000))


def epoch_that_fails(losses, examples=1e7):
    params = resolve(Params(epochs=len(losses), negative=5), CORPUS)
    try:
        for epoch in range(len(losses)):
            check_loss(losses[: epoch + 1], examples, 70_000, params)
    except Invalid as error:
        return error.details["epoch"]


@pytest.mark.parametrize(
    ("losses", "epoch"),
    [
        ([2.79, 3.42, 4.73, 4.02, 2.59], 2),
        ([2.57, 2.68, 4.57, 6.60, 13.23], 3),
        ([2.0, 2.2, 2.4, 2.6, 2.8, 3.0], 4),
        ([2.0, 1.9, 1.8, 1.8, 3.9], 5),
        ([2.4, float("nan")], 2),
        ([6.0], 1),  # vectors of zeros have 6 · ln 2
        ([2.41, 2.25, 2.27, 2.10, 2.15], None),
        ([6.0, 3.0, 2.2], None),
    ],
)
def test_a_loss_that_climbs_is_told_from_one_that_wavers(losses, epoch):
    assert epoch_that_fails(losses) == epoch


def test_a_few_examples_may_waver_more():
    assert epoch_that_fails([2.0, 3.0, 2.0, 2.0], examples=100) is None


def test_a_run_that_is_ruined_midway_fails_there(tmp_path):
    class Ruined(Word2Vec):
        def run(self, start, stop, tick):
            if start == 2:
                self.state["output"] *= -5
            return super().run(start, stop, tick)

    with pytest.raises(Invalid, match="diverged in epoch 3"):
        train(CORPUS, Params(dim=16, sample=0, learning_rate=0.01), Limits(), tmp_path, make_trainer=Ruined)


@pytest.mark.parametrize("method", [{}, {"algorithm": "cbow"}, {"loss": "hierarchical"}])
def test_lines_that_repeat_a_few_keys_are_not_taken_for_divergence(method, tmp_path):
    """Each listener plays three tracks again and again, so the loss rises as the rate vanishes."""
    random = np.random.default_rng(0)
    plays = [[f"k{key}" for key in random.choice(random.integers(300, size=3), size=300)] for _ in range(150)]
    corpus = corpus_of(plays, Reader(events=Events(item="track", group="user")))
    losses = train(corpus, Params(dim=16, **method), Limits(), tmp_path).losses
    assert losses[-1] > 1.1 * min(losses)
