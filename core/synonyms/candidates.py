"""Every pair of synonyms that a version proposes."""

from core.embedding import Embedding
from core.synonyms.inflections import HIGHEST_SCORE, inflections
from core.synonyms.lexicon import Lexicon, has_words
from core.synonyms.misspellings import misspellings
from core.synonyms.pairs import Candidate, folded, identity
from core.synonyms.related import related
from core.synonyms.variants import acronyms, variants


def candidates_of(embedding: Embedding) -> list[Candidate]:
    """Best first. They take some seconds to find; `Model.synonyms` keeps them."""
    if not has_words(embedding):
        return []
    lexicon = Lexicon(embedding)
    neighbors = related(lexicon)
    # A pair that is found twice has the kind that comes first here.
    sources = [
        variants(lexicon),
        misspellings(lexicon),
        acronyms(lexicon),
        (one for one in neighbors if one.kind != "inflection"),
        inflections(lexicon),
        (one._replace(score=HIGHEST_SCORE * one.score) for one in neighbors if one.kind == "inflection"),
    ]
    found: dict[str, Candidate] = {}
    for one in (one for source in sources for one in source if folded(one.a) != folded(one.b)):
        first = found.setdefault(key := identity(one.a, one.b), one._replace(score=round(one.score, 4)))
        if one.helps and not first.helps and not first.one_way:
            found[key] = first._replace(helps=True)
    # Versions that kept nothing of their corpus have not been measured.
    best_first = sorted(found.values(), key=lambda one: (-one.score, one.a, one.b))
    return best_first if lexicon.usage else [one._replace(helps=False) for one in best_first]
