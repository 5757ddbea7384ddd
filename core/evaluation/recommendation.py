"""How often do a model's recommendations hold what people went on to choose, beside simpler ways to recommend?"""

from collections.abc import Mapping
from typing import Literal, Self

import numpy as np
from pydantic import Field

from core.arrays import Doubles, Longs
from core.corpus import Corpus
from core.embedding import Embedding
from core.errors import Invalid
from core.evaluation import item_baselines
from core.evaluation.base import Answers, Figures, Inputs, Task, mean
from core.evaluation.leaks import refuse_repeated_sequences, refuse_trained_file
from core.evaluation.log_questions import SUITED, Question, Questions, questions_of, within
from core.evaluation.next_item import reader_for_later_events
from core.model import Model
from core.params import LineShape, TwoTowerParams, Word2VecParams
from core.search.scan import Mask
from core.text.reader import Reader
from core.training.two_tower.bags import Bags
from core.training.two_tower.log import Log

_MOST_QUESTIONS = 10_000  # of each kind; the standard error is then at most 0.005


class Recommendation(Task):
    """The share of held-out questions in which /recommend finds an item that was chosen."""

    metrics = ("hit_rate", "ndcg", "mrr", "precision", "recall", "catalog_coverage")

    kind: Literal["recommendation"]
    k: int = Field(10, ge=1, le=200)
    question: Question | None = None
    """Which of the three gives the score. By default, the one that suits the log."""
    repeat: bool = False
    """Whether a history's own items may be recommended, and count as answers."""
    reader: Reader | None = None
    """By default the version's own, for the events after its `until`."""

    def resolved(self, embedding: Embedding) -> Self:
        reader = reader_for_later_events(self.dataset, self.reader, embedding)
        timed = reader.events is not None and reader.events.time is not None
        question = self.question or (None if timed else "cart" if shape_of(embedding) == "basket" else "next_item")
        return self.model_copy(update={"reader": reader, "question": question})

    def answer(self, model: Model, inputs: Inputs) -> Answers:
        assert self.reader and inputs.encode
        refuse_trained_file(inputs.source(self.dataset), self.reader, model.embedding.reader, inputs.trained_on)
        later = whole = inputs.encode(self.dataset, self.reader)
        if training := inputs.training_corpus():
            refuse_repeated_sequences(self.dataset, later, training)
        if (events := self.reader.events) and events.since:  # earlier events are histories
            from_the_start = self.reader.model_copy(update={"events": events.model_copy(update={"since": None})})
            whole = inputs.encode(self.dataset, from_the_start)
        held: dict[Question, Mask]
        if later.times is None or whole.times is None:
            is_last = np.zeros(len(later.tokens), np.bool_)
            is_last[later.offsets[1:] - 1] = True
            whole, held = later, {"next_item": is_last, "cart": np.ones_like(is_last)}
        else:
            held = dict.fromkeys(SUITED.values(), whole.times >= later.times.min())
        shape = Log.of(whole.tokens, whole.offsets, len(whole.vocabulary), times=whole.times).shape()
        earlier = log_in_rows(training, model.embedding) if training else None
        answers = self.answer_about(model, whole, held, shape, earlier, _MOST_QUESTIONS)
        if answers is None:
            message = (
                f"The held-out events of {self.dataset} give no {self.question or 'recommendation'} question. "
                "Check how the `reader` groups them, and where `until` splits them."
            )
            raise Invalid("too_few_examples", message, dataset=self.dataset)
        return answers

    def answer_about(
        self,
        model: Model,
        corpus: Corpus,
        held: Mapping[Question, Mask],
        shape: LineShape | None,
        earlier: Log | None,
        most: int,
    ) -> Answers | None:
        """`held` has the events that each kind of question is about. The baselines learn from the `earlier` log."""
        rows, answered = rows_of_tokens(corpus, model.embedding), {}
        for question, events in held.items():
            questions = questions_of(question, corpus, events, most, self.repeat)
            if questions.answers.size:
                answered[question] = self._ask(model, questions, rows, earlier)
        suited = SUITED.get(shape) if SUITED.get(shape) in answered else next(iter(answered), None)
        if (main := self.question or suited) is None or main not in answered:
            return None
        by_question = {
            question: {"questions": len(one.covered), "covered": int(one.covered.sum())} | one.figures
            for question, one in answered.items()
        }
        figures = answered[main].figures | {"question": main, "by_question": by_question}
        return Answers(answered[main].covered, answered[main].outcomes, figures)

    def _ask(self, model: Model, questions: Questions, rows: Longs, earlier: Log | None) -> Answers:
        """A question is covered if the model knows one of its answers. Unknown items of a history are passed over."""
        histories, answers = (_known(bags, rows) for bags in (questions.histories, questions.answers))
        covered = answers.lengths > 0
        asked = np.flatnonzero(covered)
        histories, answers, wanted = histories.take(asked), answers.take(asked), questions.answers.lengths[asked]
        repeat, outcomes = self.repeat and questions.ordered, np.zeros_like(covered)

        def hits_of(suggested: Longs) -> Mask:
            listed = Bags.of(np.full(len(suggested), self.k), np.maximum(suggested, 0).ravel())
            return within(listed, answers).reshape(suggested.shape) & (suggested >= 0)

        def figures(suggested: Longs) -> Figures:
            ever = len(np.unique(suggested[suggested >= 0])) / len(model.embedding)
            return _figures(hits_of(suggested), wanted) | {"catalog_coverage": ever}

        suggested = np.full((len(asked), self.k), -1)
        baselines: dict[str, Figures | None] = {"bestsellers": None, "item_knn": None}
        if len(asked):
            suggested = model.recommend_of_rows(histories, questions.ordered, self.k, repeat).rows
            outcomes[asked] = hits_of(suggested).any(axis=1)
        if earlier and len(asked):
            simple = item_baselines.recommended(earlier, histories, questions.ordered, self.k, repeat)
            baselines = {name: figures(theirs) for name, theirs in simple.items()}
        return Answers(covered, outcomes, figures(suggested) | {"baselines": baselines})


