"""Do the cosines of the model's text vectors rank pairs of sentences as people do?"""

from typing import Literal

import numpy as np

from core.arrays import Doubles
from core.evaluation.base import Answers, Inputs, has_vector
from core.evaluation.similarity import correlations, cosines, spearman
from core.evaluation.testsets import Sheet, TestSetReader
from core.evaluation.text_task import TextTask
from core.evaluation.word_sets import RatedPair, finite_number, numeric_places, read_rated
from core.model import Model

_RATING = ["score", "relatednessscore", "similarityscore", "similarity", "rating", "label"]
_STS_BENCHMARK = [5, 6, 4]  # its rows begin with a genre, a file, a year and a number


class SentenceSimilarity(TextTask):
    """Spearman's correlation between the cosines of pairs of texts and their ratings, as in STS."""

    metrics = ("spearman", "pearson")

    kind: Literal["sentence_similarity"]
    reader: TestSetReader = TestSetReader()

    def answer(self, model: Model, inputs: Inputs) -> Answers:
        questions = read_rated(self.dataset, self.reader, inputs, "two texts and a rating", 3, _places, _parse)
        first, second, ratings = zip(*questions.records, strict=True)
        left, right = self.vectors(model, first), self.vectors(model, second)
        covered = has_vector(left) & has_vector(right)
        outcomes = np.column_stack([cosines(left, right), ratings])
        return Answers(covered, outcomes, correlations(outcomes[covered]) | {"read_as": questions.read_as})

    def score(self, outcomes: Doubles) -> float | None:
        return spearman(outcomes)


def _parse(first: str, second: str, rating: str) -> RatedPair | None:
    return (
        RatedPair(first, second, value) if first and second and (value := finite_number(rating)) is not None else None
    )


def _places(sheet: Sheet) -> list[int]:
    """The two columns with the most words, and the rating."""
    rows, places = sheet.filled, sheet.places_beside_index(3)
    numeric = numeric_places(rows, places)
    by_words = sorted(places, key=lambda at: (at in numeric, -sum(row.cell(at).count(" ") for row in rows)))
    texts = sorted(by_words[:2])
    if (rating := sheet.named(_RATING)) is not None:
        return [*texts, rating]
    if texts == _STS_BENCHMARK[:2] and _STS_BENCHMARK[2] in numeric:
        return _STS_BENCHMARK
    if len(numeric) > 1:
        way_out = "Set the task's `reader.columns` to the two texts and the rating."
        raise sheet.refusal(f"{sheet.name} has numbers in several columns", way_out)
    return [*texts, (numeric or by_words[2:])[0]]
