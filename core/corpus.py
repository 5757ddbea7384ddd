"""The encoded corpus: what every trainer reads."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from core.arrays import Doubles, Floats, Ids, Longs
from core.text.phrases import Phrases
from core.text.reader import Reader
from core.vocabulary import Keys, Vocabulary


@dataclass(frozen=True, eq=False)
class Corpus:
    """Lines of token ids, memory-mapped. It holds every token, so runs with any min_count can share it."""

    tokens: Ids
    """Rows of `vocabulary`."""
    offsets: Longs
    """Line i is tokens[offsets[i]:offsets[i + 1]]. No line is empty, and a line may be of any length."""
    vocabulary: Vocabulary
    reader: Reader
    phrases: Phrases | None
    tally: dict[str, int]
    """What became of the input: `rows_read`, `rows_empty`, `tokens`, and a count for each reason to drop a row."""
    layouts: list[dict[str, Any]] = field(default_factory=list)
    """Each way that a file was read, as set or sniffed."""
    notices: list[str] = field(default_factory=list)
    """What the user should know of the input, such as that many rows were dropped."""
    weights: Floats | None = None
    """Of a log with `events.weight`: each token's, above 0."""
    times: Doubles | None = None
    """Of a log with `events.time`, unless phrases are joined: each token's, in seconds since 1970 or a bare order."""
    groups: Ids | None = None
    """Of a log: each line's row of `group_ids`. A group's lines are adjacent, and groups go by their first event."""
    group_ids: Keys | None = None

    @property
    def lines(self) -> int:
        return len(self.offsets) - 1

    def head(self, fraction: float) -> "Corpus":
        """The first part of the corpus, counted anew. Keys keep their ids, so some have count 0 or are out of order."""
        size = max(1, round(len(self.tokens) * fraction))
        offsets = np.append(self.offsets[: np.searchsorted(self.offsets, size)], size)
        counts, documents = np.zeros((2, len(self.vocabulary)), np.int64)
        last_line = np.full(len(counts), -1)
        for start in range(0, size, 1 << 21):
            ids = self.tokens[start : min(size, start + (1 << 21))].astype(np.int64)
            counts += np.bincount(ids, minlength=len(counts))
            lines = np.searchsorted(offsets, np.arange(start, start + len(ids)), side="right") - 1
            pairs = np.sort(lines * len(counts) + ids)
            lines, ids = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(counts))
            documents += np.bincount(ids[lines > last_line[ids]], minlength=len(counts))  # a line may span blocks
            last_line[ids] = lines
        vocabulary = Vocabulary(self.vocabulary.keys, counts, documents)
        tally = self.tally | {"tokens": size}
        return replace(
            self,
            tokens=self.tokens[:size],
            offsets=offsets,
            vocabulary=vocabulary,
            tally=tally,
            weights=None if self.weights is None else self.weights[:size],
            times=None if self.times is None else self.times[:size],
            groups=None if self.groups is None else self.groups[: len(offsets) - 1],
        )
