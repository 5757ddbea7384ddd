"""Other ways to write a term: with or without a space, a hyphen or an accent; and as its initials."""

from collections import defaultdict
from collections.abc import Iterator

from core.synonyms import analyzers
from core.synonyms.kinds import squashed
from core.synonyms.lexicon import Lexicon, is_sound
from core.synonyms.pairs import Candidate

_LEAST_SHARE = 0.01
_MOST_FORMS = 6
_LEAST_COSINE = 0.3
_HELPFUL_SCORE = 0.7
_FEW_USES = 3  # a rarer form hardly deserves a reviewer's time


def variants(lexicon: Lexicon) -> Iterator[Candidate]:
    """Each form of a term with the more frequent ones."""
    terms, counts = lexicon.terms, lexicon.counts.tolist()
    forms: dict[str, list[int]] = defaultdict(list)
    for row, term in enumerate(terms):
        # `top up` is no broken phrase, whatever the counts say of its words, where `topup` is a word.
        if len(term) > 3 and (lexicon.usable[row] or (" " in term and is_sound(term))):
            forms[squashed(term)].append(row)
    for rows in forms.values():
        rows = sorted(rows, key=lambda row: -counts[row])[:_MOST_FORMS]
        for place, row in enumerate(rows):
            for other in rows[:place]:
                if score := _variant_score(lexicon, other, row):
                    a, b = terms[other], terms[row]
                    # A synonym of several words makes an engine ask for all of them, which has been measured to harm.
                    helps = score >= _HELPFUL_SCORE and len(analyzers.tokens(a)) == len(analyzers.tokens(b)) == 1
                    matters = counts[row] >= _FEW_USES or not lexicon.usage
                    yield Candidate(a, b, "variant", score if matters else 0.6 * score, helps=helps)


def _variant_score(lexicon: Lexicon, frequent: int, rarer: int) -> float:
    """0 for two that are probably different words: `we're` and `were`, or a chance `car pet`."""
    a, b = lexicon.terms[frequent], lexicon.terms[rarer]
    if analyzers.tokens(a) == analyzers.tokens(b):  # to most engines they are the same already
        return 0.35
    if max(frequent, rarer) < lexicon.common and (pair := lexicon.vectors[[frequent, rarer]]).any(axis=1).all():
        return 0.9 if pair[0] @ pair[1] >= _LEAST_COSINE else 0
    fewer, more = int(lexicon.counts[rarer]), int(lexicon.counts[frequent])
    if " " in b and fewer < _LEAST_SHARE * more:
        return 0
    shortest_part = min(len(word) for word in f"{a} {b}".split())
    return 0.8 if fewer > 2 or shortest_part > 2 else 0.4


def acronyms(lexicon: Lexicon) -> Iterator[Candidate]:
    """Words that the corpus defines, as in "magnetic resonance imaging (MRI)"."""
    if not lexicon.usage:
        return
    for short, long, times in lexicon.usage.definitions.tolist():
        a, b = lexicon.terms[short], lexicon.terms[long]
        if not (lexicon.usable[short] and lexicon.usable[long]):
            continue
        # By chance, a frequent word of few letters follows its initials often, and seldom the same words twice.
        chance = int(lexicon.counts[short]) * 15.0 ** -len(a)
        if (score := min(0.95, 0.3 * (times - 1) + 0.1 * len(a)) / (1 + 10 * chance / times)) >= 0.25:
            yield Candidate(a, b, "abbreviation", score)
