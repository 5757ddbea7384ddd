"""How well can a linear classifier label texts from their vectors?"""

from collections import defaultdict
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Any, Literal
from zlib import crc32

import numpy as np

from core.arrays import Doubles, Floats, Longs
from core.embedding import Embedding
from core.errors import Invalid
from core.evaluation import probe
from core.evaluation.base import Answers, Inputs, Task, mean
from core.evaluation.labelled_sets import Labelled, read_labelled
from core.evaluation.testsets import TestSetReader
from core.model import Model
from core.search.texts import idf
from core.tables.layout import Column

if TYPE_CHECKING:
    from scipy.sparse import csr_array

TokenWeighting = Literal["mean", "idf", "chi2", "pmi"]


class Classification(Task):
    """The accuracy of a logistic regression on the vectors that `/embed` gives."""

    metrics = ("macro_f1",)

    kind: Literal["classification"]
    reader: TestSetReader = TestSetReader()
    test_dataset: str | None = None
    """Fit on `dataset` and score on this. By default, every fifth text of each label is held out."""
    weighting: TokenWeighting = "mean"
    """How much each token counts in a text's vector. The weights are fitted on the training part only."""
    label_column: Column = "label"
    text_column: Column = "text"
    """Names in the header, or positions. A file of two columns needs neither."""

    def dataset_names(self) -> list[str]:
        return [self.dataset, self.test_dataset] if self.test_dataset else [self.dataset]

    def answer(self, model: Model, inputs: Inputs) -> Answers:
        from sklearn.metrics import f1_score
        from sklearn.naive_bayes import MultinomialNB

        training, test, read_as = self._parts(inputs)
        split = len(training)
        names, labels = np.unique([label for label, _ in training + test], return_inverse=True)
        taught, wanted = labels[:split], labels[split:]
        probe.check_size(len(labels), model.embedding.dim, len(names), inputs.limits)
        tokens, counts = _count_tokens([text for _, text in training + test], model.embedding)
        weights = token_weights(counts[:split], taught, self.weighting)
        features, known_tokens = _text_vectors(model, tokens, counts, weights)
        covered = known_tokens[split:] > 0
        figures: dict[str, Any] = {
            "token_coverage": float(known_tokens[split:].sum() / max(1, counts[split:].sum())),
            "labels": len(names),
            "training_texts": split,
            "copies_in_training": sum(map(set(training).__contains__, test)),
            "read_as": read_as,
        }
        if not covered.any():
            return Answers(covered, covered, figures)
        predicted, figures["converged"] = probe.predict(features[:split], taught, features[split:])
        by_words = MultinomialNB().fit(counts[:split], taught).predict(counts[split:])
        figures["macro_f1"] = float(f1_score(wanted[covered], predicted[covered], average="macro"))
        figures["baselines"] = {
            "majority": mean(wanted[covered] == np.bincount(taught).argmax()),
            "bag_of_words": mean((wanted == by_words)[covered]),
        }
        return Answers(covered, (predicted == wanted) & covered, figures)

    def _parts(self, inputs: Inputs) -> tuple[list[Labelled], list[Labelled], list[dict[str, Any]]]:
        columns = self.label_column, self.text_column
        training, read_as = read_labelled(self.dataset, self.reader, inputs, columns)
        if self.test_dataset:
            labels = {label for label, _ in training}
            test, test_read_as = read_labelled(self.test_dataset, self.reader, inputs, columns, labels)
            read_as += test_read_as
        else:
            training, test = _hold_out(training)
        if not test or len({label for label, _ in training}) < 2:
            message = f"{self.dataset} is too small to learn from. It needs two labels, with five texts each."
            raise Invalid("too_few_examples", message, dataset=self.dataset)
        if self.test_dataset and set(test) <= set(training):
            message = f"Every text of {self.test_dataset} is also in {self.dataset}. Leave `test_dataset` out."
            raise Invalid("trained_on", message, dataset=self.test_dataset)
        return training, test, read_as


def token_weights(counts: "csr_array", labels: Longs, weighting: TokenWeighting) -> Doubles:
    """A weight for each token, from (texts, tokens) counts."""
    from scipy.sparse import csr_array

    texts, present = len(labels), (counts > 0).astype(np.float64)
    holding = np.asarray(present.sum(axis=0), np.float64)
    if weighting == "mean":
        return np.ones_like(holding)
    if weighting == "idf":
        return idf(holding, texts)
    # For each label and token that meet: how many texts have both, and how many would by chance.
    both = (csr_array((np.ones(texts), (labels, np.arange(texts)))) @ present).tocoo()
    label_share, token_share = np.bincount(labels)[both.row] / texts, holding[both.col] / texts
    expected = texts * label_share * token_share
    if weighting == "chi2":  # the root of χ², which else would leave one token to speak for the text
        excess = (both.data - expected) / np.sqrt(np.maximum(expected * (1 - label_share) * (1 - token_share), 1e-12))
    else:  # smoothed, or a token seen once would weigh most
        excess = np.log((both.data + 1) / (expected + 1))
    weights = np.zeros_like(holding)
    np.maximum.at(weights, both.col, excess)
    # A little for every token, so that a text of new words still has a vector.
    return weights + 0.1 * (weights.mean() or 1)


def _count_tokens(texts: list[str], embedding: Embedding) -> tuple[list[str], "csr_array"]:
    """The distinct tokens, and the (texts, tokens) counts."""
    from scipy.sparse import csr_array

    columns: dict[str, int] = {}
    found = [[columns.setdefault(token, len(columns)) for token in embedding.tokenizer.tokens(text)] for text in texts]
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), list(map(len, found)))
    flat = np.fromiter((column for text in found for column in text), np.int32, len(rows))
    return list(columns), csr_array((np.ones(len(rows), np.float32), (rows, flat)), (len(texts), len(columns)))


def _text_vectors(model: Model, tokens: list[str], counts: "csr_array", weights: Doubles) -> tuple[Floats, Longs]:
    """Each text's vector under these token weights, and how many of its tokens went into it."""
    pooler = model.pooler(own=dict(zip(tokens, weights.tolist(), strict=True)))
    vectors = np.empty((counts.shape[0], model.embedding.dim), np.float32)
    known = np.empty(counts.shape[0], np.int64)
    for text, (start, stop) in enumerate(pairwise(counts.indptr.tolist())):
        distinct = [tokens[column] for column in counts.indices[start:stop].tolist()]
        pooled = pooler.pool(dict(zip(distinct, counts.data[start:stop].tolist(), strict=True)))
        vectors[text], known[text] = pooled.vector, pooled.tokens
    return vectors, known


def _hold_out(examples: list[Labelled]) -> list[list[Labelled]]:
    """Training and test parts that do not depend on the file's order. Copies of a text stay together if they can."""
    by_label = defaultdict(set)
    for label, text in examples:
        by_label[label].add((crc32(text.encode()), text))
    held = {text for texts in by_label.values() for _, text in sorted(texts)[4::5]}
    if not held:  # no label has five different texts, so copies must part; the score says how many did
        groups = [list(group) for _, group in groupby(sorted(examples), key=lambda example: example[0])]
        test = [example for group in groups for example in group[4::5]]
        return [[example for group in groups for at, example in enumerate(group) if at % 5 != 4], test]
    return [sorted(example for example in examples if (example[1] in held) == wanted) for wanted in (False, True)]
