"""Seeded inputs of any size, with Zipf's frequencies and some topics to learn."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from gensim.models import FastText
from gensim.models.fasttext import save_facebook_model
from pyarrow import csv

from core.arrays import Longs

TOPICS = 20
_LETTERS = 5
_ON_TOPIC = 0.7


class Language:
    """Key k is about the k-th most frequent, and belongs to topic k mod TOPICS."""

    def __init__(self, size: int) -> None:
        self.size, self.random = size, np.random.default_rng(size)
        digits = (np.arange(size)[:, None] * 7919 // 26 ** np.arange(_LETTERS)) % 26  # 7919 spreads the spellings
        self._letters = (digits + ord("a")).astype(np.uint8)
        self.keys: list[str] = self._letters.view(f"S{_LETTERS}").ravel().astype(str).tolist()

    def draw(self, lines: int, length: int) -> Longs:
        """(lines, length) keys. Line i is about topic i mod TOPICS."""
        ranks = (self.size ** self.random.random((lines, length))).astype(np.int64)
        on_topic = ranks - ranks % TOPICS + np.arange(lines)[:, None] % TOPICS
        return np.where(self.random.random(ranks.shape) < _ON_TOPIC, on_topic, ranks)

    def words(self, lines: int, length: int) -> list[list[str]]:
        return [[self.keys[key] for key in line] for line in self.draw(lines, length).tolist()]

    def text(self, tokens: int, length: int) -> bytes:
        """Every key occurs."""
        drawn = self.draw(tokens // length, length)
        drawn.ravel()[:: drawn.size // self.size][: self.size] = self.random.permutation(self.size)
        spaced = np.pad(self._letters, [(0, 0), (0, 1)], constant_values=ord(" "))[drawn]
        spaced[:, -1, -1] = ord("\n")
        return spaced.tobytes()

    def write_events(self, events: int, path: Path) -> None:
        """Sessions of ten, over the year 2025, with the rows in no order."""
        items, order = self.draw(events // 10, 10).ravel(), self.random.permutation(events)
        seconds = 1_735_689_600 + order // 10 * (365 * 86_400 * 10 / events) + order % 10
        columns = {"user": order // 10, "item": items[order], "time": seconds.astype("datetime64[s]")}
        csv.write_csv(pa.table(columns), path)

    def write_fasttext(self, keys: int, path: Path) -> None:
        model = FastText(vector_size=100, bucket=10 * keys, min_count=1)
        model.build_vocab([self.keys[:keys]])
        save_facebook_model(model, str(path))

    def test_sets(self, questions: int) -> dict[str, str]:
        """By the kind of evaluation. Ratings are noise; labels and tags follow the topics."""
        ratings, topic = self.random.random(questions), {key: row % TOPICS for row, key in enumerate(self.keys)}
        sentences = self.words(questions, 20)

        def marked(words: list[str]) -> str:
            return " ".join([f"<b> {words[0]} </b>", *words[1:]])

        rows = {
            "analogy": [": all", *map(" ".join, self.words(2 * questions, 4))],
            "similarity": [f"{a}\t{b}\t{rating}" for (a, b, *_), rating in zip(sentences, ratings, strict=True)],
            "similarity_in_context": [
                f"{n}\t{a[0]}\tn\t{b[0]}\tn\t{marked(a)}\t{marked(b)}\t{ratings[n]}"
                for n, (a, b) in enumerate(zip(sentences[::2], sentences[1::2], strict=True))
            ],
            "classification": [f"topic{n % TOPICS}\t{' '.join(words)}" for n, words in enumerate(sentences)],
            "tagging": [
                "".join(f"{word}\t{'O' if topic[word] > 2 else f'B-T{topic[word]}'}\n" for word in words)
                for words in sentences[: questions // 3]
            ],
        }
        return {kind: "\n".join(lines) + "\n" for kind, lines in rows.items()}
