"""Reading a synonyms file in Solr's syntax as accepted pairs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import permutations, product

from core.errors import Invalid, TooLarge
from core.limits import Limits
from core.source import Source
from core.synonyms import analyzers
from core.synonyms.pairs import LONGEST_TERM, MOST_DECISIONS, Decision, folded, identity
from core.tables import streams
from core.tables.archives import files_of

_LONGEST_LINE = 100_000  # bytes
_MOST_LINES = 10 * MOST_DECISIONS
_PIECE = re.compile(r"\\(.)|(=>|,)|([^\\,=]+|.)")
_BOOST = re.compile(r"\|\s*(\d*\.?\d+)$")
_JSON = re.compile(r'[{\[]\s*($|["{])')

Weighted = tuple[str, float]


@dataclass
class SolrFile:
    """What a file says."""

    rules: int = 0
    pairs: dict[str, Decision] = field(default_factory=dict)
    """By `identity`."""
    erased: list[str] = field(default_factory=list)
    """The terms that were passed over, because an analyzer would leave nothing of them."""

    def add(self, a: str, b: str, weight: float) -> None:
        """A search for `a` finds `b`. A pair that is given both ways keeps the lesser weight."""
        if (earlier := self.pairs.get(key := identity(a, b))) is None:
            self.pairs[key] = Decision(a, b, "accepted", one_way=True, weight=weight)
        elif folded(earlier.a) != folded(a):
            self.pairs[key] = earlier._replace(one_way=False, weight=min(weight, earlier.weight))


def read_solr(source: Source, limits: Limits, encoding: str) -> SolrFile:
    """`a, b, c` makes each term a synonym of the others. `a, b => c, d` leads one way, from left to right."""
    found, links = SolrFile(), 0
    for place, line in _rules(source, limits, encoding):
        sides = _sides(line)
        if problem := _problem(line, sides):
            message = f"{place} {problem}. A rule is `sofa, couch` or `tv => tv, television`."
            raise Invalid("bad_synonyms_file", message, dataset=source.name)
        found.rules += 1
        found.erased += [term for side in sides for term, _ in side if not analyzers.tokens(term)]
        sides = [[(term, weight) for term, weight in side if analyzers.tokens(term)] for side in sides]
        links += len(sides[0]) * len(sides[-1])
        if links > 4 * MOST_DECISIONS or len(found.pairs) > MOST_DECISIONS:  # `a, b` is four links, with a to a
            raise _too_large(source)
        linked: Iterable[tuple[Weighted, ...]] = product(*sides) if len(sides) == 2 else permutations(sides[0], 2)
        for (a, _), (b, weight) in linked:
            if folded(a) != folded(b):
                found.add(a, b, weight)
    if found.rules and not found.pairs:
        message = f"No line of {source.name} has two different terms. Put commas between them, as in `sofa, couch`."
        raise Invalid("bad_synonyms_file", message, dataset=source.name)
    return found


def _rules(source: Source, limits: Limits, encoding: str) -> Iterator[tuple[str, str]]:
    """Each line that is no comment, with where it is."""
    with files_of(source, limits) as files:
        for file in files:
            for page in streams.pages(file, limits, encoding, longest=_LONGEST_LINE):
                for number, line in enumerate(map(str.strip, streams.lines_of(page)), page.line):
                    if number > _MOST_LINES:
                        raise _too_large(source)
                    if line.strip(",") and not line.startswith("#"):
                        yield f"Line {number:,} of {file.name}", line


def _sides(line: str) -> list[list[Weighted]]:
    """The terms on each side of `=>`. A backslash makes the next character plain text."""
    sides: list[list[list[str]]] = [[[]]]
    for escaped, mark, text in _PIECE.findall(line):
        if mark == "=>":
            sides.append([[]])
        elif mark:
            sides[-1].append([])
        else:
            sides[-1][-1].append(escaped or text)
    return [[_weighted(term) for pieces in side if (term := " ".join("".join(pieces).split()))] for side in sides]


def _weighted(term: str) -> Weighted:
    boost = _BOOST.search(term)
    return (term[: boost.start()].rstrip(), float(boost[1])) if boost else (term, 1)


def _problem(line: str, sides: list[list[Weighted]]) -> str | None:
    terms = [term for side in sides for term in side]
    if _JSON.match(line):
        return "is JSON"
    if len(sides) > 2:
        return "has more than one `=>`"
    if len(sides) == 2 and not all(sides):
        return "has nothing on one side of `=>`"
    if any(len(term) > LONGEST_TERM for term, _ in terms):
        return f"has a term of over {LONGEST_TERM} characters"
    if any(re.search(r"[\x00-\x1f\x7f-\x9f]", term) for term, _ in terms):
        return "has a control character"
    if not all(0 < weight <= 1 for _, weight in terms):
        return "has a weight that is not above 0 and at most 1"
    return None


def _too_large(source: Source) -> TooLarge:
    message = f"{source.name} has more pairs than the {MOST_DECISIONS:,} that a model keeps. Load fewer rules."
    return TooLarge("too_many_synonyms", message, dataset=source.name, limit=MOST_DECISIONS)
