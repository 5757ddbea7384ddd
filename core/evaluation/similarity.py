"""Do the model's cosines rank pairs of words as people do?"""

from typing import Literal

import numpy as np

from core.arrays import Doubles, Floats
from core.evaluation.base import Answers, Figures, Inputs, has_vector
from core.evaluation.testsets import rating, read_records
from core.evaluation.words import Lexicon, WordTask
from core.model import Model
from core.search.scan import unit


class Similarity(WordTask):
    """Spearman's correlation between the cosines of pairs of words and their ratings."""

    metrics = ("spearman", "pearson")

    kind: Literal["similarity"]

    def answer(self, model: Model, inputs: Inputs) -> Answers:
        first, second, ratings = zip(*read_records(self.dataset, inputs, _parse, "two words and a rating"), strict=True)
        lexicon = Lexicon(model.embedding, self.ignore_case)
        left, right = lexicon.vectors(first), lexicon.vectors(second)
        covered = has_vector(left) & has_vector(right)
        outcomes = np.column_stack([cosines(left, right), ratings])
        return Answers(covered, outcomes, correlations(outcomes[covered]))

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


def _parse(row: list[str]) -> tuple[str, str, float] | None:
    """Further columns are ignored. SimLex-999 has a letter, the part of speech, before the rating."""
    place = 3 if len(row) > 3 and len(row[2]) == 1 and row[2].isalpha() else 2
    value = rating(row[place]) if len(row) > place else None
    return (row[0], row[1], value) if value is not None and row[0] and row[1] else None
