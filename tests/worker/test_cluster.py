import os
import signal
import socket
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

from core.errors import Invalid, Unavailable
from core.limits import Limits
from core.params import Params
from core.source import Source
from core.text.encoding import encode
from core.text.reader import Reader
from core.training.train import train
from tests.corpora import planted_topics, topic_purity
from worker.cluster import train_on_cluster
from worker.cluster_shard import Reading

GLOVE = {"algorithm": "glove", "epochs": 5}
SKIPGRAM = {"sample": 0, "epochs": 2}


def local_cluster(folder, processes=False):
    return LocalCluster(
        n_workers=2, threads_per_worker=1, processes=processes, host="127.0.0.1", protocol="tcp",
        dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        memory_limit=0, local_directory=folder,
    )  # fmt: skip


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with local_cluster(tmp_path_factory.mktemp("dask")) as cluster:
        yield cluster


@pytest.fixture
def few_rounds(monkeypatch):
    monkeypatch.setattr("worker.cluster.rounds_in_epoch", lambda epoch, epochs, shards: 2)


def reading_of(lines, folder, reader=None):
    (path := folder / "corpus.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return Reading([Source(path.name, path, "")], reader or Reader(), None, Limits())


def sharded(cluster, reading, settings, shards=3, **options):
    params = Params(**{"dim": 100, "threads": 1} | settings)
    return train_on_cluster(
        cluster.scheduler_address, shards, reading, params, reading.sources[0].path.parent, **options
    )


def alone(reading, settings):
    (folder := reading.sources[0].path.parent / "alone").mkdir()
    corpus = encode(reading.sources, reading.reader, folder, reading.limits)
    return train(corpus, Params(**{"dim": 100, "threads": 1} | settings), reading.limits, folder)


def counts_of(embedding):
    return dict(zip(embedding.keys, zip(embedding.counts, embedding.documents, strict=True), strict=True))


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param(SKIPGRAM, id="skipgram"),
        pytest.param(GLOVE, id="glove"),
        pytest.param(SKIPGRAM | {"algorithm": "cbow", "loss": "hierarchical"}, id="cbow", marks=pytest.mark.slow),
        pytest.param(SKIPGRAM | {"loss": "softmax"}, id="softmax", marks=pytest.mark.slow),
    ],
)
def test_shards_learn_what_one_machine_learns(cluster, tmp_path, settings):
    reading = reading_of([*planted_topics(), "rare", ""], tmp_path)
    many, one = sharded(cluster, reading, settings), alone(reading, settings)
    assert topic_purity(many.embedding) > 0.9
    assert many.losses[-1] == pytest.approx(one.losses[-1], rel=0.1, abs=0.01)
    assert (many.tally, many.embedding.lines) == (one.tally, one.embedding.lines)
    assert counts_of(many.embedding) == counts_of(one.embedding)


def test_glove_fits_the_counts_of_the_whole_corpus(cluster, few_rounds, tmp_path):
    settings = {"algorithm": "glove", "epochs": 1, "learning_rate": 1e-9}
    # Distinct counts, so that both number the keys alike and so start alike.
    lines = [f"k{i} k{j} k{i}" for i in range(40) for j in range(i)]
    reading = reading_of(lines, tmp_path)
    assert sharded(cluster, reading, settings).losses == pytest.approx(alone(reading, settings).losses, rel=1e-5)


@pytest.mark.slow
def test_only_changed_rows_travel(cluster, tmp_path):
    rounds = []
    reading = reading_of(["oak elm"] * 50 + [f"alone{key}" for key in range(1000)], tmp_path)
    sharded(cluster, reading, {"min_count": 1, "sample": 0, "epochs": 1, "loss": "hierarchical"}, observe=rounds.append)
    assert 0 < max(finished.merged_bytes for finished in rounds) < 20 * (2 * 100 + 4)


