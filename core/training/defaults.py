"""The settings that a run gets when the user names none. docs/algorithms.md gives the reasons."""

from typing import Any

from core.corpus import Corpus
from core.limits import usable_cores
from core.params import Params


def resolve(params: Params, corpus: Corpus) -> Params:
    """Every field that applies, set: as given, or else as suits this algorithm and corpus."""
    tokens = int(corpus.vocabulary.counts.sum())
    suited = _for_events(tokens) if corpus.reader.events else {}
    chosen = dict(params) | suited | {"threads": usable_cores()} | params.model_dump()
    return Params(**{name: value for name, value in chosen.items() if name not in params.inapplicable})


def _for_events(tokens: int) -> dict[str, Any]:
    epochs = min(60, max(5, 25_000_000 // tokens))
    return {
        "window": 4,
        "sample": 0,
        "negative": 15,
        "ns_exponent": 0.5,
        "learning_rate": 0.025,
        "damping": 0.5,
        "min_count": 2,
        "epochs": epochs,
    }
