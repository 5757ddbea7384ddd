"""The function words of a corpus, such as `the` and `or`, told by counts alone and so in any language."""

import numpy as np

from core.arrays import Ids, Longs

_FREQUENT = 5e-4  # of all tokens
_VERY_FREQUENT = 2.5e-3
_LONG_LINE = 30  # tokens


def function_words(counts: Longs, documents: Longs, lines: int, last_tokens: Ids | None = None) -> Longs:
    """The rows of the frequent words that hardly ever end a line, or are spread over long lines as if by chance.

    Frequency alone would take a bank's `card` for one, so it decides only where the lines tell nothing.
    `last_tokens` has the row that ends each line, or each of a sample.
    """
    total = max(1, int(counts.sum()))
    rows = np.flatnonzero(
        (counts >= _FREQUENT * total) & (counts >= 1.5 * total / max(1, int(np.count_nonzero(counts))))
    )
    share = counts[rows] / total
    found = np.zeros(len(rows), bool)
    if last_tokens is not None:
        expected = share * len(last_tokens)
        most = expected * np.where(share >= _VERY_FREQUENT, 0.45, 0.1)  # "What is it for?"
        found |= (expected >= 10) & (np.bincount(last_tokens, minlength=len(counts))[rows] < most)
    if total >= _LONG_LINE * lines:  # a word with a topic is in fewer lines than Poisson's law gives
        found |= (share >= 2 * _FREQUENT) & (documents[rows] >= -0.8 * lines * np.expm1(-counts[rows] / lines))
    return rows[found if found.any() else share >= _VERY_FREQUENT]


def linking_words(counts: Longs, documents: Longs, lines: int, last_tokens: Ids) -> Longs:
    """The function words that need a word after them, as `or` does, and `it` or a frequent noun does not."""
    rows = function_words(counts, documents, lines, last_tokens)
    ends, expected = np.bincount(last_tokens, minlength=len(counts))[rows], counts[rows] / max(1, counts.sum()) * lines
    # Where the lines are too few to tell, only the most frequent words are trusted to be such.
    telling = (expected >= 3) | (counts[rows] >= _VERY_FREQUENT * counts.sum())
    return np.asarray(rows[telling & (ends <= 0.45 * expected)])
