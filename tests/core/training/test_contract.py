"""What holds for every algorithm."""

import hashlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from core.errors import Invalid, TooLarge
from core.limits import Limits
from core.params import Params
from core.training import train as words
from core.training.recommending import train_recommender
from tests.corpora import corpus_of, planted_topics, topic_purity

METHODS = {
    f"{algorithm}-{loss}": {"algorithm": algorithm, "loss": loss, "sample": 0}
    for algorithm in ("skipgram", "cbow")
    for loss in ("negative", "hierarchical", "softmax")
} | {
    "glove": {"algorithm": "glove"},
    "skipgram-subwords": {"algorithm": "skipgram", "subwords": True, "sample": 0},
    "cbow-subwords": {"algorithm": "cbow", "subwords": True, "sample": 0},
    "baskets": {"basket": True, "sample": 0},
    "two-tower-sequences": {"algorithm": "two-tower", "solver": "softmax", "shape": "sequence"},
    "two-tower-baskets": {"algorithm": "two-tower", "solver": "softmax", "shape": "basket"},
    "two-tower-least-squares": {"algorithm": "two-tower", "solver": "least-squares"},
}
# GloVe sees only the pairs that occur, so it needs strays to learn what is rare.
TOPICS = corpus_of(planted_topics(strays=0.1))


def train(corpus, params, limits, scratch, **hooks):
    if params.algorithm == "two-tower":
        return train_recommender(corpus, params, limits, **hooks)
    return words.train(corpus, params, limits, scratch, **hooks)


@pytest.fixture(params=METHODS)
def fit(request, tmp_path):
    def fit(corpus=TOPICS, limits=None, hooks=None, **params):
        if "solver" in METHODS[request.param]:
            params.pop("window", None)
        params = Params(**{"dim": 20, "epochs": 6, "threads": 1} | METHODS[request.param] | params)
        return train(corpus, params, limits or Limits(), tmp_path, **hooks or {})

    return fit


@pytest.mark.parametrize("threads", [1, 3])
def test_planted_topics_are_found_as_the_loss_falls(fit, threads):
    trained = fit(threads=threads)
    assert topic_purity(trained.embedding) > 0.97
    assert len(trained.losses) == 6 and all(0 < loss < 100 for loss in trained.losses)
    assert trained.losses[-1] < 0.97 * trained.losses[0]


@pytest.mark.parametrize(("dim", "window"), [(7, 1), (33, 2), (130, 40)])
def test_any_dim_and_window(fit, dim, window):
    trained = fit(corpus_of(planted_topics(lines=400, length=60, strays=0.1)), dim=dim, window=window)
    assert trained.embedding.vectors.shape == (96, dim)
    assert topic_purity(trained.embedding) > 0.9


def test_the_seed_decides_the_result(fit):
    first, again, other = (fit(epochs=2, seed=seed).embedding.vectors for seed in (5, 5, 6))
    assert first.tobytes() == again.tobytes() != other.tobytes()


def digest_of_every_method(scratch):
    runs = (
        train(TOPICS, Params(dim=20, epochs=1, threads=1, **method), Limits(), Path(scratch))
        for method in METHODS.values()
    )
    return hashlib.sha256(b"".join(run.embedding.vectors.tobytes() for run in runs)).hexdigest()


def test_another_process_gives_the_same_bytes(tmp_path):
    script = f"import runpy; print(runpy.run_path({__file__!r})['digest_of_every_method']({str(tmp_path)!r}))"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=Path(__file__).parents[3])
    assert printed.strip() == digest_of_every_method(tmp_path)


def test_a_report_that_raises_stops_the_run(fit):
    def report(progress):
        if progress.losses or progress.stage == "choosing":
            raise InterruptedError(len(progress.losses))

    with pytest.raises(InterruptedError, match=r"^[01]$"):
        fit(epochs=10_000, hooks={"report": report})


