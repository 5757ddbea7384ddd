"""The import job: a version from another tool's vectors, or from a bundle."""

import time

from core.formats.base import Import
from core.formats.registry import READERS
from core.progress import Progress
from core.version import DatasetUse, Provenance
from store.requests.import_ import ImportRequest
from worker.context import Job
from worker.outcomes import NewVersion
from worker.publishing import make_version


def run(request: ImportRequest, job: Job) -> NewVersion:
    started = time.perf_counter()
    job.report(Progress(stage="reading"))
    source = job.inputs.source(request.dataset)
    file = Import(
        source, job.scratch, job.settings, request.encoding, request.skip_bad_rows, job.report, layout=request
    )
    imported = READERS[request.format](file)
    provenance = imported.history or Provenance(
        origin="import",
        datasets=[DatasetUse(name=source.name, sha256=source.sha256)],
        tally=imported.tally,
        timings={"reading": round(time.perf_counter() - started, 3)},
    )
    embedding = imported.embedding
    result = {"size": len(embedding), "dim": embedding.dim, "tally": imported.tally, "examples": imported.examples}
    result |= {"read_as": imported.layout} if imported.layout else {}
    return make_version(job, request, embedding, provenance, result, align=request.align, known_scores=imported.scores)
