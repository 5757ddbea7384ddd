"""The shape of every list."""

from collections.abc import Callable, Sequence
from typing import Annotated, Generic, TypeVar

from fastapi import Query
from pydantic import BaseModel, Field

T = TypeVar("T")
Row = TypeVar("Row")

_CURSOR = "The `next` of the page before"
Limit = Annotated[int, Query(ge=1, le=1000, description="Entries on a page")]
NameCursor = Annotated[str, Query(pattern=r"^[^\x00]*$", description=_CURSOR)]
NumberCursor = Annotated[int | None, Query(ge=0, le=2**31 - 1, description=_CURSOR)]


class Page(BaseModel, Generic[T]):
    data: list[T]
    next: str | None = Field(default=None, examples=[None])


def page_of(rows: Sequence[Row], limit: int, view: Callable[[Row], T], cursor: Callable[[Row], object]) -> Page[T]:
    """`rows` holds one more than `limit` if there is a next page."""
    following = str(cursor(rows[limit - 1])) if len(rows) > limit else None
    return Page(data=[view(row) for row in rows[:limit]], next=following)
