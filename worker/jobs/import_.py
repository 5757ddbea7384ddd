"""Make a version from another tool's vectors, or from a bundle."""

import time
from typing import Any

from core.formats.base import Import
from core.formats.registry import READERS
from core.progress import Progress
from core.version import DatasetUse, Provenance
from store.requests.import_ import ImportRequest
from worker.context import Job
from worker.publishing import publish


def run(request: ImportRequest, job: Job) -> dict[str, Any]:
    started = time.perf_counter()
    job.report(Progress(stage="reading"))
    source = job.source(request.dataset)
    file = Import(source, job.scratch, job.settings, request.encoding, request.skip_bad_rows, job.report)
    imported = READERS[request.format](file)
    provenance = imported.history or Provenance(
        origin="import",
        datasets=[DatasetUse(name=source.name, sha256=source.sha256)],
        tally=imported.tally,
        timings={"reading": round(time.perf_counter() - started, 3)},
    )
    embedding = imported.embedding
    job.result |= {"size": len(embedding), "dim": embedding.dim, "tally": imported.tally, "examples": imported.examples}
    return publish(
        job,
        request.model,
        embedding,
        provenance,
        align=request.align,
        promote=request.promote,
        evaluate=request.evaluate,
        known_scores=imported.scores,
    )
