"""Encoded corpora, shared between the jobs of one host."""

import hashlib
import json
from collections.abc import Sequence

from core import folders
from core.corpus import Corpus
from core.limits import usable_cores
from core.source import Source
from core.tables.streams import extension
from core.text.encoding import encode
from core.text.phrases import Phrases
from core.text.reader import Reader
from worker.context import Job

_RULES = 3  # raise this whenever the same bytes and reader come to give another corpus


def encoded_corpus(job: Job, sources: Sequence[Source], reader: Reader, *, phrases: Phrases | None = None) -> Corpus:
    """Encoded now, unless the same bytes were read in the same way before. See `encode` for `phrases`."""
    recipe = [
        _RULES,
        [(source.sha256, extension(source.name)) for source in sources],
        reader.model_dump(exclude={"tokenizer"} if reader.events else None),  # events are never tokenised
        None if phrases is None else list(phrases.pairs),
        job.settings.max_token_bytes,
    ]
    folder = job.cached(
        f"corpus-{hashlib.sha256(json.dumps(recipe).encode()).hexdigest()}",
        lambda empty: encode(sources, reader, empty, job.settings, usable_cores(), job.report, phrases=phrases),
    )
    return folders.load(Corpus, folder)
