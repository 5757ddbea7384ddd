"""a is to b as c is to what? (Mikolov et al. 2013)"""

from typing import Literal

import numpy as np
from pydantic import Field

from core.evaluation.base import Answers, Inputs, mean
from core.evaluation.testsets import bad_test_set, read_records
from core.evaluation.words import Lexicon, WordTask
from core.model import Model
from core.search.analogy import Method


class Analogy(WordTask):
    """The share of analogies whose best answer is the expected word."""

    metrics = ("semantic", "syntactic")

    kind: Literal["analogy"]
    method: Method = "add"
    """3CosAdd or 3CosMul."""
    restrict: int | None = Field(30_000, ge=4)
    """Ask about, and answer with, only this many of the most frequent keys. Null for all of them."""

    def answer(self, model: Model, inputs: Inputs) -> Answers:
        from core.evaluation.analogy_kernel import best_answers  # the API imports this module, and never Numba

        words, headings = read_analogies(self.dataset, inputs)
        lexicon = Lexicon(model.embedding, self.ignore_case, self.restrict)
        rows = lexicon.rows(words).reshape(-1, 4)
        covered = rows.min(axis=1) >= 0
        correct = np.zeros_like(covered)
        if covered.any():
            correct[covered] = best_answers(rows[covered, :3], lexicon, self.method) == rows[covered, 3]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(headings))}
        section = np.array([numbers[name] for name in headings])
        syntactic = np.array([name.lower().startswith(("gram", "syn")) for name in numbers])[section]
        sections = [
            {"name": name, "score": mean(correct[within & covered]), "coverage": mean(covered[within])}
            | {"questions": int(within.sum())}
            for name, within in ((name, section == number) for name, number in numbers.items())
        ]
        totals = {"semantic": mean(correct[covered & ~syntactic]), "syntactic": mean(correct[covered & syntactic])}
        return Answers(covered, correct, {"correct": int(correct.sum())} | totals | {"sections": sections})


def read_analogies(name: str, inputs: Inputs) -> tuple[list[str], list[str]]:
    """Four words for each question, in one flat list, and each question's section."""
    expected = "four words, or a heading such as `: capitals`"
    words: list[str] = []
    headings: list[str] = []
    heading = ""
    for record in read_records(name, inputs, _parse, expected):
        if isinstance(record, str):
            heading = record
        else:
            words += record
            headings.append(heading)
    if not words:
        raise bad_test_set(name, "a question of four words")
    return words, headings


def _parse(row: list[str]) -> str | list[str] | None:
    if row and row[0].startswith(":") and (row[0][1:2] in ("", " ") or len(row) != 4):
        return " ".join(row)[1:].strip()
    return row if len(row) == 4 and all(row) else None
