"""Test sets of words: rated pairs, the same in context, and analogies."""

import math
import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple, TypeVar
from unicodedata import normalize

from core.evaluation.base import Inputs
from core.evaluation.testsets import COMMENT, Questions, Row, Sheet, TestSetReader, read_sheets
from core.tables.layout import MISSING, loosely

T = TypeVar("T")

# Names of columns, as `loosely` spells them, the likeliest first.
_FIRST_WORD = ["word1", "w1", "term1", "worda", "item1", "first"]
_SECOND_WORD = ["word2", "w2", "term2", "wordb", "item2", "second"]
_RATING = ["score", "similarity", "rating", "sim", "relatedness", "human(mean)", "simlex999", "mean", "gold"]
_ANALOGY = ["word1", "word2", "word3", "word4", "target", "answer", "expected"]
_SECTION = ["section", "category", "type", "relation"]

_HEADING = r'"?:(\s|$|[^\s,;]+[\s,;]*$)'
_NAME = re.compile(r"(?!inf(inity)?$|.*\d[.,]\d)[^\W\d]", re.IGNORECASE)  # as opposed to a damaged number
_MARK = re.compile("</?b>", re.IGNORECASE)
_MOST_PARTNERS = 49  # of a pair in analogies: all the others, in the 50 of a file of BATS


class RatedPair(NamedTuple):
    first: str
    second: str
    rating: float


class WordInContext(NamedTuple):
    """A word, and the text on either side of it."""

    word: str
    before: str
    after: str


class RatedUses(NamedTuple):
    first: WordInContext
    second: WordInContext
    rating: float


class AnalogyQuestion(NamedTuple):
    """a is to b as c is to any of the answers."""

    a: str
    b: str
    c: str
    answers: tuple[str, ...]
    section: str


def read_rated_pairs(name: str, reader: TestSetReader, inputs: Inputs) -> Questions[RatedPair]:
    def parse(first: str, second: str, rating: str) -> RatedPair | None:
        return (
            RatedPair(first, second, value)
            if first and second and (value := finite_number(rating)) is not None
            else None
        )

    return read_rated(name, reader, inputs, "two words and a rating", 3, _pair_places, parse)


def read_rated_uses(name: str, reader: TestSetReader, inputs: Inputs) -> Questions[RatedUses]:
    """As in SCWS: an id, two words each with its part of speech, their two contexts, and the rating."""

    def use(word: str, context: str) -> WordInContext | None:
        return WordInContext(word, parts[0], " ".join(parts[2:])) if len(parts := _MARK.split(context)) > 2 else None

    def parse(first: str, second: str, first_context: str, second_context: str, rating: str) -> RatedUses | None:
        left, right, value = use(first, first_context), use(second, second_context), finite_number(rating)
        return RatedUses(left, right, value) if left and right and value is not None else None

    expected = "two words, two contexts that mark them with <b>, and a rating"
    return read_rated(name, reader, inputs, expected, 5, lambda _: [1, 3, 5, 6, 7], parse)


def read_rated(
    name: str,
    reader: TestSetReader,
    inputs: Inputs,
    expected: str,
    width: int,
    find_places: Callable[[Sheet], list[int]],
    parse: Callable[..., T | None],
) -> Questions[T]:
    questions: Questions[T] = Questions([], [])
    for whole in read_sheets(name, reader, inputs):
        sheet = whole.below_header([*_FIRST_WORD, *_SECOND_WORD, *_RATING], _names_the_ratings)
        if not sheet.filled:
            raise sheet.bad_row(None, expected)
        places = sheet.given_places(expected, width) or find_places(sheet)
        for row in sheet.filled:
            if (record := parse(*map(row.cell, places))) is not None:
                questions.records.append(record)
            elif not row.cells[0].startswith("#"):
                raise sheet.bad_row(row, expected)
        if not questions.records:
            raise sheet.bad_row(None, expected)
        questions.read_as.append(sheet.read_as(places))
    return questions


def _names_the_ratings(rows: list[Row]) -> bool:
    """Whether the first row has a name above the ratings. A blank or a damaged number is a bad row, not a name."""
    tops = list(map(rows[0].cell, numeric_places(rows[1:], range(max(len(row.cells) for row in rows[:100])))))
    has_name = any(_NAME.match(top) and top not in MISSING for top in tops)
    return has_name and all(finite_number(top) is None for top in tops)


