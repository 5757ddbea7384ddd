"""A client that writes down all that is acknowledged to it, and the one check that none of it was lost."""

import hashlib
from itertools import count
from math import hypot

import pytest

from embedloom import NotFound, Unavailable
from store import cleanup, datasets, jobs, registry
from store.versions import open_published
from tests.calls import QUICK
from tests.corpora import planted_topics
from tests.services import eventually

_TOPICS = "\n".join(planted_topics(lines=1000))


class Ledger:
    def __init__(self, site):
        self.site = site
        self.uploads, self.markers, self.answers = {}, {}, []
        self._numbers = count(1)

    def insist(self, call):
        """Make a call on the client until the server is up to answer it."""

        def attempt():
            try:
                return (service := self.site.api) and [call(service.api)]
            except Unavailable as error:
                if error.code not in ("unreachable", "connection_broken") and "_unavailable" not in error.code:
                    raise

        return eventually(attempt)[0]

    def upload(self, name, content):
        self.insist(lambda client: client.upload(content, name))
        self.uploads[name] = content
        return name

    def submit(self, kind, marker=None, **body):
        """Without a marker, which is a key that only this job's version has, the job is one that may fail."""
        key = str(next(self._numbers))
        job = self.insist(lambda client: client.submit(kind, {"promote": True} | body, idempotency_key=key))
        self.markers[job.id] = marker
        return job.id

    def import_(self, **body):
        number = next(self._numbers)
        dataset = self.upload(f"{number}.vec", f"oak {number} 1\nm{number} 0 1\n".encode())
        return self.submit("import", f"m{number}", model="imported", dataset=dataset, format="text", **body)

    def train(self, align=False, **params):
        number = next(self._numbers)
        dataset = self.upload(f"{number}.txt", (_TOPICS + f"\nt7w0 m{number}" * 5).encode())
        params = QUICK | {"epochs": 10} | params
        return self.submit("train", f"m{number}", model="trained", datasets=[dataset], params=params, align=align)

    def wait(self, job_id):
        eventually(lambda: self.site.job(job_id).ended, seconds=300)
        return self.site.job(job_id)

    def ask(self):
        """Query whatever is live. The answers are judged by `check`."""
        for model in ("imported", "trained"):
            try:
                self.answers.append(self._answer(model))
            except NotFound as error:
                assert error.code == "unknown_model"
                assert model not in {answer["model"] for answer in self.answers}

    def _answer(self, ref):
        key = "oak" if ref.startswith("imported") else "t0w0"
        return self.insist(lambda client: client.model(ref).neighbors(key, k=3)).json

    def check(self):
        """Nothing acknowledged is lost, nothing is published twice, and nothing half-written was or is served."""
        store = self.site.store
        ended = [self.wait(job_id) for job_id in self.markers]
        assert [job.error for job in ended if self.markers[job.id] and job.status != "succeeded"] == []
        cleanup.sweep(store)  # which must take all that the faults left behind, and nothing else
        with store.database.connect() as connection:
            assert {job.id for job in jobs.where(connection)} == self.markers.keys()
            stored = {dataset.name: dataset for dataset in datasets.page(connection, "", 10**6)}
            models = registry.read_models(connection)

        assert stored.keys() == self.uploads.keys()
        for name, content in self.uploads.items():
            assert stored[name].sha256 == hashlib.sha256(content).hexdigest()
            with datasets.opened(store, stored[name]) as source:
                assert source.path.read_bytes() == content

        made = sorted((job.result["model"], job.result["version"], job.id) for job in ended if job.result)
        versions = [version for model in models.values() for version in model.versions.values()]
        assert [entry[:2] for entry in made] == sorted((version.model, version.number) for version in versions)
        for model in models.values():
            assert sorted(model.versions) == list(range(1, model.aliases["live"] + 1))
        kept = {blob for blob in store.blobs.written_at(store.prefix) if "/datasets/" not in blob}
        assert kept == {version.blob for version in versions}

        whole = {}
        for name, number, job_id in made:
            keys = open_published(store, models[name].versions[number]).embedding.keys  # which reads every byte
            whole[name, number] = self._answer(f"{name}@{number}")
            if marker := self.markers[job_id]:
                assert marker in list(keys)
                _check_planted(whole[name, number], marker)
        for answer in self.answers:
            assert answer == whole[answer["model"], answer["version"]]


def _check_planted(answer, marker):
    if answer["model"] == "imported":  # oak is (n, 1), and the marker mn is (0, 1)
        assert answer["results"] == [{"key": marker, "score": pytest.approx(1 / hypot(int(marker[1:]), 1), rel=1e-4)}]
    else:
        assert [found["key"][:2] for found in answer["results"]] == ["t0"] * 3
