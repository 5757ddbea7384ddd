"""What a key occurs with, by the model's own prediction from its input and output vectors."""

import numpy as np

from core.arrays import Floats, Ids, Longs
from core.embedding import Embedding
from core.errors import Invalid
from core.params import Word2VecParams
from core.search.scan import Hits, Mask, joined, scan


class Contexts:
    """A model's predictions of contexts. The score of key j as a context of key i is:

    negative sampling    input[i] · output[j] + ns_exponent · log count[j], which is log P(j | i) plus a constant
    either softmax       log P(j | i)
    GloVe                input[i] · output[j] + both biases, which is the log of their weighted co-occurrence count
    """

    def __init__(self, embedding: Embedding) -> None:
        weights, params, counts = embedding.weights, embedding.params, embedding.counts
        if weights is None or params is None or counts is None:
            message = (
                "contexts needs output vectors and counts, which this version lacks. "
                "Ask for neighbors instead, or use a version that was trained on text or events."
            )
            raise Invalid("missing_output_vectors", message)
        self.weights = weights
        self.center = embedding.center
        self.size = len(embedding)
        self.levels = None if weights.tree is None else _levels(weights.tree)
        self.bias = weights.output_bias
        if isinstance(params, Word2VecParams) and params.loss == "negative":
            self.bias = (params.ns_exponent * np.log(np.maximum(counts, 1))).astype(np.float32)

    def inputs(self, rows: Longs) -> Floats:
        """(rows, dim + 1): each key's input vector, then its bias. The mean of several stands for a basket."""
        bias = self.weights.input_bias
        return np.column_stack([self.weights.input[rows], np.zeros(len(rows), "f") if bias is None else bias[rows]])

    def composed_input(self, vector: Floats) -> Floats:
        """The same for a word without a row, given what `Embedding.compose` made of it."""
        return np.append(vector if self.center is None else vector + self.center, np.float32(0))

    def top(self, inputs: Floats, k: int, exclude: Longs | None = None, allowed: Mask | None = None) -> Hits:
        """The k likeliest contexts of each of `inputs`. `exclude` and `allowed` are as in `scan`."""
        if (bias := self.bias) is not None:

            def score(some: slice, keys: slice | Longs) -> Floats:
                scores: Floats = inputs[some, :-1] @ self.weights.output[keys].T
                scores += bias[keys]
                scores += inputs[some, -1:]
                return scores

            return scan(score, len(inputs), self.size, k, exclude, allowed)

        def top_of_one(query: int) -> Hits:  # a probability is relative to all keys, so they are scored at once
            scores = self._log_probabilities(self.weights.output @ inputs[query, :-1])[None]
            own = None if exclude is None else exclude[query : query + 1]
            return scan(lambda _, keys: scores[:, keys], 1, self.size, k, own, allowed, repeatable=False)

        return joined([top_of_one(query) for query in range(len(inputs))])

    def _log_probabilities(self, logits: Floats) -> Floats:
        """(size,), from a logit for each key or for each inner node of the tree."""
        if self.levels is None:
            logits -= logits.max()
            logits -= np.log(np.exp(logits).sum())
            return logits
        # The sum of log σ(±logit) along each key's path, where log σ(−x) = log σ(x) − x.
        first_steps = np.minimum(logits, 0) - np.log1p(np.exp(-np.abs(logits)))
        reached = np.zeros(2 * self.size - 1, np.float32)
        for nodes, first, second in self.levels:
            reached[first] = through_first = reached[self.size :][nodes] + first_steps[nodes]
            reached[second] = through_first - logits[nodes]
        return reached[: self.size]


def _levels(tree: Ids) -> list[tuple[Longs, Longs, Longs]]:
    """From the root down: the inner nodes at each depth, their first children, and their second children."""
    size = len(tree) + 1
    levels = []
    nodes = np.arange(len(tree))[-1:]
    while len(nodes):
        children = tree[nodes].astype(np.int64)
        levels.append((nodes, children[:, 0].copy(), children[:, 1].copy()))
        nodes = np.sort(children[children >= size]) - size
    return levels
