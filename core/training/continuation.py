"""Training a version further: when that is sound, with what settings, and how much of the old model stays."""

import numpy as np

from core.arrays import Longs
from core.embedding import Embedding, Weights
from core.errors import Invalid
from core.params import Params, SubwordSettings
from core.subwords import Subwords
from core.text.reader import Reader

_FIXED = ("algorithm", "loss", "dim", "subwords", "vectors", "center", "solver")
_CHOSEN_ANEW = {"threads", "seed"}


def inherit(params: Params, base: Embedding) -> Params:
    """The earlier version's settings, overridden by those given. Raises where going on would be unsound."""
    if (parent := base.params) is None:
        raise _refusal("it was imported without its output vectors, counts and settings")
    if not ((base.weights or base.recommender) and base.rare is not None):
        raise _refusal("it has no output vectors: it was imported, adapted, or trained on documents or pairs")
    if parent.why_not_continued:
        raise _refusal(parent.why_not_continued)
    inherited = {name: getattr(parent, name) for name in parent.model_fields_set - _CHOSEN_ANEW}
    given = {name: getattr(params, name) for name in params.model_fields_set}
    given = {name: value for name, value in given.items() if value is not None or name == "max_vocab"}
    if changed := [name for name in _FIXED if name in given and _plain(given[name]) != _plain(inherited.get(name))]:
        raise _refusal(f"{', '.join(changed)} cannot change in a continuation")
    merged = Params.model_construct(**inherited | given)
    if stray := sorted(given.keys() & merged.inapplicable):
        raise _refusal(f"{', '.join(stray)} does not apply to its algorithm and loss")
    return merged


def _plain(value: object) -> object:
    """`"subwords": {}` and `"subwords": true` are one setting."""
    return True if value == SubwordSettings() else value


def keep_old_knowledge(
    base: Embedding, rows: Longs, counts: Longs, weights: Weights, subwords: Subwords | None
) -> None:
    """Move each old row back, in place, until it keeps only the share of its change that the new data has of its count.

    Training needs its full rate for new keys to learn, and at that rate a little new data would overwrite the old.
    """
    assert base.weights is not None and base.counts is not None
    share = (1 - base.counts / counts[rows]).astype(np.float32)[:, None]
    for old, new in (base.weights.input, weights.input), (base.weights.output, weights.output):
        new[rows] = old + share * (new[rows] - old)
    if subwords and base.subwords:
        places, old = np.searchsorted(subwords.buckets, base.subwords.buckets), base.subwords.vectors
        subwords.vectors[places] = old + np.float32(1 - base.counts.sum() / counts.sum()) * (
            subwords.vectors[places] - old
        )


def _refusal(cause: str) -> Invalid:
    message = f"This version cannot be continued: {cause}. Train on the old and new datasets together instead."
    return Invalid("cannot_continue", message)


def inherit_reader(reader: Reader | None, base: Embedding) -> Reader:
    """The new data may lie in other columns or another encoding, but its keys must be spelt as the old ones were."""
    assert base.reader is not None
    if reader is None:
        # The old time limits were for the old data: kept, they would hold out all of the new.
        events = base.reader.events and base.reader.events.model_copy(update={"since": None, "until": None})
        return base.reader.model_copy(update={"events": events})
    spelling = {name: getattr(base.reader, name) for name in ("tokenizer", "tokenizer_rules", "phrases")}
    if changed := [
        name for name in sorted(reader.model_fields_set & spelling.keys()) if getattr(reader, name) != spelling[name]
    ]:
        raise _refusal(f"reader.{changed[0]} cannot change in a continuation")
    return reader.model_copy(update=spelling)
