"""How long work tells its caller where it stands."""

from collections.abc import Callable

from pydantic import BaseModel


class Progress(BaseModel):
    stage: str
    percent: float = 0
    """Of this stage."""
    tokens_per_second: float | None = None
    seconds_left: float | None = None
    losses: list[float] = []
    """One for each finished epoch."""


# Cheap enough to call many times a second. An exception that it raises stops the work.
Report = Callable[[Progress], None]

# Told the share of some work that is done. It is called on the caller's thread; if it raises, the work stops.
Tick = Callable[[float], None]


def ignore(progress: Progress) -> None:
    """The `Report` of a caller who is not watching."""
