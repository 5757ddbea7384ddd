"""a is to b as c is to what? (Mikolov et al. 2013)"""

import re
from functools import cache
from itertools import compress
from typing import Literal

import numpy as np
from pydantic import Field

from core.evaluation.base import Answers, Inputs, mean
from core.evaluation.testsets import TestSetReader
from core.evaluation.word_sets import read_analogies
from core.evaluation.words import Lexicon, WordTask
from core.model import Model
from core.search.analogy import Method


class Analogy(WordTask):
    """The share of analogies whose best answer is the expected word."""

    metrics = ("semantic", "syntactic")

    kind: Literal["analogy"]
    reader: TestSetReader = TestSetReader()
    method: Method = "add"
    """3CosAdd or 3CosMul."""
    restrict: int | None = Field(30_000, ge=4)
    """Ask about, and answer with, only this many of the most frequent keys. Null for all of them."""

    def answer(self, model: Model, inputs: Inputs) -> Answers:
        from core.evaluation.analogy_kernel import best_answers  # the API imports this module, and never Numba

        questions = read_analogies(self.dataset, self.reader, inputs)
        lexicon = Lexicon(model.embedding, self.ignore_case, self.restrict)
        *asked, answers, headings = zip(*questions.records, strict=True)
        rows = np.column_stack([lexicon.rows(list(words)) for words in asked])
        right_rows = list(map(cache(lambda words: set(map(lexicon.row, words)) - {-1}), answers))
        covered = (rows.min(axis=1) >= 0) & np.fromiter(map(bool, right_rows), bool)
        correct = np.zeros_like(covered)
        if covered.any():
            best = best_answers(rows[covered], lexicon, self.method).tolist()
            correct[covered] = [row in right for row, right in zip(best, compress(right_rows, covered), strict=True)]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(headings))}
        section = np.array([numbers[name] for name in headings])
        syntactic = np.array([bool(re.search("^gram|^syn|morpholog", name.lower())) for name in numbers])[section]
        sections = [
            {"name": name, "score": mean(correct[within & covered]), "coverage": mean(covered[within])}
            | {"questions": int(within.sum())}
            for name, within in ((name, section == number) for name, number in numbers.items())
        ]
        totals = {"semantic": mean(correct[covered & ~syntactic]), "syntactic": mean(correct[covered & syntactic])}
        figures = {"correct": int(correct.sum()), **totals, "sections": sections, "read_as": questions.read_as}
        return Answers(covered, correct, figures)
