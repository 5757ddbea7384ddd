import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

from benchmarks.service import running_service
from store.versions import QUICKLY_READ_BYTES
from tests.vectors import import_vectors


@pytest.fixture(scope="module")
def cramped():
    """Room for one version at a time."""
    with running_service(model_memory_bytes=1) as service:
        yield service


def publish(service, model, versions):
    """In version n, the vector of `oak` is (n, 1)."""
    for number in range(1, versions + 1):
        import_vectors(service, model, ["oak", "elm"], [[number, 1], [1, 0]], promote=True)


def ask(service, ref):
    return service.client.get(f"/v1/models/{ref}/vectors?key=oak")


def test_each_reply_is_from_the_version_it_names_while_the_alias_moves_and_versions_are_evicted(cramped):
    publish(cramped, "moving", 2)
    done = threading.Event()

    def query():
        replies = []
        while not done.is_set():
            replies.append(ask(cramped, "moving").raise_for_status().json())
        return replies

    with ThreadPoolExecutor(2) as pool:
        running = [pool.submit(query) for _ in range(2)]
        try:
            for number in [1, 2] * 10:
                cramped.client.put("/v1/models/moving/aliases/live", json={"version": number}).raise_for_status()
                assert ask(cramped, "moving").json()["version"] == number
        finally:
            done.set()
    replies = [reply for future in running for reply in future.result()]
    assert {(reply["version"], reply["results"][0]["vector"][0]) for reply in replies} == {(1, 1), (2, 2)}


def test_an_evicted_version_is_unmapped_with_all_that_was_derived_from_it(cramped):
    publish(cramped, "evicted", 3)
    for number in (1, 2, 3):
        path = f"/v1/models/evicted@{number}/neighbors"
        assert cramped.client.get(path, params={"text": "oak", "where": '{"x": 1}'}).status_code == 200
        assert cramped.client.post(path, json={"queries": [{"key": "oka"}]}).status_code == 200
    mapped = [Path(region.path) for region in psutil.Process(cramped.process.pid).memory_maps()]
    assert len([path for path in mapped if path.name == "vectors.npy"]) == 1


def test_damage_that_left_no_trace_in_a_files_dates_is_found_in_the_background(cramped):
    before = set(cramped.data_dir.rglob("vectors.npy"))
    vectors = np.ones((QUICKLY_READ_BYTES // 4 // 8192 + 1, 8192), np.float32)  # a smaller version is hashed first
    import_vectors(cramped, "rotten", ["oak", *map(str, range(1, len(vectors)))], vectors)
    (path,) = {path for path in cramped.data_dir.rglob("vectors.npy") if "scratch" not in path.parts} - before
    path.chmod(0o600)
    path.write_bytes(path.read_bytes()[:-1] + b"\x7f")
    for file in path.parent.iterdir():
        os.utime(file, (1000, 1000))
    deadline = time.monotonic() + 30
    while (response := ask(cramped, "rotten")).is_success and time.monotonic() < deadline:
        time.sleep(0.02)
    assert response.json()["error"]["code"] == "corrupt_version"
