"""How a user says that a dataset is to be read."""

from typing import Literal

from core.schema import Schema


class Events(Schema):
    item: str
    group: str
    time: str | None = None
    gap_minutes: float | None = None
    until: str | None = None


class PhraseSettings(Schema):
    passes: int = 1


class Reader(Schema):
    tokenizer: Literal["words", "whitespace"] = "words"
    encoding: str = "utf-8"
    column: str | None = None
    phrases: bool | PhraseSettings = False
    events: Events | None = None
