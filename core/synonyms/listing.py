"""A version's candidates and its model's decisions, as the one list that a reviewer works through."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from core.synonyms.kinds import kind_by_spelling
from core.synonyms.pairs import Candidate, Kind, Status, identity
from core.synonyms.rules import Review, weight_of


class Entry(NamedTuple):
    a: str
    b: str
    kind: Kind
    score: float | None
    """None for a decided pair that the version does not propose."""
    status: Status
    one_way: bool
    weight: float
    exported: bool
    """By default."""
    identity: str

    @property
    def place(self) -> tuple[float, str]:
        """What the list is sorted by. No decision changes it."""
        return 1 if self.score is None else -self.score, self.identity


def entries(candidates: Sequence[Candidate], review: Review) -> Iterator[Entry]:
    """In no order."""
    proposed = {identity(one.a, one.b): one for one in candidates}
    for key, one in proposed.items():
        if key not in review.decisions:
            exported = one.helps and review.leaves_open(one.a, one.b)
            yield Entry(one.a, one.b, one.kind, one.score, "candidate", one.one_way, weight_of(one), exported, key)
    for key, (a, b, status, one_way, weight) in review.decisions.items():
        kind, score = (proposed[key].kind, proposed[key].score) if key in proposed else (kind_by_spelling(a, b), None)
        yield Entry(a, b, kind, score, status, one_way, weight, status == "accepted", key)
