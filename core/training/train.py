"""One run of word2vec or GloVe: choose the keys, check that it fits, run the epochs, and make the embedding."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from core.arrays import Floats
from core.corpus import Corpus
from core.embedding import Embedding, Weights
from core.errors import Invalid
from core.limits import Limits
from core.params import GloveParams, Params, ResolvedParams, Word2VecParams, WordVectorParams
from core.progress import Progress, Report, ignore
from core.training.continuation import keep_old_knowledge
from core.training.defaults import resolve
from core.training.divergence import check_loss, check_weights
from core.training.glove import Glove
from core.training.memory import OVERHEAD, fit_into_memory
from core.training.selection import select_keys
from core.training.softmax import Softmax
from core.training.trainer import Start, Trainer, TrainingTask
from core.training.word2vec import Word2Vec


@dataclass(frozen=True, eq=False)
class Trained:
    """The outcome of a run."""

    embedding: Embedding
    losses: list[float]
    tally: dict[str, int]
    """The corpus's, and what min_count and max_vocab dropped."""
    notices: list[str] = field(default_factory=list)
    layouts: list[dict[str, Any]] = field(default_factory=list)
    """As a `Corpus` has them."""


class Checkpoints(Protocol):
    """Where a run saves its matrices, so that another attempt can go on from them."""

    def restore(self, state: dict[str, Floats]) -> list[float]:
        """Overwrite `state` with the last checkpoint, if there is one, and return the losses of its epochs."""

    def offer(self, state: dict[str, Floats], losses: list[float]) -> None:
        """Called between epochs. Whether to save is the implementation's choice."""


def trainer_for(params: WordVectorParams) -> type[Trainer[Any]]:
    match params:
        case GloveParams():
            return Glove
        case Word2VecParams(loss="softmax"):
            return Softmax
        case Word2VecParams():
            return Word2Vec


def train(
    corpus: Corpus,
    given: Params,
    limits: Limits,
    scratch: Path,
    report: Report = ignore,
    base: Embedding | None = None,
    checkpoints: Checkpoints | None = None,
    make_trainer: Callable[[TrainingTask[Any]], Trainer[Any]] | None = None,
) -> Trained:
    """Train from nothing, or further from `base`, for which `continuation.inherit` gives the params."""
    params = resolve(given, corpus)
    if isinstance(params, GloveParams) and corpus.reader.events and corpus.reader.events.weight:
        raise Invalid("invalid_request", "GloVe counts every event alike. Leave reader.events.weight out.")
    keys = select_keys(corpus.vocabulary, params, base)
    params = fit_into_memory(trainer_for(params), keys.kept, params, limits.max_job_memory)
    start = Start(base.weights, base.subwords, keys.base_rows) if base and base.weights else None
    memory = limits.max_job_memory - OVERHEAD
    task = TrainingTask(
        tokens=corpus.tokens,
        offsets=corpus.offsets,
        rows=keys.rows,
        vocabulary=keys.kept,
        params=params,
        scratch=scratch,
        memory=memory,
        report=report,
        start=start,
        token_weights=corpus.weights,
    )
    report(Progress(stage="preparing"))
    trainer = (make_trainer or trainer_for(params))(task)
    losses = _run_epochs(trainer, task, corpus, checkpoints)
    weights, subwords = trainer.result()
    if base:
        keep_old_knowledge(base, keys.base_rows, keys.kept.counts, weights, subwords)
    vectors, center = _served(weights, params)
    embedding = Embedding(
        keys=keys.kept.keys,
        vectors=vectors,
        counts=keys.kept.counts,
        documents=keys.kept.documents,
        lines=corpus.lines + (base.lines or 0 if base else 0),
        rare=keys.rare,
        weights=weights,
        center=center,
        subwords=subwords,
        params=params,
        reader=corpus.reader,
        phrases=corpus.phrases,
    )
    return Trained(embedding, losses, corpus.tally | keys.dropped(corpus.vocabulary), corpus.notices, corpus.layouts)


def _run_epochs(
    trainer: Trainer[Any], task: TrainingTask[Any], corpus: Corpus, checkpoints: Checkpoints | None
) -> list[float]:
    epochs, tokens = task.params.epochs, int(corpus.vocabulary.counts.sum())
    losses = checkpoints.restore(trainer.state) if checkpoints else []
    resumed_at, started = len(losses), time.perf_counter()

    def tick(epoch: int, share: float) -> None:
        pace = (epoch + share - resumed_at) / (time.perf_counter() - started)  # epochs a second
        task.report(
            Progress(
                stage="training",
                percent=100 * (epoch + share) / epochs,
                tokens_per_second=round(pace * tokens),
                seconds_left=round((epochs - epoch - share) / pace, 1) if pace else None,
                losses=losses,
            )
        )

    keys, has_learnt = len(task.vocabulary), bool(losses)
    for epoch in range(resumed_at, epochs):
        loss, examples = trainer.run(epoch, epoch + 1, partial(tick, epoch))
        if examples:
            has_learnt = True
            losses.append(loss / examples)
            check_loss(losses, examples, keys, task.params)
        elif has_learnt or (isinstance(task.params, Word2VecParams) and corpus.lines < tokens and epoch + 1 < epochs):
            # Windows are cut at random, so an epoch of a tiny corpus may have no pair. The model stays as it was.
            losses.append(losses[-1] if losses else task.params.untrained_loss(keys))
        else:
            raise _nothing_to_learn(corpus, task.params)
        if checkpoints and has_learnt and epoch + 1 < epochs:
            checkpoints.offer(trainer.state, losses)
    check_weights(trainer.state.values(), task.params)
    tick(epochs, 0)
    return losses


def _nothing_to_learn(corpus: Corpus, params: ResolvedParams) -> Invalid:
    tokens = int(corpus.vocabulary.counts.sum())
    if corpus.lines == tokens:
        cause = "every line holds one token. Put related tokens on one line, or group them with reader.events"
    else:
        cause = f"no line kept two tokens. Lower params.min_count from {params.min_count}"
        cause += ", or set params.sample to 0" if isinstance(params, Word2VecParams) and params.sample else ""
    message = f"The corpus has {tokens:,} tokens on {corpus.lines:,} lines, and no pair to learn from: {cause}."
    return Invalid("no_pairs", message, tokens=tokens, lines=corpus.lines)


def _served(weights: Weights, params: WordVectorParams) -> tuple[Floats, Floats | None]:
    if params.vectors == "average":
        vectors = (weights.input + weights.output) / np.float32(2)
    else:
        vectors = np.array(weights.input if params.vectors == "input" else weights.output, order="C")
    if not params.center:
        return vectors, None
    center = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    vectors -= center
    return vectors, center
