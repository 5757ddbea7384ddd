"""The default gate, and what a promotion says is lost, through a real service."""

import pytest

from tests.calls import ENDLESS, QUICK, refusal
from tests.vectors import clustered, import_vectors
from tests.worker.test_publishing import PAIRS, ring

KEYS = [f"k{row}" for row in range(300)]


def failed(result):
    assert result["live"] == result["gate"]["passed"]
    return set(result["gate"]["failed"])


def codes(reply):
    return {loss["code"] for loss in reply["lost"]}


def submit(service, **body):
    reply = service.client.post("/v1/jobs/train", json=body)
    assert reply.status_code == 202, reply.text
    return reply.json()["id"]


def result_of(service, job_id):
    return service.client.get(f"/v1/jobs/{job_id}?wait=120").json()["result"]


@pytest.fixture
def release(service):
    """Keeps the worker busy until it is called, so that jobs stay queued."""
    job_id = submit(service, model="busy", datasets=[service.upload("busy.txt", ring(0))], params=ENDLESS)

    def cancel():
        service.client.post(f"/v1/jobs/{job_id}/cancel")

    yield cancel
    cancel()


@pytest.fixture(scope="module")
def queued_on(service):
    for model in ("chained", "doomed", "offline"):
        service.train(model, ring(1), params=QUICK)


def test_the_default_gate_passes_honest_retrains_and_stops_ruined_files(service):
    def night(corpus, promote=None):
        return failed(service.train("defaults", corpus, params=QUICK, promote=promote or {}))

    assert night(ring(1)) == night(ring(2)) == night(ring(3, lines=6500)) == set()
    assert night(ring(4, lines=3000)) == {"min_data"}
    assert "min_neighbor_overlap" in night(ring(4, shuffled=True))
    assert "min_neighbor_overlap" in night(ring(4, shuffled=True), {"min_vocabulary_overlap": 0.9, "min_data": None})
    assert night(ring(4).replace("w", "v")) >= {"min_vocabulary_overlap", "min_coverage", "min_alignment"}
    assert night(ring(4, lines=3000), {"min_data": 0.4}) == set()


def test_spelling_does_not_carry_a_shuffled_corpus_through_the_gate(service):
    def night(corpus):
        for word in range(120):  # each of 40 stems has three forms, which stand far apart on the ring
            stem = "".join(chr(0x430 + (word % 40 * step + word % 40 // 7) % 32) for step in (1, 3, 5, 7, 11, 13))
            corpus = corpus.replace(f"w{119 - word}", stem + "abc"[word // 40])
        return failed(service.train("spelt", corpus, params=QUICK | {"subwords": True}, promote={}))

    assert night(ring(1)) == night(ring(2)) == set()
    assert "min_neighbor_overlap" in night(ring(3, shuffled=True))


def test_a_score_on_a_handful_of_questions_passes_no_condition(service):
    tasks = [{"kind": "similarity", "dataset": service.upload("handful.tsv", PAIRS)}]
    six = [f"w{word}" for word in range(6)], [[1, word / 10] for word in range(6)]
    alone = import_vectors(service, "six", *six, evaluate=tasks, promote={"min_scores": {"similarity": 0.5}})
    assert alone["scores"][0]["score"] > 0.5
    assert failed(alone) == {"min_scores"}
    service.train("handful", ring(1), params=QUICK)
    over_live = import_vectors(service, "handful", *six, evaluate=tasks, promote={"max_score_drop": 2})
    assert failed(over_live) >= {"max_score_drop", "min_coverage", "min_vocabulary_overlap"}


def test_a_queued_continuation_starts_from_what_is_live_by_then(service, queued_on, release):
    jobs = [
        submit(service, model="chained", datasets=[service.upload(word, text)], continue_from="chained", promote={})
        for word in ("monday", "tuesday")
        for text in [ring(2, lines=300).replace("w7 ", f"{word} ")]
    ]
    release()
    assert [failed(result_of(service, job)) for job in jobs] == [set(), set()]
    assert service.client.get("/v1/models/chained").json()["parent"] == "chained@2"
    assert service.client.get("/v1/models/chained/similarity?a=monday&b=tuesday").status_code == 200

    stale = {"continue_from": "chained@1"}
    assert failed(service.train("chained", ring(3, lines=300), **stale, promote={})) == {"parent_is_live"}
    assert service.train("chained", ring(3, lines=300), **stale, promote={"parent_is_live": False})["live"]


def test_a_queued_job_does_not_bring_back_what_was_taken_away(service, queued_on, release):
    body = {"datasets": [service.upload("later.txt", ring(2))], "params": QUICK, "promote": {}}
    doomed, offline = (submit(service, model=model, **body) for model in ("doomed", "offline"))
    assert refusal(service.client.delete("/v1/models/doomed?all_versions=true"), 409) == "version_in_use"
    service.client.post(f"/v1/jobs/{doomed}/cancel")
    assert service.client.delete("/v1/models/doomed?all_versions=true").status_code == 204
    service.client.delete("/v1/models/offline/aliases/live")
    release()
    assert failed(result_of(service, offline)) == {"live_unchanged"}


def test_a_gate_keeps_what_live_can_answer_and_a_promotion_says_what_is_lost(service):
    service.train("sensed", ring(1), params=QUICK)
    assert service.result("senses", model="sensed", promote={})["lost"] == []
    assert failed(service.train("sensed", ring(2), params=QUICK, promote={})) == {"nothing_lost"}
    assert failed(service.result("senses", model="sensed@latest", promote={})) == set()
    assert failed(service.result("senses", model="sensed@1", promote={})) == {"parent_is_live"}
    assert codes(service.train("sensed", ring(2), params=QUICK, promote={"allow_loss": ["senses"]})) == {"senses"}
    assert codes(service.train("sensed", ring(2), params=QUICK | {"dim": 8}, promote=True)) == {"stored_vectors"}
    imported = import_vectors(service, "sensed", KEYS, clustered(300, 8), promote=True)
    assert codes(imported) == {"stored_vectors", "keys", "contexts", "counts"}


def test_moving_an_alias_says_what_is_lost(service):
    vectors = clustered(300, 8)
    for keys, numbers in ((KEYS, vectors), (KEYS[:-2], vectors[:-2]), (KEYS, -vectors)):
        import_vectors(service, "moved", keys, numbers)
    live = "/v1/models/moved/aliases/live"
    (loss,) = service.client.put(live, json={"version": 2}).json()["lost"]
    assert loss == {"code": "keys", "message": "The vocabulary loses 2 of 300 keys: 'k298', 'k299'."}
    assert service.client.post(f"{live}/rollback").json()["lost"] == []
    assert codes(service.client.put(live, json={"version": 3}).json()) == {"stored_vectors"}


def test_a_job_that_gives_a_hash_reads_those_bytes_whoever_took_the_name(service):
    path = "/v1/datasets/contested.txt"
    hashes = {
        size: service.client.put(f"{path}?replace=true", content="".join(f"{key} 1 2\n" for key in KEYS[:size])).json()
        for size in (3, 4)
    }
    body = {"model": "contested", "dataset": "contested.txt", "format": "text"}
    for size, upload in hashes.items():
        assert service.result("import", **body, sha256={"contested.txt": upload["sha256"]})["size"] == size
    for sha256, status in (({"contested.txt": "0" * 64}, 409), ({"another.txt": "0" * 64}, 422)):
        assert service.client.post("/v1/jobs/import", json=body | {"sha256": sha256}).status_code == status
