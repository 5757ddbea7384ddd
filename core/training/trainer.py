"""What every training algorithm is given, and what it offers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from core.arrays import Floats, Ids, Longs
from core.embedding import Weights
from core.params import ResolvedParams
from core.progress import Report, Tick
from core.subwords import Subwords
from core.vocabulary import Vocabulary

P = TypeVar("P", bound=ResolvedParams)
P_contra = TypeVar("P_contra", bound=ResolvedParams, contravariant=True)


@dataclass(frozen=True, eq=False)
class Start:
    """An earlier model to go on from."""

    weights: Weights
    subwords: Subwords | None
    rows: Longs
    """Where each of its keys stands in the new model. All of them do."""


@dataclass(frozen=True, eq=False)
class TrainingTask(Generic[P]):
    """All that a trainer is given: the corpus, the keys to learn, and the settings of its algorithm."""

    tokens: Ids
    offsets: Longs
    """As in a Corpus."""
    rows: Ids
    """The model's row for each token id, or -1 for a token that is left out before windows are formed."""
    vocabulary: Vocabulary
    """The model's keys, with their counts in all the data: other shards' and earlier versions' too."""
    params: P
    scratch: Path
    memory: int
    """Bytes that the trainer may use in all."""
    report: Report
    start: Start | None = None
    token_weights: Floats | None = None
    """How much each token counts, if not all alike."""
    shard: int = 0
    """Varies the random streams, but not the initial weights."""


class Trainer(Protocol[P_contra]):
    """A training algorithm, for settings of one type."""

    state: dict[str, Floats]
    """Every matrix that `run` changes, as live (rows, width) arrays. Writing to them restores a checkpoint."""

    def __init__(self, task: TrainingTask[P_contra]) -> None: ...

    @staticmethod
    def memory_needed(vocabulary: Vocabulary, params: P_contra) -> int:
        """Bytes, estimated before anything is allocated."""

    def run(self, start: float, stop: float, tick: Tick) -> tuple[float, float]:
        """Train from one point of the schedule to another, in epochs, within one epoch: (2, 3) or (2.25, 2.5).

        Returns the summed loss and the number of examples that it was summed over.
        """

    def result(self) -> tuple[Weights, Subwords | None]: ...
