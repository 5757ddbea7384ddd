"""Questions that training never saw, and how well some vectors answer them."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Longs
from core.search.scan import unit
from core.training.two_tower.bags import Integers

_SPAN_WORDS = 4, 16
_READ_CHARACTERS = 3000  # of a document
_UNSPACED_WORD = 2  # characters, in a script without spaces
_QUESTIONS_AT_ONCE = 256


class Spans(NamedTuple):
    """A few words cut out of each of some documents, and what is left of each. A span should find its rest."""

    spans: list[str]
    rests: list[str]


def cut_spans(documents: list[str], most: int, random: np.random.Generator) -> Spans:
    cut = Spans([], [])
    for place in random.permutation(len(documents))[:most].tolist():
        text, joint = documents[place][:_READ_CHARACTERS], " "
        if len(words := text.split()) < len(text) // 30:
            words, joint = [text[at : at + _UNSPACED_WORD] for at in range(0, len(text), _UNSPACED_WORD)], ""
        if length := min(int(random.integers(*_SPAN_WORDS, endpoint=True)), len(words) // 2):
            start = int(random.integers(len(words) - length + 1))
            cut.spans.append(joint.join(words[start : start + length]))
            cut.rests.append(joint.join(words[:start] + words[start + length :]))
    return cut


def ranks_of(queries: Floats, candidates: Floats, answers: Integers) -> Longs:
    """For each query, the rank of its answer, from 1, among the candidates, by cosine. A tie counts against it."""
    directions, found = unit(candidates), [np.zeros(0, np.int64)]
    for start in range(0, len(queries), _QUESTIONS_AT_ONCE):
        some = slice(start, start + _QUESTIONS_AT_ONCE)
        scores = queries[some] @ directions.T
        found.append((scores >= np.take_along_axis(scores, answers[some, None], axis=1)).sum(axis=1))
    return np.concatenate(found)
