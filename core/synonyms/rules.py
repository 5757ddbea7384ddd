"""From candidates and their review to the rules that a search engine gets."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

import Stemmer

from core.synonyms import analyzers
from core.synonyms.analyzers import Analyzer
from core.synonyms.pairs import Candidate, Decision, folded, identity

Unreviewed = Literal["helpful", "none", "all"]
"""Which candidates are exported without a review."""

_WEIGHTS = {"misspelling": 1, "variant": 1, "abbreviation": 0.8, "inflection": 0.8, "related": 0.3}


class Rule(NamedTuple):
    """A search for `term` also finds these synonyms, each with its weight."""

    term: str
    synonyms: dict[str, float]


class Review:
    """What reviewers decided for a model."""

    def __init__(self, decisions: Mapping[str, Decision]) -> None:
        self.decisions = decisions
        """By `identity`."""
        self._stemmer = Stemmer.Stemmer("porter")
        rejected = (self._stems(one.a, one.b) for one in decisions.values() if one.status == "rejected")
        self._rejected_stems = {stems for stems in rejected if len(stems) == 2}

    def leaves_open(self, a: str, b: str) -> bool:
        """Whether an export may add this pair. To an engine that stems, `cars, buses` is the rejected `car, bus`."""
        if identity(a, b) in self.decisions:
            return False
        return not self._rejected_stems or self._stems(a, b) not in self._rejected_stems

    def accepted(self, analyzer: Analyzer = "standard") -> list[Decision]:
        """In alphabetical order, without the pairs that the analyzer would refuse."""
        pairs = (decision for _, decision in sorted(self.decisions.items()) if decision.status == "accepted")
        return [pair for pair in pairs if analyzers.loads(pair.a, analyzer) and analyzers.loads(pair.b, analyzer)]

    def unreviewed(self, candidates: Iterable[Candidate], which: Unreviewed = "helpful") -> list[Decision]:
        """The candidates to export, as if they had been accepted."""
        return [
            Decision(one.a, one.b, "accepted", one.one_way, weight_of(one))
            for one in candidates
            if (which == "all" or (which == "helpful" and one.helps)) and self.leaves_open(one.a, one.b)
        ]

    def _stems(self, a: str, b: str) -> frozenset[tuple[str, ...]]:
        return frozenset(tuple(self._stemmer.stemWords(analyzers.tokens(term))) for term in (a, b))


def weight_of(candidate: Candidate) -> float:
    """How much a match on the synonym counts, where one on the term that was typed counts 1."""
    return _WEIGHTS[candidate.kind]


def rules_of(pairs: Sequence[Decision]) -> list[Rule]:
    """A rule for each term that has synonyms, in the order of their first pairs. Pairs never chain."""
    rules: dict[str, Rule] = {}
    for a, b, _, one_way, weight in pairs:
        for term, synonym in [(a, b)] if one_way else [(a, b), (b, a)]:
            rules.setdefault(folded(term), Rule(term, {})).synonyms[synonym] = weight
    return list(rules.values())
