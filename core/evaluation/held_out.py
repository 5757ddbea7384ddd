"""A train job's own scores: those of a model with the version's settings that has not seen the log's last events."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from core.corpus import Corpus
from core.embedding import Embedding
from core.evaluation.log_questions import SUITED
from core.evaluation.recommendation import Recommendation, log_in_rows
from core.evaluation.run import score_of
from core.evaluation.tasks import EvaluationTask, Score
from core.model import Model
from core.params import LineShape
from core.search.scan import Mask
from core.training.two_tower.holding_out import hold_out, shape_of
from core.training.two_tower.log import Log
from core.vocabulary import Vocabulary

_MOST_QUESTIONS, _FEWEST_QUESTIONS = 5000, 1000  # of each kind
_MOST_SCORES = 1e8  # questions × items


class Split(NamedTuple):
    """A log, and which of its events are held out."""

    corpus: Corpus
    held: Mask
    shape: LineShape

    @classmethod
    def of(cls, corpus: Corpus, shape: LineShape | None) -> Self:
        """As two-tower holds events out."""
        log = Log.of(corpus.tokens, corpus.offsets, len(corpus.vocabulary), times=corpus.times)
        shape = log.shape() or shape or shape_of(log)
        kept, _ = hold_out(log, shape, _MOST_QUESTIONS, np.random.default_rng(1))
        return cls.beyond(corpus, np.ones(len(log), np.bool_), kept, shape)

    @classmethod
    def beyond(cls, corpus: Corpus, in_log: Mask, kept: Log, shape: LineShape) -> Self:
        """`kept` has the start of each line of the events `in_log`. Those of rare keys are asked about too."""
        places = np.append(np.flatnonzero(in_log), len(in_log))
        first_held = places[np.searchsorted(places, corpus.offsets[:-1]) + kept.lines.lengths]
        held = np.arange(len(in_log)) >= np.repeat(first_held, np.diff(corpus.offsets))
        if kept.times is not None and corpus.times is not None:
            held |= corpus.times > kept.times.max()
        return cls(corpus, held, shape)

    def earlier(self) -> Corpus:
        """The corpus without the held events, counted anew."""
        corpus, kept = self.corpus, ~self.held
        lines = Log.of(np.where(kept, corpus.tokens, -1), corpus.offsets, len(corpus.vocabulary)).lines
        size = len(corpus.vocabulary)
        counts, documents = (np.bincount(rows, minlength=size) for rows in (lines.rows, lines.rows[lines.firsts()]))
        tokens, offsets = lines.rows, np.unique(lines.offsets)
        tokens.flags.writeable = offsets.flags.writeable = False  # like a mapped corpus, or the kernels compile again
        return replace(
            corpus,
            tokens=tokens,
            offsets=offsets,
            vocabulary=Vocabulary(corpus.vocabulary.keys, counts, documents),
            weights=None if corpus.weights is None else corpus.weights[kept],
            times=None if corpus.times is None else corpus.times[kept],
            groups=None,
        )


def held_out_scores(rehearsal: Embedding, split: Split, tasks: Sequence[Recommendation], sha256: str) -> list[Score]:
    """Of a model that has not seen the split's held events. A task for which they give no question has no score."""
    corpus, model = split.corpus, Model.of(rehearsal)
    earlier = log_in_rows(corpus, rehearsal, ~split.held)
    is_timed = earlier.times is not None
    held = dict.fromkeys(SUITED.values() if is_timed else [SUITED[split.shape]], split.held)
    most = int(np.clip(_MOST_SCORES / len(corpus.vocabulary), _FEWEST_QUESTIONS, _MOST_QUESTIONS))
    scores = []
    for task in tasks:
        if answers := task.answer_about(model, corpus, held, split.shape, earlier, most):
            asked = task.model_copy(update={"reader": corpus.reader, "question": answers.figures["question"]})
            identity = [asked.model_dump_json(), sha256, hashlib.sha256(np.packbits(split.held).data).hexdigest()]
            scores.append(score_of(task, replace(answers, figures=answers.figures | {"held_out": True}), identity))
    return scores


def own_score(task: EvaluationTask, scores: Sequence[Score]) -> Score | None:
    """The held-out score that answers this task, which can no longer be put to the version itself."""
    named = ((score, score.task.model_copy(update={"dataset": task.dataset})) for score in scores if score.is_held_out)
    return next((score.model_copy(update={"dataset": task.dataset}) for score, own in named if own == task), None)
