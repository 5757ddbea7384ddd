"""Given the item before it, is the last item of a held-out sequence among the model's first k suggestions?"""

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
from core.model import Model
from core.tables.opening import is_table
from core.tables.streams import extension
from core.text.reader import Reader

_MAX_QUESTIONS = 50_000  # spread evenly over the data; the standard error is then at most 0.002


class NextItem(Task):
    """The share of held-out sequences whose last item is suggested for the one before it."""

    metrics = ("hit_rate", "mrr", "ndcg")

    kind: Literal["next_item"]
    k: int = Field(10, ge=1, le=200)
    query: Literal["contexts", "neighbors"] | None = None
    """The call that makes the suggestions. By default `contexts`, unless the version is an import that lacks it."""
    reader: Reader | None = None
    """By default the version's own, for the events after its `until`."""

    def resolved(self, embedding: Embedding) -> Self:
        return self.model_copy(update={"reader": reader_for_later_events(self.dataset, self.reader, embedding)})

    def answer(self, model: Model, inputs: Inputs) -> Answers:
        assert self.reader and inputs.encode
        embedding = model.embedding
        refuse_trained_file(inputs.source(self.dataset), self.reader, embedding.reader, inputs.trained_on)
        test, training = inputs.encode(self.dataset, self.reader), inputs.training_corpus()
        if training:
            refuse_repeated_sequences(self.dataset, test, training)
        questions = last_steps(test)
        if not len(questions):
            message = f"No sequence of {self.dataset} has two different items. Check how the `reader` groups them."
            raise Invalid("too_few_examples", message, dataset=self.dataset)
        rows = np.array([-1 if (row := embedding.row(key)) is None else row for key in test.vocabulary.keys])
        covered = rows[questions].min(axis=1) >= 0
        given, wanted = rows[questions[covered]].T
        distinct, places = np.unique(given, return_inverse=True)

        def ranks(suggestions: Longs) -> Doubles:
            """The wanted item's rank among each question's suggestions: from 1, and infinite for a miss."""
            found = suggestions[places] == wanted[:, None]
            return np.where(found.any(axis=1), found.argmax(axis=1) + 1, np.inf)

        query = self.query or ("contexts" if embedding.weights or embedding.recommender else "neighbors")
        suggest = model.contexts_of_rows if query == "contexts" else model.neighbors_of_rows
        found = ranks(suggest(distinct, self.k).rows)
        together = item_baselines.most_often_near(training, embedding.keys, distinct, self.k) if training else None
        baselines = {
            "popularity": _figures(ranks(item_baselines.most_popular(len(embedding), distinct, self.k))),
            "cooccurrence": None if together is None else _figures(ranks(together)),
        }
        hits = np.zeros_like(covered)
        hits[covered] = np.isfinite(found)
        return Answers(covered, hits, _figures(found) | {"query": query, "baselines": baselines})


def reader_for_later_events(dataset: str, given: Reader | None, embedding: Embedding) -> Reader:
    """The reader that was given, or else the version's own; either way, from where its training stopped."""
    own = embedding.reader or Reader(tokenizer="whitespace")
    reader = given or own.model_copy(update={"phrases": False})
    if not given and _is_lines(dataset, own):
        tokenizer = "whitespace" if own.events else own.tokenizer
        reader = Reader(
            tokenizer=tokenizer, encoding=own.encoding, tokenizer_rules=own.tokenizer_rules, markup=own.markup
        )
    if own.events and (events := reader.events) and events.time and not (given and events.since):
        times = {"since": own.events.until, "until": events.until if given else None}
        reader = reader.model_copy(update={"events": events.model_copy(update=times)})
    return reader


def _is_lines(dataset: str, own: Reader) -> bool:
    """Whether a test set has a sequence on each line, rather than being a table like the one that was trained on."""
    plain_text = extension(dataset) in ("", ".txt") and not (own.table or own.delimiter)
    return not is_table(dataset) and (not own.columns or plain_text)


def last_steps(corpus: Corpus) -> Longs:
    """(questions, 2): the ids of each sequence's last two items. An item that repeats itself at once counts once."""
    changes = np.flatnonzero(corpus.tokens[1:] != corpus.tokens[:-1])  # places whose successor differs
    last = np.searchsorted(changes, corpus.offsets[1:] - 1) - 1
    before = changes[last[last >= 0]]
    before = before[before >= corpus.offsets[:-1][last >= 0]]
    before = before[np.linspace(0, len(before) - 1, min(len(before), _MAX_QUESTIONS)).round().astype(np.int64)]
    return np.column_stack([corpus.tokens[before], corpus.tokens[before + 1]]).astype(np.int64)


def _figures(ranks: Doubles) -> Figures:
    return {"hit_rate": mean(np.isfinite(ranks)), "mrr": mean(1 / ranks), "ndcg": mean(1 / np.log2(1 + ranks))}
