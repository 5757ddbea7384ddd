"""Checks against leakage: testing a model on sequences that it learnt from."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from core.arrays import Longs
from core.corpus import Corpus
from core.errors import Invalid
from core.source import Source
from core.text.reader import Reader, as_number

_SHINGLE = 32  # tokens
_LEAST_SHINGLES = 20
_TOLERATED_SHARE = 0.25  # repeat orders are real, but they are not this common
_BLOCK = 1 << 21
_ADVICE = "Train with reader.events.until and evaluate on the later events, or upload held-out sequences on their own."


def refuse_trained_file(
    source: Source, reader: Reader, own: Reader | None, trained_on: Sequence[tuple[str, str | None]]
) -> None:
    """A file that was trained on may be read only from where every training run stopped."""
    events, own_events = reader.events, own and own.events
    same_clock = (
        events and own_events and (events.time, events.time_format) == (own_events.time, own_events.time_format)
    )
    since = as_number(events.since) if same_clock and events and events.since else None
    for sha256, until in trained_on:
        if sha256 == source.sha256 and (until is None or since is None or since < as_number(until)):
            extent = f" up to {until}" if until else ""
            message = f"This version, or one that it came from, was trained on {source.name}{extent}. {_ADVICE}"
            raise Invalid("trained_on", message, dataset=source.name, until=until)


def refuse_repeated_sequences(name: str, test: Corpus, training: Corpus) -> None:
    """Notice the training data inside other bytes: a longer export, a part of the file, or the file compressed."""
    ids = training.vocabulary.keys.rows_of(test.vocabulary.keys)
    shingles = np.unique(np.concatenate(list(_shingles(test, ids))))
    if len(shingles) < _LEAST_SHINGLES:
        return
    seen = np.zeros(len(shingles), np.int64)
    for others in _shingles(training, np.arange(len(training.vocabulary))):
        places = np.searchsorted(shingles, others).clip(max=len(shingles) - 1)
        np.add.at(seen, places[shingles[places] == others], 1)
    # A shingle that training saw again and again is a habit, which a model should be rewarded for learning.
    if (share := np.mean((seen == 1) | (seen == 2))) > _TOLERATED_SHARE:
        message = f"About {share:.0%} of {name} repeats, item for item, what this version was trained on. {_ADVICE}"
        raise Invalid("trained_on", message, dataset=name)


def _shingles(corpus: Corpus, ids: Longs) -> Iterator[NDArray[np.uint64]]:
    """A hash of the _SHINGLE tokens from the start of each line, which may reach over several short lines."""
    factors = np.random.default_rng(0).integers(2**64, size=_SHINGLE, dtype=np.uint64)
    starts = corpus.offsets[corpus.offsets + _SHINGLE <= len(corpus.tokens)]
    for some in np.array_split(starts, 1 + len(starts) * _SHINGLE // _BLOCK):
        yield ids[corpus.tokens[some[:, None] + np.arange(_SHINGLE)]].astype(np.uint64) @ factors
