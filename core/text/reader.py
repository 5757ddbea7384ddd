"""How a user says that a dataset is to be read."""

from datetime import UTC, datetime
from math import isfinite
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from core.schema import Schema
from core.search.attributes import Where
from core.tables.layout import Column, Layout


def as_number(time: str) -> float:
    """A number as it is; ISO 8601 as seconds since 1970, in UTC unless it names an offset."""
    try:
        return float(time)
    except ValueError:
        moment = datetime.fromisoformat(time)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


class Events(Schema):
    item: Column
    """The column of item ids, which become the keys as written. A list gives an event for each entry."""
    group: Column
    """The column that says whose event it is: a user, a session or an order."""
    time: Column | None = None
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
    where: Where | None = Field(None, examples=[{"Quantity": {"gt": 0}}])
    """Only rows that meet these conditions on their columns count."""
    weight: Column | None = None
    """The column that says how much an event counts. A row with 0 or less is dropped."""

    @property
    def roles(self) -> dict[str, Column]:
        """The columns that make an event."""
        roles = {"item": self.item, "group": self.group, "time": self.time, "weight": self.weight}
        return {role: column for role, column in roles.items() if column is not None}

    @property
    def columns(self) -> list[Column]:
        """Those of `roles`, then those of `where`."""
        return [*self.roles.values(), *(self.where or ())]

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


class PairColumns(Schema):
    text: Column
    """The column of texts: queries, questions or messages."""
    key: Column
    """The column of what each led to: a clicked id, or a label. A list gives a pair for each entry."""


class PhraseSettings(Schema):
    passes: int = Field(1, ge=1, le=4)
    """Each pass joins pairs of keys, so two passes find phrases of up to four words."""
    min_count: int = Field(10, ge=1, le=2**31 - 1)
    """A rarer pair is never joined."""
    threshold: float = Field(0.5, ge=0, lt=1)
    """The normalised pointwise mutual information that a pair must exceed: 0 is chance, 1 is never apart."""


class Reader(Layout):
    tokenizer: Literal["words", "whitespace"] = "words"
    """`words` folds case, drops punctuation and segments Chinese. `whitespace` only splits."""
    markup: Literal["html"] | None = None
    """With `html`, tags, comments, scripts and styles are dropped and entities are decoded."""
    tokenizer_rules: Literal[1, 2] = 2
    """The edition of the `words` tokenizer's rules. A version and its continuations keep theirs."""
    column: Column | None = None
    """The column of a table that holds text, or lists of tokens."""
    phrases: bool | PhraseSettings = False
    """Join collocations into keys such as `new_york`."""
    events: Events | None = None
    """Read a table of events as sequences of items."""
    pairs: PairColumns | None = None
    """Read a table of texts, and the key that each led to."""

    @property
    def columns(self) -> list[Column]:
        """All that it names."""
        if self.pairs:
            return [self.pairs.text, self.pairs.key]
        return self.events.columns if self.events else [] if self.column is None else [self.column]

    @property
    def phrase_settings(self) -> PhraseSettings | None:
        return PhraseSettings() if self.phrases is True else self.phrases or None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.events and self.column is not None:
            raise ValueError("give either column or events: the column of items is events.item")
        if self.pairs and (self.events or self.phrases or self.column is not None):
            raise ValueError("pairs cannot be combined with column, events or phrases")
        if self.pairs and self.pairs.text == self.pairs.key:
            raise ValueError("pairs.text and pairs.key must be different columns")
        if self.table == "text" and self.columns:
            raise ValueError("plain text has no columns: leave out either `table`, or `column`, `events` and `pairs`")
        if self.events and self.events.weight is not None and self.phrases:
            raise ValueError("give either phrases or events.weight: a phrase of two events has no one weight")
        return self
