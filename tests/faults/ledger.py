"""A client that writes down all that is acknowledged to it, and the one check that none of it was lost."""

import hashlib
from itertools import count

import httpx

from store import cleanup, datasets, jobs, registry
from store.versions import open_published
from tests.calls import QUICK
from tests.corpora import planted_topics
from tests.services import eventually

_TOPICS = "\n".join(planted_topics(lines=1000))
_QUESTIONS = {"imported": "vectors?key=oak", "trained": "neighbors?key=t0w0&k=3"}


class Ledger:
    def __init__(self, site):
        self.site = site
        self.uploads, self.markers, self.answers = {}, {}, []
        self._numbers = count(1)

    def insist(self, method, path, **request):
        """Send a request until the server is up to answer it."""

        def attempt():
            try:
                response = (api := self.site.api) and api.client.request(method, path, **request)
            except httpx.TransportError:
                return None
            outage = response and response.status_code == 503 and "_unavailable" in response.json()["error"]["code"]
            return None if outage else response

        return eventually(attempt)

    def upload(self, name, content):
        response = self.insist("PUT", f"/v1/datasets/{name}", content=content)
        assert response.is_success, response.text
        self.uploads[name] = content
        return name

    def submit(self, kind, marker=None, **body):
        """Without a marker, which is a key that only this job's version has, the job is one that may fail."""
        headers = {"Idempotency-Key": str(next(self._numbers))}
        response = self.insist("POST", f"/v1/jobs/{kind}", json=body | {"promote": True}, headers=headers)
        assert response.is_success, response.text
        self.markers[response.json()["id"]] = marker
        return response.json()["id"]

    def import_(self):
        number = next(self._numbers)
        dataset = self.upload(f"{number}.vec", f"oak {number} 1\nm{number} 0 1\n".encode())
        return self.submit("import", f"m{number}", model="imported", dataset=dataset, format="text")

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
        for model, question in _QUESTIONS.items():
            response = self.insist("GET", f"/v1/models/{model}/{question}")
            if response.is_success:
                self.answers.append(response.json())
            else:
                assert response.json()["error"]["code"] == "unknown_model", response.text
                assert model not in {answer["model"] for answer in self.answers}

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
            whole[name, number] = self.insist("GET", f"/v1/models/{name}@{number}/{_QUESTIONS[name]}").json()
            if marker := self.markers[job_id]:
                assert marker in list(keys)
                _check_planted(whole[name, number], marker)
        for answer in self.answers:
            assert answer == whole[answer["model"], answer["version"]]


def _check_planted(answer, marker):
    if answer["model"] == "imported":
        assert answer["results"][0]["vector"] == [int(marker[1:]), 1]
    else:
        assert [found["key"][:2] for found in answer["results"]] == ["t0"] * 3