def _pair_places(sheet: Sheet) -> list[int]:
    rows, places = sheet.filled, sheet.places_beside_index(3)
    numeric = numeric_places(rows, places)
    texts = [at for at in places if at not in numeric]
    named = [at for at in (sheet.named(_FIRST_WORD), sheet.named(_SECOND_WORD)) if at is not None]
    words = named if len(named) == 2 else texts[:2] if len(texts) > 1 else places[:2]  # ids may be numbers
    if (rating := sheet.named(_RATING)) is not None:
        return [*words, rating]
    numeric = [at for at in numeric if at not in words]
    # Beside the votes of single raters, their mean is the one column with fractions.
    means = [at for at in numeric if any((finite_number(row.cell(at)) or 0) % 1 for row in rows)]
    if len(numeric) > 1 and means != numeric[:1]:
        columns = [at + 1 for at in (*words, (means or numeric)[0])]
        cause = f"{sheet.name} has numbers in the columns {', '.join(str(at + 1) for at in numeric[:20])}"
        way_out = f"Set the task's `reader.columns` to the two words and the rating, such as {columns}."
        raise sheet.refusal(cause, way_out, reader={"columns": columns})
    return [*words, numeric[0] if numeric else max(words) + 1]


def numeric_places(rows: list[Row], places: Iterable[int]) -> list[int]:
    """Those of the columns that hold more numbers than words."""
    cells = {at: [cell for row in rows[:200] if (cell := row.cell(at)) not in MISSING] for at in places}
    return [at for at, some in cells.items() if 2 * sum(finite_number(cell) is not None for cell in some) > len(some)]


def finite_number(cell: str) -> float | None:
    """A finite number, with a decimal point or comma."""
    try:
        value = float(normalize("NFKC", cell).replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) and abs(value) < 1e30 else None


def read_analogies(name: str, reader: TestSetReader, inputs: Inputs) -> Questions[AnalogyQuestion]:
    """Four words on each row, under headings; or, as in BATS, files of pairs that each share one relation."""
    questions: Questions[AnalogyQuestion] = Questions([], [])
    for whole in read_sheets(name, reader, inputs, f"{COMMENT}|{_HEADING}"):
        sheet = whole.below_header(_ANALOGY, _names_the_words)
        section = sheet.named(_SECTION)
        places = [at for at in sheet.places_beside_index(2) if at != section]
        width = 2 if len(reader.columns or places) == 2 else 4
        expected = "two words" if width == 2 else "four words, or a heading such as `: capitals`"
        given = sheet.given_places(expected, width)
        places = given or places[:width]
        headings = [row for row in sheet.asides if row.cells[0].startswith(":")]
        lines = [row.line for row in headings]
        # Each file of an archive is a section, until its first heading.
        titles = [str(PurePosixPath(sheet.name.removeprefix(name).lstrip("/") or "_").with_suffix("")).strip("_")]
        titles += [row.cells[0][1:].strip() for row in headings]
        sections: dict[str, list[list[str]]] = {}
        for row in sheet.filled:
            words = list(map(row.cell, places))
            if len(words) == width and all(words) and (given or len(row.cells) <= max(*places, section or 0) + 1):
                title = titles[bisect(lines, row.line)] if section is None else row.cell(section)
                sections.setdefault(title, []).append(words)
            elif not row.cells[0].startswith("#"):
                raise sheet.bad_row(row, expected)
        before = len(questions.records)
        for title, rows in sections.items():
            if width == 2:
                questions.records.extend(_crossed(rows, title))
            else:
                questions.records.extend(AnalogyQuestion(a, b, c, (d,), title) for a, b, c, d in rows)
        if len(questions.records) == before:
            raise sheet.bad_row(None, "a question of four words")
        questions.read_as.append(sheet.read_as(places))
    return questions


def _names_the_words(rows: list[Row]) -> bool:
    """As in `a, b, c, d` and `w1, w2, w3, w4`."""
    names = list(map(loosely, filter(None, rows[0].cells)))
    return names == list("abcd") or (
        len(names) > 1 and names == [f"{names[0][:-1]}{at + 1}" for at in range(len(names))]
    )


def _crossed(pairs: list[list[str]], section: str) -> Iterator[AnalogyQuestion]:
    """Each pair asked after each other one. The second of a pair may list several right answers: `bad/poor`."""
    split = [(first, tuple(filter(None, seconds.split("/"))) or (seconds,)) for first, seconds in pairs]
    for at, (a, examples) in enumerate(split):
        for step in range(1, min(len(split), _MOST_PARTNERS + 1)):
            yield AnalogyQuestion(a, examples[0], *split[(at + step) % len(split)], section)
