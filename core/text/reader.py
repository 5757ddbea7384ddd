"""How a user says that a dataset is to be read."""

import codecs
from datetime import UTC, datetime
from math import isfinite
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from core.schema import Schema


def _known(encoding: str) -> str:
    try:
        "a".encode(encoding)  # unlike a lookup, this refuses codecs that are not for text
    except (LookupError, ValueError):
        raise ValueError(f"unknown encoding {encoding!r}: try utf-8, windows-1252, gb18030 or utf-16") from None
    return codecs.lookup(encoding).name


Encoding = Annotated[str, Field(max_length=40, examples=["utf-8", "windows-1252", "gb18030"]), AfterValidator(_known)]


def as_number(time: str) -> float:
    """A number as it is; ISO 8601 as seconds since 1970, in UTC unless it names an offset."""
    try:
        return float(time)
    except ValueError:
        moment = datetime.fromisoformat(time)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


class Events(Schema):
    item: str
    """The column of item ids, which become the keys exactly as written."""
    group: str
    """The column that says whose event it is: a user, a session or an order."""
    time: str | None = None
    """The column to order by. Without it, events keep the order of the file."""
    time_format: str | None = Field(None, max_length=100)
    """Only where the times are ambiguous: a pattern such as `%d/%m/%Y %H:%M`, or the unit of numbers since 1970
    (`seconds`, `milliseconds`, `microseconds`, `nanoseconds`), or `spreadsheet` for days since 1900."""
    gap_minutes: float | None = Field(None, gt=0, le=1e9)
    """A longer pause starts a new sequence."""
    until: str | None = Field(None, coerce_numbers_to_str=True, examples=["2011-11-01"])
    """Later events are held out, for evaluation. ISO 8601, or a number if the column holds numbers."""
    since: str | None = Field(None, coerce_numbers_to_str=True)
    """Only later events are read: exactly those that the same `until` holds out."""

    @field_validator("since", "until")
    @classmethod
    def _readable(cls, time: str | None) -> str | None:
        try:
            if time is None or isfinite(as_number(time)):
                return time
        except ValueError:
            pass
        raise ValueError("give a number, or a time such as 2011-11-01 or 2011-11-01T12:00:00")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.time is None and (self.time_format or self.gap_minutes or self.until or self.since):
            raise ValueError("time_format, gap_minutes, since and until need `time`, the column that holds the times")
        return self


class PhraseSettings(Schema):
    passes: int = Field(1, ge=1, le=4)
    """Each pass joins pairs of keys, so two passes find phrases of up to four words."""
    min_count: int = Field(10, ge=1, le=2**31 - 1)
    """A rarer pair is never joined."""
    threshold: float = Field(0.5, ge=0, lt=1)
    """The normalised pointwise mutual information that a pair must exceed: 0 is chance, 1 is never apart."""


class Reader(Schema):
    tokenizer: Literal["words", "whitespace"] = "words"
    """`words` folds case, drops punctuation and segments Chinese. `whitespace` only splits."""
    markup: Literal["html"] | None = None
    """With `html`, tags, comments, scripts and styles are dropped and entities are decoded."""
    tokenizer_rules: Literal[1, 2] = 2
    """The edition of the `words` tokenizer's rules. A version and its continuations keep theirs."""
    encoding: Encoding = "utf-8"
    column: str | None = None
    """The column of a table that holds text, or lists of tokens."""
    phrases: bool | PhraseSettings = False
    """Join collocations into keys such as `new_york`."""
    events: Events | None = None
    """Read a table of events as sequences of items."""

    @property
    def phrase_settings(self) -> PhraseSettings | None:
        return PhraseSettings() if self.phrases is True else self.phrases or None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.events and self.column is not None:
            raise ValueError("give either column or events: the column of items is events.item")
        return self