@pytest.mark.slow
def test_more_shards_than_lines(cluster, few_rounds, tmp_path):
    for settings in SKIPGRAM, {"algorithm": "glove", "epochs": 1}:
        trained = sharded(cluster, reading_of(["oak elm " * 20], tmp_path), settings, shards=4)
        assert sorted(trained.embedding.keys) == ["elm", "oak"] and trained.losses[-1] > 0


@pytest.mark.slow
def test_a_continuation_with_subwords_starts_from_its_base(cluster, few_rounds, tmp_path):
    reading = reading_of(planted_topics(), tmp_path)
    base = alone(reading, SKIPGRAM | {"subwords": True}).embedding
    further = sharded(cluster, reading, {"epochs": 1, "learning_rate": 1e-9}, base=base).embedding
    np.testing.assert_allclose(further.vectors[further.keys.rows_of(base.keys)], base.vectors, atol=1e-4)


def test_bad_data_fails_with_its_own_message(cluster, tmp_path):
    with pytest.raises(Invalid, match="No tokens"):
        sharded(cluster, reading_of([""], tmp_path), {})
    reading = reading_of(["oak"], tmp_path)
    reading.sources[0].path.write_bytes(b"oak elm\ncaf\xe9 au lait\n")
    with pytest.raises(Invalid, match="encoding") as refusal:
        sharded(cluster, reading, {})
    assert refusal.value.details["line"] == 2


def test_a_cancelled_job_leaves_nothing_on_the_workers(cluster, few_rounds, tmp_path):
    def cancel(progress):
        if progress.losses:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sharded(cluster, reading_of(planted_topics(), tmp_path), GLOVE, report=cancel)
    workers = list(cluster.workers.values())
    wait_until(lambda: not any(w.state.actors or list(Path(w.local_directory).glob("embedloom-*")) for w in workers))


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.parametrize("settings", [pytest.param(SKIPGRAM, marks=pytest.mark.slow), GLOVE], ids=["skipgram", "glove"])
def test_a_lost_worker_changes_nothing(cluster, few_rounds, tmp_path, settings):
    reading, rounds = reading_of(planted_topics(), tmp_path), []
    with local_cluster(tmp_path) as shrinking:

        def lose_one(finished):
            rounds.append(finished)
            if len(rounds) == 2:
                shrinking.sync(shrinking.workers[0].close)

        survived = sharded(shrinking, reading, settings, observe=lose_one)
    assert survived.embedding.vectors.tobytes() == sharded(cluster, reading, settings).embedding.vectors.tobytes()


@pytest.mark.slow
@pytest.mark.parametrize("delay", [0, 0.03])
def test_a_worker_killed_in_mid_round_changes_nothing(cluster, tmp_path, delay):
    reading, rounds = reading_of(planted_topics(lines=30_000), tmp_path), []
    with local_cluster(tmp_path, processes=True) as killed, Client(killed, set_as_default=False) as client:
        victim = min(client.run(os.getpid).values())

        def kill_one(finished):
            rounds.append(finished)
            if len(rounds) == 2:
                threading.Timer(delay, os.kill, (victim, signal.SIGKILL)).start()

        survived = sharded(killed, reading, SKIPGRAM, observe=kill_one)
        assert victim not in client.run(os.getpid).values()
    assert survived.embedding.vectors.tobytes() == sharded(cluster, reading, SKIPGRAM).embedding.vectors.tobytes()


@pytest.mark.slow
def test_an_absent_scheduler_is_named(tmp_path):
    with socket.socket() as closed, pytest.raises(Unavailable, match="EMBEDLOOM_DASK_ADDRESS"):
        closed.bind(("127.0.0.1", 0))
        train_on_cluster(
            f"tcp://127.0.0.1:{closed.getsockname()[1]}", 2, reading_of(["a"], tmp_path), Params(), tmp_path
        )


@pytest.mark.slow
def test_a_scheduler_that_stops_fails_the_job(tmp_path):
    with local_cluster(tmp_path) as stopping, pytest.raises(Unavailable, match="scheduler"):
        reading = reading_of(planted_topics(), tmp_path)
        sharded(stopping, reading, SKIPGRAM, observe=lambda finished: stopping.sync(stopping.scheduler.close))
