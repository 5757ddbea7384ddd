"""Recommendations in bulk, for every item or for every group of a log: a table with a row for each result."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import Any, Literal, Self

import numpy as np
import orjson
from pydantic import Field, model_validator

from core.corpus import Corpus
from core.errors import EmbedloomError
from core.formats import parquet, spreadsheet
from core.model import Model
from core.search.attributes import Attributes
from core.search.key_space import KeySpace
from core.search.queries import MOST_EVENTS, RankingQuery, RecommendOptions
from core.search.ranker import Probe
from core.search.rankers import NeighborRanker
from core.search.results import Notes, Ranking

MEDIA_TYPES = {"csv": spreadsheet.MEDIA_TYPE, "parquet": parquet.MEDIA_TYPE}

_COLUMNS = ("key", "group", "rank", "item", "score", "fallback")
_ROWS_PER_PIECE = {"csv": 1 << 12, "parquet": 1 << 15}
_CHARACTERS_PER_PIECE = 1 << 23  # of attributes, which may be whole documents
_ARROW_TYPES = {"text": "large_string", "numbers": "float64", "true or false": "bool"}

Answers = Iterator[tuple[str, Ranking]]
"""Keys or groups, each with its results."""


class Recommendations(RecommendOptions):
    """What is asked for each key or group, and how it is written."""

    k: int = Field(10, ge=1, le=1000)
    """The most results for each."""
    query: Literal["history", "basket", "neighbors"] | None = None
    """For groups, `history` (the default) or `basket`. For keys, `basket` (the default), which gives what goes with
    each, or `neighbors`, which gives its substitutes."""
    format: Literal["csv", "parquet"] = "csv"
    escape_formulas: bool = True
    """In CSV, put an apostrophe before a text that a spreadsheet would run."""

    @model_validator(mode="after")
    def _distinct_columns(self) -> Self:
        if len(set(self.include)) < len(self.include):
            raise ValueError("include names an attribute twice")
        return self


def write(model: Model, options: Recommendations, log: Corpus | None) -> Iterator[bytes]:
    """For the groups of `log` or, without one, for every key. Any refusal comes in place of the first piece."""
    ranker = model.recommend_ranker(options)
    space = ranker.space
    if log is not None:
        groups, histories = _groups(space, log)
        answers: Answers = zip(groups, ranker.rank_rows(histories, options.query != "basket"), strict=True)
    else:
        rows = np.flatnonzero(np.concatenate([space.index.scales, space.added.scales]))
        if options.query == "neighbors":
            rankings = _neighbors(model, space, map(int, rows), options)
        else:
            rankings = ranker.rank_rows(([int(row)] for row in rows), options.query == "history")
        answers = zip((space.keys([int(row)])[0] for row in rows), rankings, strict=True)
    tables = _tables(answers, space.attributes, options, of_groups=log is not None)
    return (
        spreadsheet.streamed(tables, options.escape_formulas) if options.format == "csv" else parquet.streamed(tables)
    )


def _groups(space: KeySpace, log: Corpus) -> tuple[Iterator[str], Iterator[list[int]]]:
    """Each group's id, and its known events as rows. A group that pauses have split into lines is one."""
    assert log.groups is not None and log.group_ids is not None
    rows = np.fromiter((-1 if (row := space.row(key)) is None else row for key in log.vocabulary.keys), np.int64)
    firsts = np.flatnonzero(np.diff(log.groups, prepend=-1))
    events = (
        rows[log.tokens[start:stop][-MOST_EVENTS:]]
        for start, stop in pairwise(log.offsets[np.append(firsts, log.lines)])
    )
    return map(log.group_ids.__getitem__, log.groups[firsts]), (some[some >= 0].tolist() for some in events)


def _neighbors(model: Model, space: KeySpace, rows: Iterable[int], options: Recommendations) -> Iterator[Ranking]:
    plain = RankingQuery()
    probes = (Probe(plain, space.vector(row), "neighbors", [row], Notes()) for row in rows)
    for outcome in NeighborRanker(space, options, model.pooler()).rank_probes(probes):
        if isinstance(outcome, EmbedloomError):
            raise outcome
        yield outcome


def _tables(answers: Answers, attributes: Attributes, options: Recommendations, of_groups: bool) -> Iterator[Any]:
    """At least one, though it may be empty."""
    import pyarrow as pa

    types = {name: _type_of(attributes, name) for name in options.include}
    step = max(
        1, min(_ROWS_PER_PIECE[options.format], _CHARACTERS_PER_PIECE // _width(attributes, options)) // options.k
    )
    first = list(islice(answers, step))
    for some in chain([first], iter(lambda: list(islice(answers, step)), [])):
        lengths = np.array([len(found.keys) for _, found in some], np.int64)
        owners = np.repeat(np.arange(len(some)), lengths)
        columns = {
            "group" if of_groups else "key": pa.array([name for name, _ in some], "large_string").take(owners),
            "rank": (np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners] + 1).astype(np.int32),
            "item": pa.array([key for _, found in some for key in found.keys], "large_string"),
            "score": np.concatenate([np.empty(0, np.float32), *(found.scores for _, found in some)]),
        }
        if of_groups:
            columns["fallback"] = np.array([bool(found.notes.fallback) for _, found in some], np.bool_)[owners]
        records = attributes.of_rows([row for _, found in some for row in found.rows], options.include)
        for name, kind in types.items():
            cells = [record.get(name) for record in records]
            cells = cells if kind else [cell if cell is None else orjson.dumps(cell).decode() for cell in cells]
            columns[f"attribute.{name}" if name in _COLUMNS else name] = pa.array(cells, kind or "large_string")
        yield pa.table(columns)


def _type_of(attributes: Attributes, name: str) -> str | None:
    """An attribute's Arrow type. None if it has lists or several kinds of value, which are written as JSON."""
    kinds = attributes.columns.get(name, {})
    if len(kinds) != 1 or any((column.places >= 0).any() for column in kinds.values()):
        return None
    return _ARROW_TYPES.get(next(iter(kinds)))


def _width(attributes: Attributes, options: Recommendations) -> int:
    """About how many bytes a row's attributes take."""
    columns = [column for name in options.include for column in attributes.columns.get(name, {}).values()]
    return 1 + sum(column.values.nbytes // (1 + np.count_nonzero(np.diff(column.rows))) for column in columns)