def test_a_resumed_run_equals_an_unbroken_one(fit):
    class AfterTwoEpochs:
        saved, losses = None, ()

        def offer(self, state, losses):
            if len(losses) == 2:
                self.saved, self.losses = {name: matrix.copy() for name, matrix in state.items()}, tuple(losses)

        def restore(self, state):
            for name in self.saved or ():
                state[name][:] = self.saved[name]
            return list(self.losses)

    hooks = {"checkpoints": AfterTwoEpochs()}
    unbroken, resumed = fit(epochs=4, hooks=hooks), fit(epochs=4, hooks=hooks)
    assert resumed.losses == pytest.approx(unbroken.losses)
    np.testing.assert_allclose(resumed.embedding.vectors, unbroken.embedding.vectors, atol=1e-5)


def test_the_end_of_a_very_long_line_is_trained(fit):
    filler = [f"f{word}" for word in np.random.default_rng(0).integers(50, size=10_000)]
    embedding = fit(corpus_of([filler + ["oak", "elm"] * 50]), threads=3, epochs=10).embedding
    unit = embedding.vectors / np.linalg.norm(embedding.vectors, axis=1, keepdims=True)
    assert embedding.keys[np.argsort(unit @ unit[embedding.row("oak")])[-2]] == "elm"


def test_the_highest_rate_gives_finite_vectors_or_names_the_epoch(fit):
    try:
        assert np.isfinite(fit(corpus_of(["oak elm"] * 5000), learning_rate=1).embedding.vectors).all()
    except Invalid as error:
        assert error.code == "diverged" and f"epoch {error.details['epoch']}" in error.message


def test_nothing_to_learn_names_the_counts_and_the_way_out(fit):
    with pytest.raises(Invalid, match=r"20 tokens on 20 lines.*one token"):
        fit(corpus_of(["oak", "elm"] * 10))
    with pytest.raises(Invalid, match=r"4 tokens.*min_count to 2"):
        fit(corpus_of(["oak elm"] * 2), min_count=5)


def test_two_lines_of_two_keys_train(fit):
    for seed in range(5):
        assert len(fit(corpus_of(["oak elm"] * 2), min_count=2, window=1, epochs=30, seed=seed).losses) == 30


def test_a_model_too_large_is_refused_with_a_setting_that_fits(fit):
    limits = Limits(max_job_memory="460MiB")
    with pytest.raises(TooLarge, match="GiB") as refusal:
        fit(limits=limits, dim=65_536)
    assert refusal.value.details["needed_bytes"] > limits.max_job_memory
    assert fit(corpus_of(planted_topics(lines=150)), limits, epochs=1, dim=refusal.value.details["fits"]["dim"]).losses


def test_min_count_and_max_vocab_keep_what_they_drop(fit):
    trained = fit(corpus_of(["oak elm ash"] * 60 + ["oak elm yew"] * 30 + ["oak fir"] * 2), max_vocab=3, min_count=5)
    embedding = trained.embedding
    assert dict(zip(embedding.keys, embedding.counts, strict=True)) == {"oak": 92, "elm": 90, "ash": 60}
    assert dict(zip(embedding.rare.keys, embedding.rare.counts, strict=True)) == {"yew": 30, "fir": 2}
    assert (trained.tally["keys_dropped"], trained.tally["tokens_dropped"]) == (2, 32)


@pytest.mark.parametrize("vectors", ["input", "output", "average"])
def test_served_vectors_come_from_the_raw_matrices(vectors, tmp_path):
    embedding = train(TOPICS, Params(dim=8, epochs=1, vectors=vectors, center=True), Limits(), tmp_path).embedding
    raw = {"input": embedding.weights.input, "output": embedding.weights.output}
    expected = raw.get(vectors, (raw["input"] + raw["output"]) / 2)
    np.testing.assert_allclose(embedding.vectors, expected - expected.mean(axis=0), atol=1e-5)
