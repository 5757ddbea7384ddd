"""The keyword arguments that several calls share. Each is the API's field of that name; None leaves it out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from embedloom.wire import Json

Key: TypeAlias = str | int
"""An id that is a number is sent as text."""
Keys: TypeAlias = Key | Iterable[Key]
Terms: TypeAlias = Key | Iterable[Key | tuple[Key, float] | Json]
"""Keys, each of which may be `(key, weight)` or the API's object."""
Scope = Literal["query", "read", "write", "admin"]
Weighting = Literal["mean", "idf", "sif"]


class RankingOptions(TypedDict, total=False):
    k: int | None
    among: Keys | None
    exclude: Keys | None
    where: Json | None
    include: str | Iterable[str] | None
    min_count: int | None
    min_score: float | None


class NeighborsOptions(RankingOptions, total=False):
    exact: bool | None
    weighting: Weighting | None


class RecommendOptions(RankingOptions, total=False):
    exact: bool | None
    repeat: bool | None


class AnalogyOptions(RankingOptions, total=False):
    exact: bool | None
    method: Literal["add", "mul"] | None


class SimilaritySides(TypedDict, total=False):
    a_text: str | None
    a_sense: int | None
    a_context: str | None
    b_text: str | None
    b_sense: int | None
    b_context: str | None


class EmbedOptions(TypedDict, total=False):
    weighting: Weighting | None
    normalize: bool | None
    weights: Mapping[str, float] | None
    default_weight: float | None


Tasks: TypeAlias = Sequence[Mapping[str, Any]]
"""Test sets, as in `[{"kind": "similarity", "dataset": "pairs.tsv"}]`."""
Promotion: TypeAlias = bool | Json
"""`{}` is the default gate, and True promotes with no check."""
