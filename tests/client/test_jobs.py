import asyncio
import socket
from collections import Counter
from pathlib import Path

import pytest

import embedloom
from tests.calls import CORPUS, ENDLESS, QUICK
from tests.client.stand_ins import relaying

TREES = b"oak 1 0\nelm 0 1\n"


def test_lost_replies_make_one_job_and_never_a_second_rollback(service):
    seen = Counter()

    def lose_the_first(reply):
        seen[reply.request.method, reply.request.url.path] += 1
        return seen[reply.request.method, reply.request.url.path] == 1

    with relaying(service, lose_the_first) as url, embedloom.Client(url) as client:
        model = client.import_vectors("client-lossy", TREES + b"yew 1 1\n", format="text")
        assert seen["POST", "/v1/jobs/import"] == 2
        assert [job.id for job in service.api.jobs() if job.request.get("model") == model.name] == [model.job.id]
        for _ in range(2):
            service.result(
                "import", model=model.name, dataset=model.job.request["dataset"], format="text", promote=True
            )
        with pytest.raises(embedloom.Unavailable, match="broke"):
            model.rollback()
    assert service.api.model(model.name).info().version == 2


def test_a_server_that_is_down_is_named():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with embedloom.Client(f"http://me:secret@127.0.0.1:{deaf.getsockname()[1]}", retries=1) as client:
            assert not client.is_ready()
            with pytest.raises(embedloom.Unavailable, match="No server answers") as raised:
                client.models()
    assert "secret" not in f"{raised.value} {client}"


def test_a_job_gets_the_bytes_that_were_sent_though_their_name_is_taken_over(service, tmp_path):
    (path := tmp_path / "client-raced.txt").write_bytes(TREES)

    def take_over(reply):
        if reply.request.method == "PUT":
            service.upload(path.name, "cod 1 0\neel 0 1\n")

    with relaying(service, take_over) as url, embedloom.Client(url) as client:
        model = client.import_vectors("client-raced", path, format="text", replace=True)
        assert [entry.key for entry in model.vocabulary()] == ["oak", "elm"]


def test_a_failed_job_and_a_failed_gate_raise(client):
    with pytest.raises(embedloom.JobFailed) as failed:
        client.import_vectors("client-gated", b"oak 1 0\nash nan 1\n", format="text")
    assert failed.value.json == failed.value.job.error
    live = client.train("client-gated", CORPUS.encode(), promote={}, **QUICK)
    with pytest.raises(embedloom.GateFailed, match="client-gated@2") as stopped:
        client.import_vectors("client-gated", TREES, format="text", promote={})
    assert (stopped.value.job.request["promote"], client.model("client-gated").info()) == ({}, live.info())
    with pytest.warns(embedloom.JobWarning) as warned:
        client.model(stopped.value.job.ref).promote()
    assert {warning.filename for warning in warned} == {__file__}


def test_waiting_can_time_out_and_holds_up_no_other_task(service):
    async def main():
        async with embedloom.AsyncClient(service.url) as client:
            body = {"model": "client-endless", "datasets": CORPUS.encode(), "params": ENDLESS}
            job = await client.submit("train", await client.upload_all(body))
            with pytest.raises(TimeoutError):
                await client.wait(job, timeout=0.05)
            seen = []
            waiting = asyncio.gather(client.wait(job), client.watch(job, seen.append))
            while not seen:
                await asyncio.sleep(0.01)
            await client.cancel(job)
            return [seen[0].finished_at, *(ended.status for ended in await waiting)]

    assert asyncio.run(main()) == [None, "cancelled", "cancelled"]


def test_a_slip_in_the_last_source_costs_no_upload(client):
    Path("client-unsent.txt").write_text("oak elm\n")
    with pytest.raises(embedloom.Invalid, match=r"absent\.tsv"):
        client.train("m", "client-unsent.txt", evaluate=[{"kind": "similarity", "dataset": "absent.tsv"}])
    with pytest.raises(embedloom.NotFound):
        client.dataset("client-unsent.txt")
