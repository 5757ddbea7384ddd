"""What every kind of evaluation is given, and what it hands back."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats
from core.corpus import Corpus
from core.embedding import Embedding
from core.limits import Limits
from core.model import Model
from core.schema import Schema
from core.search.scan import Mask
from core.source import Source
from core.synonyms.pairs import Decision
from core.text.reader import Reader

Figures = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Inputs:
    """The datasets and limits that a task works with. Only `next_item` needs more than `source`."""

    source: Callable[[str], Source]
    limits: Limits = field(default_factory=Limits)
    encode: Callable[[str, Reader], Corpus] | None = None
    """A dataset, by name, as sequences."""
    trained_on: Sequence[tuple[str, str | None]] = ()
    """Each dataset that the model or its ancestors learnt from: its SHA-256, and the `until` that it was read with."""
    training_corpus: Callable[[], Corpus | None] = lambda: None
    """None if it is no longer stored."""
    read_synonyms: Callable[[], Mapping[str, Decision]] = dict
    """What reviewers decided for the model."""


@dataclass(frozen=True, eq=False)
class Answers:
    """One model's answers to every question of a test set. The questions depend on the task alone."""

    covered: Mask
    """The questions whose keys the model knows."""
    outcomes: NDArray[Any]
    """(questions,) or (questions, n): what `Task.score` needs of each. One that is not covered is a miss."""
    figures: Figures
    """What is reported beside the score."""


class Task(Schema):
    """A test set, and how a model is to be scored on it. Each kind of evaluation is a subclass."""

    metrics: ClassVar[tuple[str, ...]] = ()
    """The figures, beside the score, that a sweep can maximise."""

    kind: str
    dataset: str
    """The name of the uploaded test set."""

    def dataset_names(self) -> list[str]:
        return [self.dataset]

    def resolved(self, embedding: Embedding) -> Self:
        """With whatever defaults come from the model, so that another model can be asked the same questions."""
        return self

    @abstractmethod
    def answer(self, model: Model, inputs: Inputs) -> Answers:
        """Put every question of the test set to the model."""

    def score(self, outcomes: NDArray[Any]) -> float | None:
        """The score of any subset of the questions."""
        return mean(outcomes)


def has_vector(vectors: Floats) -> Mask:
    """Which rows are of known words: an unknown one is given a zero row."""
    return np.asarray(vectors.any(axis=1))


def mean(values: NDArray[Any]) -> float | None:
    return float(values.mean(dtype=np.float64)) if len(values) else None
