"""The senses job: a copy of a version, with senses learnt from its corpus."""

import time
from dataclasses import replace

import numpy as np

from core.errors import Invalid, NotFound
from core.limits import usable_cores
from core.senses.induction import check_memory, induce
from core.source import Source
from core.text.reader import Reader
from store.requests.senses import SensesRequest, corpus_deleted
from store.versions import Published
from worker.context import Job
from worker.corpora import encoded_corpus
from worker.outcomes import NewVersion
from worker.publishing import make_version

_LISTED = 100


def run(request: SensesRequest, job: Job) -> NewVersion:
    started = time.perf_counter()
    base = job.inputs.version(request.model)
    embedding, threads = base.embedding, usable_cores()
    rows = {key: embedding.row(key) for key in request.keys or []}
    unknown = [key for key, row in rows.items() if row is None]
    if rows and len(unknown) == len(rows):
        message = f"{base.ref} has none of these keys, such as {unknown[0][:100]!r}. /vocabulary lists its keys."
        raise NotFound("unknown_key", message, keys=unknown[:_LISTED])
    chosen = np.array([row for row in rows.values() if row is not None] or range(min(request.top, len(embedding))))
    check_memory(embedding, len(chosen), request.max_senses, threads, job.settings.max_job_memory)

    sources = (
        [job.inputs.source(name) for name in request.datasets] if request.datasets else _training_sources(job, base)
    )
    corpus = encoded_corpus(job, sources, embedding.reader or Reader(), phrases=embedding.phrases)
    read = time.perf_counter()
    senses = induce(embedding, corpus, chosen, request.max_senses, threads, job.report)

    _, per_key = np.unique(senses.rows, return_counts=True)
    result = {
        "datasets": [source.name for source in sources],
        "keys": len(per_key),
        "keys_split": int(np.count_nonzero(per_key > 1)),
        "senses": len(senses.rows),
        "unknown_keys": unknown[:_LISTED],
    }
    timings = {"reading": round(read - started, 3), "senses": round(time.perf_counter() - read, 3)}
    provenance = base.manifest.model_copy(update={"origin": "senses", "parent": base.ref, "timings": timings})
    # The plain keys are unchanged, and so is every score that reads only them.
    known = [score for score in job.inputs.scores(base) if score.kind != "similarity_in_context"]
    embedding = replace(embedding, senses=senses)
    return make_version(job, request, embedding, provenance, result, parent=base, known_scores=known)


def _training_sources(job: Job, version: Published) -> list[Source]:
    """All of the version's own datasets, after those of its ancestors that are still stored."""
    manifest = version.manifest
    if manifest.reader is None:
        message = f"{version.ref} was imported, so it has no corpus. Name the text to learn senses from in `datasets`."
        raise Invalid("no_corpus", message)
    sources = {use.sha256: job.inputs.source_of(use) for use in manifest.inherited_datasets + manifest.datasets}
    for use in manifest.datasets:
        if sources[use.sha256] is None:
            raise corpus_deleted(version.ref, use.name)
    return [source for source in sources.values() if source]
