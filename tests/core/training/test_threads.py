"""Many threads learn what one learns."""

import numpy as np
import pytest

from benchmarks.threads import in_turn
from core.limits import Limits
from core.params import Params
from core.training.hot_rows import MergeSchedule
from core.training.recommending import train_recommender
from core.training.train import train
from core.training.word2vec import Word2Vec
from tests.corpora import corpus_of

METHODS = {
    "skipgram": {},
    "cbow": {"algorithm": "cbow"},
    "hierarchical": {"loss": "hierarchical", "learning_rate": 0.025},
    "subwords": {"subwords": {"min_n": 4, "max_n": 4}},
}


@pytest.fixture(scope="module")
def zipf_topics():
    """Half of each line is from its topic, and half from words that all topics share. Both follow Zipf's law."""
    random = np.random.default_rng(0)
    ranks, shared = random.zipf(1.2, (10_000, 20)) % 60, random.random((10_000, 20)) < 0.5
    return corpus_of(
        [f"the{rank}" if is_shared else f"t{line % 20}w{rank}" for rank, is_shared in zip(*words, strict=True)]
        for line, words in enumerate(zip(ranks, shared, strict=True))
    )


@pytest.mark.parametrize("method", METHODS)
def test_threads_in_turn_reach_the_loss_of_one(method, zipf_topics, tmp_path, monkeypatch):
    """With fewer merges than a real run has, so that a short one has work for many threads."""
    monkeypatch.setattr("core.training.hot_rows._MERGES", 60)
    trainers = []

    def losses(threads):
        params = Params(dim=16, window=5, sample=1e-3, epochs=20, threads=threads, **METHODS[method])
        keep = lambda task: trainers.append(Word2Vec(task)) or trainers[-1]  # noqa: E731
        with in_turn():
            return train(zipf_topics, params, Limits(), tmp_path, make_trainer=keep).losses

    alone = losses(1)
    for threads in 8, 64:
        together = losses(threads)
        assert trainers[-1]._shared.threads == threads and len(trainers[-1]._shared.hot_rows) > 0
        assert together[-1] < 1.01 * alone[-1] and max(together[1:]) < together[0]


@pytest.mark.parametrize("solver", ["softmax", "least-squares"])
def test_two_tower_on_many_cores_learns_what_it_does_on_one(solver, zipf_topics, monkeypatch):
    def trained(cores):
        monkeypatch.setattr("core.training.recommending.usable_cores", lambda: cores)
        return train_recommender(zipf_topics.head(0.05), Params(solver=solver, dim=16, epochs=2), Limits())

    alone = trained(1)
    for cores in 8, 2000:
        together = trained(cores)
        assert together.embedding.params.threads == min(cores, 1024)
        assert together.losses == pytest.approx(alone.losses, rel=0.01)


@pytest.mark.parametrize("threads", [1, 2, 7, 128, 1024])
@pytest.mark.parametrize("chunks", [0, 1, 1500, 83_000, 10**9])
def test_every_thread_merges_often(chunks, threads):
    merges = MergeSchedule.of(chunks, threads)
    assert 1 <= merges.threads <= threads and merges.period >= 1
    assert merges.threads == 1 or chunks / merges.threads / merges.period >= 600
    assert merges.threads == threads or chunks < 600 * threads


@pytest.mark.parametrize("method", [{"algorithm": "glove"}, {"loss": "softmax", "sample": 0, "dim": 256}])
def test_a_host_with_many_cores_and_little_memory_uses_fewer(method, zipf_topics, tmp_path, monkeypatch):
    monkeypatch.setattr("core.training.defaults.usable_cores", lambda: 2000)
    limits = Limits(max_job_memory="480MiB" if "algorithm" in method else "700MiB")
    assert 1 < train(zipf_topics, Params(epochs=1, **method), limits, tmp_path).embedding.params.threads < 1024
