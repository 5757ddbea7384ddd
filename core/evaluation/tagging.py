"""How well can a linear classifier tag each token from the vectors around it?"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from pydantic import Field

from core.arrays import Doubles, Floats, Longs
from core.errors import Invalid
from core.evaluation import probe
from core.evaluation.base import Answers, Inputs, has_vector, mean
from core.evaluation.labelled_sets import Sentence, read_tagged
from core.evaluation.testsets import TestSetReader
from core.evaluation.words import Lexicon, WordTask
from core.model import Model
from core.search.scan import unit

_CHUNK_TAG = re.compile("([BIESLU])-(.+)")


class Tagging(WordTask):
    """The F1 of a logistic regression that tags each token from the vectors in a window around it."""

    metrics = ("precision", "recall", "token_accuracy")

    kind: Literal["tagging"]
    reader: TestSetReader = TestSetReader()
    test_dataset: str | None = None
    """Fit on `dataset` and score on this. By default, every fifth sentence is held out."""
    window: int = Field(1, ge=0, le=5)
    """How many tokens on each side the probe sees."""

    def dataset_names(self) -> list[str]:
        return [self.dataset, self.test_dataset] if self.test_dataset else [self.dataset]

    def answer(self, model: Model, inputs: Inputs) -> Answers:
        embedding = model.embedding
        files = [read_tagged(name, self.reader, inputs) for name in self.dataset_names()]
        training, test = self._parts(*(file.records for file in files))
        tokens, tags = zip(*(pair for sentence in training + test for pair in sentence), strict=True)
        lengths = np.array([len(sentence) for sentence in training + test])
        split = lengths[: len(training)].sum()
        starts = np.cumsum([0, *lengths[len(training) :]])
        names, labels = np.unique(tags, return_inverse=True)
        probe.check_size(len(tokens), (2 * self.window + 1) * embedding.dim, len(names), inputs.limits)
        vectors = unit(Lexicon(embedding, self.ignore_case).vectors(tokens))
        known = has_vector(vectors[split:])
        covered = np.logical_or.reduceat(known, starts[:-1])
        figures: dict[str, Any] = {
            "token_coverage": mean(known),
            "read_as": [layout for file in files for layout in file.read_as],
        }
        if not covered.any():
            return Answers(covered, np.zeros((len(test), 3)), figures)

        def tally(predicted: Sequence[str]) -> Doubles:
            """(sentences, 3): entities found rightly, entities found, and entities there."""
            pairs = [(entities(predicted[a:b]), entities(tags[split + a : split + b])) for a, b in pairwise(starts)]
            return np.array([(len(found & there), len(found), len(there)) for found, there in pairs], np.float64)

        features = _windows(vectors, lengths, self.window)
        predicted, figures["converged"] = probe.predict(features[:split], labels[:split], features[split:])
        outcomes = tally(names[predicted].tolist())
        outcomes[~covered, :2] = 0
        right, found, there = outcomes[covered].sum(axis=0).tolist()
        remembered = tally(_commonest_tags(training, tokens[split:]))
        figures |= {
            "precision": right / found if found else None,
            "recall": right / there if there else None,
            "token_accuracy": mean(predicted == labels[split:]),
            "baselines": {"commonest_tag": self.score(remembered[covered])},
        }
        return Answers(covered, outcomes, figures)

    def score(self, outcomes: Doubles) -> float | None:
        """F1 over whole entities."""
        right, found, there = outcomes.sum(axis=0).tolist()
        return 2 * right / (found + there) if there else None

    def _parts(self, training: list[Sentence], *others: list[Sentence]) -> tuple[list[Sentence], list[Sentence]]:
        test = others[0] if others else training[4::5]
        if not others:
            held = set(map(tuple, test))  # copies of a sentence stay together
            training = [sentence for sentence in training if tuple(sentence) not in held]
        elif test == training:
            message = f"{self.test_dataset} is the same as {self.dataset}. Leave `test_dataset` out."
            raise Invalid("trained_on", message, dataset=self.test_dataset)
        if not test or len({tag for sentence in training for _, tag in sentence}) < 2:
            message = (
                f"{self.dataset} is too small to learn from. It needs two tags, and five sentences between empty lines."
            )
            raise Invalid("too_few_examples", message, dataset=self.dataset)
        return training, test


def entities(tags: Sequence[str]) -> set[tuple[int, int, str]]:
    """(start, stop, type) for IOB1, IOB2, BIOES or BILOU tags. A bare tag other than O, such as NOUN, is one token."""
    found: list[tuple[int, int, str]] = []
    open_type = None
    for place, tag in enumerate(tags):
        mark, kind = chunk.groups() if (chunk := _CHUNK_TAG.fullmatch(tag)) else ("S", tag)
        if mark in "IEL" and kind == open_type:
            found[-1] = (found[-1][0], place + 1, kind)
        elif tag != "O":
            found.append((place, place + 1, kind))
        open_type = kind if mark in "BI" else None
    return set(found)


def _windows(vectors: Floats, lengths: Longs, window: int) -> Floats:
    """(tokens, (2 · window + 1) · dim), with zeros past the ends of a sentence."""
    sentence = np.repeat(np.arange(len(lengths)), lengths)
    places = np.arange(len(vectors))[:, None] + np.arange(-window, window + 1)
    inside = places.clip(0, len(vectors) - 1)
    features: Floats = vectors[inside]
    features[(inside != places) | (sentence[inside] != sentence[:, None])] = 0
    return features.reshape(len(vectors), -1)


def _commonest_tags(training: list[Sentence], tokens: Sequence[str]) -> list[str]:
    """The baseline: each token's commonest tag in training or, for a new token, the commonest of all."""
    seen: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for sentence in training:
        for token, tag in sentence:
            seen[token][tag] += 1
            seen[None][tag] += 1
    best = {token: tags.most_common(1)[0][0] for token, tags in seen.items()}
    return [best.get(token, best[None]) for token in tokens]