def shape_of(embedding: Embedding) -> LineShape | None:
    """What training took a line to be."""
    match embedding.params:
        case TwoTowerParams(shape=shape):
            return shape
        case Word2VecParams(basket=True):
            return "basket"
    return None


def rows_of_tokens(corpus: Corpus, embedding: Embedding) -> Longs:
    """The model's row for each token id, or -1."""
    keys = corpus.vocabulary.keys
    rows = embedding.keys.rows_of(keys)
    for token in np.flatnonzero(rows < 0).tolist():
        rows[token] = -1 if (row := embedding.row(keys[token])) is None else row
    return rows


def log_in_rows(corpus: Corpus, embedding: Embedding, kept: Mask | bool = True) -> Log:
    """Those of the `kept` events whose items the model knows."""
    tokens = np.where(kept, rows_of_tokens(corpus, embedding).astype(np.int32)[corpus.tokens], -1)
    return Log.of(tokens, corpus.offsets, len(embedding), corpus.weights, corpus.times)


def _known(bags: Bags, rows: Longs) -> Bags:
    bags = bags._replace(rows=rows[bags.rows].astype(np.int32))
    return bags.where(bags.rows >= 0)


def _figures(hits: Mask, wanted: Longs) -> Figures:
    """hits: (questions, k). wanted: how many answers each question has."""
    k, found = hits.shape[1], hits.sum(axis=1)
    gains: Doubles = 1 / np.log2(np.arange(2, k + 2))
    return {
        "hit_rate": mean(found > 0),
        "ndcg": mean(hits @ gains / gains.cumsum()[np.minimum(wanted, k) - 1]),
        "mrr": mean((found > 0) / (1 + hits.argmax(axis=1))),
        "precision": mean(found / k),
        "recall": mean(found / wanted),
    }
