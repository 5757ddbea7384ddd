"""What a format is given, and what it hands back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from core.embedding import Embedding
from core.errors import Invalid, TooLarge
from core.evaluation.tasks import Score
from core.limits import Limits
from core.progress import Report, ignore
from core.schema import Schema
from core.source import Source
from core.synonyms.pairs import Decision
from core.tables.layout import Column, Layout
from core.version import Provenance, Version


class VectorLayout(Layout):
    """What a file of vectors is, where sniffing would be wrong."""

    key: Column | None = None
    """In a table, the column of keys."""
    columns: list[Column] | None = Field(None, min_length=1, max_length=20_000, fail_fast=True)
    """In a table, the columns of numbers, or the one column of lists of numbers."""


@dataclass(frozen=True)
class Import:
    """A file to be imported, and how."""

    source: Source
    scratch: Path
    limits: Limits = field(default_factory=Limits)
    encoding: str = "utf-8"
    """Of the keys' bytes, as a reader hands them on."""
    skip_bad_rows: bool = False
    report: Report = ignore
    layout: VectorLayout = field(default_factory=VectorLayout)

    def unreadable(self, cause: str, way_out: str = "Upload it again, or check `format`.", **details: Any) -> Invalid:
        message = f"{self.source.name} {cause}. {way_out}"
        return Invalid("bad_vector_file", message, dataset=self.source.name, **details)

    def check_dim(self, dim: int) -> None:
        if dim < 1:
            raise self.unreadable(f"has vectors of {dim} numbers")
        if dim > (limit := self.limits.max_dim):
            message = f"{self.source.name} has dim {dim}, above the limit of {limit}. Raise EMBEDLOOM_MAX_DIM."
            raise TooLarge("dim_too_large", message, limit=limit)

    def check_memory(self, needed: int) -> None:
        if needed > (limit := self.limits.max_job_memory):
            message = (
                f"{self.source.name} needs at least {needed:,} bytes of memory, and a job may use {limit:,}. "
                "Import a smaller file, or raise EMBEDLOOM_MAX_JOB_MEMORY."
            )
            raise TooLarge("import_too_large", message, limit=limit)

    def choose(self, what: str, found: list[str], usual: Sequence[str]) -> str:
        """Of the columns or arrays that could hold the keys or the vectors: the only one, or one with a usual name."""
        named = [name for wanted in usual for name in found if name.strip().lower() == wanted]
        if named or len(found) == 1:
            return (named or found)[0]
        candidates = f"several that could be: {', '.join(found[:20])}" if found else "none"
        raise self.unreadable(f"needs one {what}, and has {candidates}", f"Save it with one named `{usual[0]}`.")


@dataclass(frozen=True, eq=False)
class Imported:
    """What a reader made of a file."""

    embedding: Embedding
    tally: dict[str, int]
    """`rows_read`, and a count for each thing that befell a row."""
    examples: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """The first rows behind each of those counts."""
    history: Provenance | None = None
    """How the file says that the model came to be."""
    scores: Sequence[Score] = ()
    layout: dict[str, Any] | None = None
    """Of a table: what was set or sniffed."""


@dataclass(frozen=True, eq=False)
class Export:
    """A version to be written."""

    version: Version
    scores: Sequence[Score] = ()
    read_synonyms: Callable[[], Mapping[str, Decision]] = dict
    """What reviewers decided for its model."""


class Leading(Schema):
    """The options of an export that can stop after the first keys."""

    limit: int | None = Field(None, ge=1)
    """Only this many keys, from the most frequent down."""

    def size(self, embedding: Embedding) -> int:
        return min(len(embedding), self.limit or len(embedding))


Read = Callable[[Import], Imported]


@dataclass(frozen=True)
class Writer:
    """How a format is exported."""

    write: Callable[[Export, Any], Iterator[bytes]]
    """Takes an instance of `options`, and refuses when called, if at all. Queries share the GIL with it, so each chunk
    should take about a millisecond of Python."""
    extension: str
    media_type: str
    options: type[Schema] = Leading
