"""Word similarity where each word comes in a sentence (Huang et al. 2012)."""

from typing import Literal

import numpy as np

from core.arrays import Doubles, Floats
from core.evaluation.base import Answers, Inputs, has_vector
from core.evaluation.similarity import correlations, cosines, spearman
from core.evaluation.testsets import TestSetReader
from core.evaluation.word_sets import WordInContext, read_rated_uses
from core.evaluation.words import Lexicon, WordTask
from core.model import Model
from core.search.scan import unit
from core.senses.choice import sense_probabilities, sense_vectors


class SimilarityInContext(WordTask):
    """As `similarity`, where each word's sentence chooses among its senses."""

    metrics = ("spearman", "pearson")

    kind: Literal["similarity_in_context"]
    reader: TestSetReader = TestSetReader()

    def answer(self, model: Model, inputs: Inputs) -> Answers:
        questions = read_rated_uses(self.dataset, self.reader, inputs)
        first, second, ratings = zip(*questions.records, strict=True)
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
        return Answers(covered, outcomes, correlations(outcomes[covered]) | figures | {"read_as": questions.read_as})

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
