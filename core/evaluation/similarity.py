"""Do the model's cosines rank pairs of words as people do?"""

from typing import Literal

import numpy as np

from core.arrays import Doubles, Floats
from core.evaluation.base import Answers, Figures, Inputs, has_vector
from core.evaluation.testsets import TestSetReader
from core.evaluation.word_sets import read_rated_pairs
from core.evaluation.words import Lexicon, WordTask
from core.model import Model
from core.search.scan import unit


class Similarity(WordTask):
    """Spearman's correlation between the cosines of pairs of words and their ratings."""

    metrics = ("spearman", "pearson")

    kind: Literal["similarity"]
    reader: TestSetReader = TestSetReader()

    def answer(self, model: Model, inputs: Inputs) -> Answers:
        questions = read_rated_pairs(self.dataset, self.reader, inputs)
        first, second, ratings = zip(*questions.records, strict=True)
        lexicon = Lexicon(model.embedding, self.ignore_case)
        left, right = lexicon.vectors(first), lexicon.vectors(second)
        covered = has_vector(left) & has_vector(right)
        outcomes = np.column_stack([cosines(left, right), ratings])
        return Answers(covered, outcomes, correlations(outcomes[covered]) | {"read_as": questions.read_as})

    def score(self, outcomes: Doubles) -> float | None:
        return spearman(outcomes)


def cosines(left: Floats, right: Floats) -> Doubles:
    """Row by row; 0 beside a zero vector."""
    return np.asarray(np.vecdot(unit(left), unit(right)), np.float64)


def correlations(pairs: Doubles) -> Figures:
    return {"spearman": spearman(pairs), "pearson": pearson(pairs)}


def pearson(pairs: Doubles) -> float | None:
    """Of (n, 2) values. None where it is undefined."""
    return float(np.ravel(np.corrcoef(pairs.T))[1]) if len(pairs) and np.ptp(pairs, axis=0).all() else None


def spearman(pairs: Doubles) -> float | None:
    return pearson(np.column_stack([_ranks(column) for column in pairs.T]))


def _ranks(values: Doubles) -> Doubles:
    """Ties share their mean rank. Importing scipy.stats for this would take longer than a small training job."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(np.cumsum(counts) - (counts - 1) / 2)[places]
