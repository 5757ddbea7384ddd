"""Word similarity where each word comes in a sentence (Huang et al. 2012)."""

import re
from typing import Literal, NamedTuple

import numpy as np

from core.arrays import Doubles, Floats
from core.evaluation.base import Answers, Inputs, has_vector
from core.evaluation.similarity import correlations, cosines, spearman
from core.evaluation.testsets import rating, read_records
from core.evaluation.words import Lexicon, WordTask
from core.model import Model
from core.search.scan import unit
from core.senses.choice import sense_probabilities, sense_vectors

_MARK = re.compile("</?b>", re.IGNORECASE)


class WordInContext(NamedTuple):
    """A word, and the text on either side of it."""

    word: str
    before: str
    after: str


class SimilarityInContext(WordTask):
    """As `similarity`, where each word's sentence chooses among its senses."""

    metrics = ("spearman", "pearson")

    kind: Literal["similarity_in_context"]

    def answer(self, model: Model, inputs: Inputs) -> Answers:
        expected = "an id, two words each with its part of speech, two contexts that mark them with <b>, and a rating"
        first, second, ratings = zip(*read_records(self.dataset, inputs, _parse, expected), strict=True)
        embedding = model.embedding
        lexicon = Lexicon(embedding, self.ignore_case)
        left, right = (lexicon.vectors(use.word for use in uses) for uses in (first, second))
        covered = has_vector(left) & has_vector(right)
        plain = np.column_stack([cosines(left, right), ratings])
        outcomes = plain.copy()
        if embedding.senses is not None:
            # AvgSimC: Σ p(i) p(j) cos(i, j) over both words' senses, which is the product of these two means.
            outcomes[:, 0] = np.vecdot(_mean_senses(first, left, lexicon), _mean_senses(second, right, lexicon))
        figures = {"senses": embedding.senses is not None, "baselines": {"without_context": spearman(plain[covered])}}
        return Answers(covered, outcomes, correlations(outcomes[covered]) | figures)

    def score(self, outcomes: Doubles) -> float | None:
        return spearman(outcomes)


def _mean_senses(uses: tuple[WordInContext, ...], plain: Floats, lexicon: Lexicon) -> Floats:
    """(uses, dim): each word's unit sense vectors, weighted by their probability in its context."""
    embedding, means = lexicon.embedding, unit(plain)
    tokens = embedding.tokenizer.tokens
    for place, use in enumerate(uses):
        if (row := lexicon.row(use.word)) >= 0:
            probabilities = sense_probabilities(embedding, row, tokens(use.before), tokens(use.after))
            means[place] = probabilities @ unit(sense_vectors(embedding, row))
    return means


def _parse(row: list[str]) -> tuple[WordInContext, WordInContext, float] | None:
    if len(row) < 8 or (value := rating(row[7])) is None:
        return None
    first, second = _MARK.split(row[5]), _MARK.split(row[6])
    if min(len(first), len(second)) < 3:
        return None
    left = WordInContext(row[1], first[0], " ".join(first[2:]))
    return left, WordInContext(row[3], second[0], " ".join(second[2:])), value
