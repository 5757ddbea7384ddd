"""What a file is, where its name or sniffing would be wrong; and how its columns are named."""

import codecs
import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, model_validator

from core.schema import Schema

MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "None", "undefined", "(not set)"}
    | {"NULL", "Null", "null", "(null)", "(NULL)", "[NULL]", "<null>", "nil", "\\N"}
)
"""What databases, data frames and spreadsheets write for a missing value."""


def _known(encoding: str) -> str:
    try:
        "a".encode(encoding)  # unlike a lookup, this refuses codecs that are not for text
    except (LookupError, ValueError):
        raise ValueError(f"unknown encoding {encoding!r}: try utf-8, windows-1252, gb18030 or utf-16") from None
    return codecs.lookup(encoding).name


Encoding = Annotated[str, Field(max_length=40, examples=["utf-8", "windows-1252", "gb18030"]), AfterValidator(_known)]
Position = Annotated[int, Field(strict=True, ge=1, le=1_000_000)]
Column = Annotated[str, Field(max_length=1024)] | Position
"""A name, a dotted path into JSON or Parquet, or a position from 1."""
Kind = Literal["csv", "tsv", "jsonl", "parquet", "excel", "text"]


class Layout(Schema):
    encoding: Encoding = "utf-8"
    table: Kind | None = None
    """What the file is, whatever its name. `text` is no table: lines of plain text."""
    header: StrictBool | Position | None = None
    """Whether a row holds the columns' names, or that row's number. Without one, columns go by position."""
    delimiter: str | None = Field(None, max_length=8, pattern=r"^[^\r\n\x00]*$", examples=[";", "::"])
    """What stands between cells. A space stands for any number of them, and "" makes each line one cell."""
    quote: str | None = Field(None, pattern=r"^[\"'`|~^$%]?$")
    """What encloses a cell that holds the delimiter or a line end. "" if nothing does."""
    sheet: str | None = Field(None, max_length=100)
    """The sheet of a workbook that has several."""
    files: str | None = Field(None, max_length=200, examples=["*.txt", "ratings.csv"])
    """Which files of an archive to read: a pattern for their names or paths."""

    @model_validator(mode="after")
    def _distinct_marks(self) -> Self:
        if self.quote and self.quote in (self.delimiter or ""):
            raise ValueError("quote and delimiter must differ")
        return self


def loosely(name: str) -> str:
    """What `Stock Code`, `stock_code` and `StockCode` have in common."""
    return re.sub(r"[\s_-]", "", name.casefold())


def position_of(column: Column) -> int | None:
    """From 1. Digits count too, since a form, a flag or a JSON key can only give text."""
    return int(column) if re.fullmatch(r"[1-9][0-9]{0,5}", str(column)) else None
