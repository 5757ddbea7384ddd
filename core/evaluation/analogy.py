"""a is to b as c is to what? (Mikolov et al. 2013)"""

from typing import Literal

import numpy as np
from pydantic import Field

from core.arrays import Longs
from core.embedding import Embedding
from core.evaluation.base import Answers, Inputs, mean
from core.evaluation.testsets import bad_test_set, read_records
from core.evaluation.words import Lexicon, WordTask
from core.search.analogy import Method
from core.search.scan import unit

_BLOCK_CELLS = 1 << 22  # cosines held at once
_EPSILON = 1e-6


class Analogy(WordTask):
    metrics = ("semantic", "syntactic")

    kind: Literal["analogy"]
    method: Method = "add"
    """3CosAdd or 3CosMul."""
    restrict: int | None = Field(30_000, ge=4)
    """Ask about, and answer with, only this many of the most frequent keys. Null for all of them."""

    def answer(self, embedding: Embedding, inputs: Inputs) -> Answers:
        words, headings = read_analogies(self.dataset, inputs)
        lexicon = Lexicon(embedding, self.ignore_case, self.restrict)
        rows = lexicon.rows(words).reshape(-1, 4)
        covered = (rows >= 0).all(axis=1)
        correct = np.zeros_like(covered)
        if covered.any():
            correct[covered] = solve(rows[covered, :3], lexicon, self.method) == rows[covered, 3]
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


def solve(questions: Longs, lexicon: Lexicon, method: Method) -> Longs:
    """The best row for each (a, b, c), other than those three; -1 if there is none.

    Both methods maximise toward[b] - away[a] + toward[c]: of cosines, or of their logarithms. A test set asks
    thousands of questions about a few hundred words, so the cosines are computed for each word, not each question.
    """
    words, places = np.unique(questions, return_inverse=True)
    a, b, c = places.reshape(-1, 3).T
    order = np.lexsort((b, a))
    same_pair = np.split(order, np.flatnonzero(np.diff((a * len(words) + b)[order])) + 1)
    queries = unit(lexicon.embedding.vectors[words])
    best, best_score = np.full(len(a), -1), np.full(len(a), -np.inf, np.float32)
    width = max(256, _BLOCK_CELLS // len(words))
    for start in range(0, lexicon.size, width):
        candidates = lexicon.representatives[start : start + width]
        keys = unit(lexicon.embedding.vectors[start : start + len(candidates)])
        cosines = queries @ keys.T
        if method == "mul":
            shifted = np.maximum((1 + cosines) / 2, np.float32(1e-30))
            toward, away = np.log(shifted), np.log(shifted + np.float32(_EPSILON))
        else:
            toward, away = cosines, cosines.copy()
        toward[:, ~keys.any(axis=1)] = -np.inf
        columns = np.flatnonzero(np.isin(candidates, words))
        own = np.searchsorted(words, candidates[columns]), columns
        toward[own], away[own] = -np.inf, np.inf
        for group in same_pair:
            scores = toward[c[group]]
            scores += toward[b[group[0]]] - away[a[group[0]]]
            top = scores.argmax(axis=1)
            top_score = scores[np.arange(len(group)), top]
            better = top_score > best_score[group]
            best[group[better]], best_score[group[better]] = candidates[top[better]], top_score[better]
    return best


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
