"""The settings that a run gets when the user names none. docs/algorithms.md gives the reasons."""

from typing import Any

from core.corpus import Corpus
from core.limits import usable_cores
from core.params import Params

_SMALL = 4_000_000  # tokens
_LONG = 150_000_000  # tokens × epochs
_FEWEST_THINNED = 100  # a key that occurs less often is never thinned, however small the corpus


def resolve(params: Params, corpus: Corpus) -> Params:
    """Every field that applies, set: as given, or else as suits this algorithm and corpus."""
    tokens = int(corpus.vocabulary.counts.sum())
    events = corpus.reader.events is not None
    if params.algorithm == "glove":
        suited = _for_glove(tokens) | ({"window": 10, "min_count": 2} if events else {})
    else:
        suited = _for_events(params, tokens) if events else _for_text(params, tokens)
    if params.loss == "softmax":  # it takes few, large steps by AdaGrad
        suited |= {"learning_rate": 0.3, "epochs": min(10, suited["epochs"])}
    chosen = dict(params) | suited | {"threads": usable_cores()} | params.model_dump()
    return Params(**{name: value for name, value in chosen.items() if name not in params.inapplicable})


def _for_text(params: Params, tokens: int) -> dict[str, Any]:
    # A path or a word's n-grams take several times as long as one row, and learn in fewer passes.
    heavy = params.loss != "negative" or bool(params.subwords)
    epochs = params.epochs if "epochs" in params.model_fields_set else _epochs(tokens, 8 if heavy else 20)
    # A long run loses more to the noise of large steps than it gains in progress.
    gentle = (params.algorithm, params.loss) == ("skipgram", "hierarchical") or (tokens * epochs > _LONG and not heavy)
    return {
        "epochs": epochs,
        "sample": float(f"{min(1, max(5e-5, _FEWEST_THINNED / tokens)):.2g}"),
        "learning_rate": 0.025 if gentle else 0.05,
        "window": 11 if tokens < _SMALL else 5,  # more pairs from little text
        "negative": 10,
        "ns_exponent": 0.5,
    }


def _for_events(params: Params, tokens: int) -> dict[str, Any]:
    return {
        "epochs": min(60, max(5, 25_000_000 // tokens)),
        "sample": 0,
        "learning_rate": 0.025,
        "negative": 15,
        "ns_exponent": 0.5,
        "window": 4,
        "damping": 0.5,
        "min_count": 2,
        # Items that share orders then score as alike, and not only those that share their company.
        "vectors": "input" if params.loss == "hierarchical" or params.subwords else "average",
    }


def _for_glove(tokens: int) -> dict[str, Any]:
    return {
        "epochs": _epochs(tokens, 20),
        "learning_rate": 0.2,
        "window": 20,
        "x_max": 20,
        "vectors": "average",
        "center": False,
    }


def _epochs(tokens: int, at_20_million: int) -> int:
    """Eight times the data gets half the passes. A small corpus gets few more: it would be learnt by heart."""
    return int(min(1.25 * at_20_million, max(3, round(at_20_million * (20e6 / tokens) ** (1 / 3)))))
