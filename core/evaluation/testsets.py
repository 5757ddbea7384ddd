"""Test sets as people save them."""

from core.errors import Invalid
from core.limits import Limits
from core.source import Source


def numbered_lines(source: Source, limits: Limits) -> list[tuple[int, str]]:
    return list(enumerate(source.path.read_text(encoding="utf-8-sig").split("\n"), 1))


def unreadable(source: Source, expected: str, line: int | None = None) -> Invalid:
    place = f"Line {line} of {source.name} is not" if line else f"No line of {source.name} is"
    message = f"{place} {expected}. Correct the file, or choose the `kind` of task that it is for."
    return Invalid("bad_test_set", message, dataset=source.name, line=line)
