"""The settings that a run gets where the user names none. docs/algorithms.md gives the reasons."""

from collections.abc import Callable
from typing import Any

from core.corpus import Corpus
from core.limits import usable_cores
from core.params import MAX_THREADS, GloveParams, Params, Word2VecParams, WordVectorParams
from core.training.windows import weight_chances

_SMALL_CORPUS = 4_000_000  # tokens
_LONG_RUN = 150_000_000  # tokens × epochs
_FEWEST_SUBSAMPLED = 100  # a key that occurs less often is never subsampled, however small the corpus

Defaults = dict[str, Any]


def resolve(params: Params, corpus: Corpus) -> WordVectorParams:
    """Every setting of word2vec or GloVe: as given, or else as suits this corpus."""
    params = params.with_algorithm("skipgram")
    params_type, defaults = _ALGORITHMS[params.algorithm]
    tokens, is_log = int(corpus.vocabulary.counts.sum()), corpus.reader.events is not None
    if corpus.weights is not None:  # an epoch reads only so many of them
        tokens = max(1, int(weight_chances(corpus.weights).sum()))
    common = {
        "algorithm": params.algorithm,
        "dim": 128,
        "min_count": 2 if is_log else 5,
        "max_vocab": None,
        "threads": min(usable_cores(), MAX_THREADS),
        "seed": 1,
    }
    chosen = common | defaults(params, tokens, is_log) | params.model_dump(exclude_none=True)
    return params_type(**{name: value for name, value in chosen.items() if name not in params.inapplicable})


def _word2vec(params: Params, tokens: int, is_log: bool) -> Defaults:
    defaults = _word2vec_on_events(params, tokens) if is_log else _word2vec_on_text(params, tokens)
    if params.loss == "softmax":  # it takes few, large steps by AdaGrad
        defaults |= {"learning_rate": 0.3, "epochs": min(10, defaults["epochs"])}
    common = {"loss": params.loss, "ns_exponent": 0.5, "basket": False, "recency": 0, "subwords": False, "center": True}
    return common | defaults


def _word2vec_on_text(params: Params, tokens: int) -> Defaults:
    # A path or a word's n-grams take several times as long as one row, and learn in fewer passes.
    heavy = params.loss != "negative" or bool(params.subwords)
    epochs = params.epochs or _epochs(tokens, 8 if heavy else 20)
    # A long run loses more to the variance of large steps than it gains in progress.
    is_long = tokens * epochs > _LONG_RUN and not heavy
    return {
        "epochs": epochs,
        "sample": float(f"{min(1, max(5e-5, _FEWEST_SUBSAMPLED / tokens)):.2g}"),
        "learning_rate": 0.025 if is_long or (params.algorithm, params.loss) == ("skipgram", "hierarchical") else 0.05,
        "window": 11 if tokens < _SMALL_CORPUS else 5,  # more pairs from little text
        "negative": 10,
        "damping": 0,
        "vectors": "input",
    }


def _word2vec_on_events(params: Params, tokens: int) -> Defaults:
    return {
        "epochs": min(60, max(5, 25_000_000 // tokens)),
        "sample": 0,
        "learning_rate": 0.025,
        "window": 4,
        "negative": 15,
        "damping": 0.5,
        # Items that share orders then score as alike, and not only those that share their company.
        "vectors": "input" if params.loss == "hierarchical" or params.subwords else "average",
    }


def _glove(params: Params, tokens: int, is_log: bool) -> Defaults:
    return {
        "epochs": _epochs(tokens, 20),
        "learning_rate": 0.2,
        "window": 10 if is_log else 20,
        "x_max": 20,
        "alpha": 0.75,
        "vectors": "average",
        "center": False,
    }


def _epochs(tokens: int, at_20_million: int) -> int:
    """Eight times the data gets half the passes. A small corpus gets few more: it would be learnt by heart."""
    return int(min(1.25 * at_20_million, max(3, round(at_20_million * (20e6 / tokens) ** (1 / 3)))))


_ALGORITHMS: dict[str | None, tuple[type[WordVectorParams], Callable[[Params, int, bool], Defaults]]] = {
    "skipgram": (Word2VecParams, _word2vec),
    "cbow": (Word2VecParams, _word2vec),
    "glove": (GloveParams, _glove),
}
