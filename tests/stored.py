"""Small things to put in a store, without a server."""

import hashlib
import os
from contextlib import ExitStack, contextmanager

import numpy as np

from core.embedding import Embedding
from core.progress import ignore
from core.version import Provenance, write_version
from core.vocabulary import Keys
from store import datasets, jobs, leases, registry
from store.requests.train import TrainRequest
from worker.attempt import Attempt
from worker.context import Job
from worker.outcomes import Finished, NewVersion, commit
from worker.promotion import Promotion


def add_dataset(store, name="corpus.txt", content=b"oak elm\n"):
    with store.cache.scratch() as folder:
        (folder / datasets.FILE).write_bytes(content)
        return datasets.add(store, name, folder, hashlib.sha256(content).hexdigest(), replace=True)[0]


def request(**fields):
    return TrainRequest(**{"model": "trees", "datasets": ["corpus.txt"]} | fields)


def submit(store, **fields):
    with store.database.connect() as connection:
        missing = datasets.find(connection, "corpus.txt") is None
    if missing:
        add_dataset(store)
    return jobs.submit(store, request(**fields))


@contextmanager
def claimed(store, seconds=600):
    record = leases.claim(store.database, seconds)
    with ExitStack() as held:
        yield Job(Attempt(store, record, held), ignore)


def publish(job, live=False):
    embedding = Embedding(Keys.of(["oak", "elm"]), np.eye(2, dtype=np.float32))
    version = write_version(job.scratch / "version", embedding, Provenance(origin="train"))
    commit(job, NewVersion({}, "trees", version, [], Promotion(live)))
    return record_of(job.attempt.store, job).result


def finish(job, result=None):
    commit(job, Finished(result or {}))


def add_version(store, live=False):
    submit(store)
    with claimed(store) as job:
        return resolve(store, f"trees@{publish(job, live)['version']}")


def resolve(store, ref):
    with store.database.connect() as connection:
        return registry.resolve(connection, ref)


def record_of(store, job):
    with store.database.connect() as connection:
        return jobs.get(connection, job.id)


def damage(path, keep_time=False):
    written_at = path.stat().st_mtime_ns
    with path.open("r+b") as file:
        file.seek(-1, os.SEEK_END)
        file.write(b"\x07")
    os.utime(path, ns=(written_at, written_at + (0 if keep_time else 60 * 10**9)))
