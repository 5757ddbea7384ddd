"""A whole job on machines unlike this one."""

import pytest

from benchmarks.service import running_service
from tests.corpora import planted_topics

# Python imports this at the start of every process that has its folder on the path.
SITECUSTOMIZE = """
import mmap, os
os.sched_getaffinity = lambda pid: set(range({cores}))
os.cpu_count = os.process_cpu_count = lambda: {cores}
mmap.PAGESIZE = mmap.ALLOCATIONGRANULARITY = 65_536
"""
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "TZ": "Asia/Kathmandu"}


@pytest.mark.slow
@pytest.mark.parametrize("cores", [1, 128])
def test_other_cores_and_an_ascii_locale(cores, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(SITECUSTOMIZE.format(cores=cores))
    for name, value in (ASCII_LOCALE | {"PYTHONPATH": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    # So many keys that the version gets an index.
    text = "\n".join(planted_topics(topics=2000, words=6, lines=100_000, length=6)).replace("t", "ж")
    with running_service() as service:
        dataset = service.upload("корпус.txt", text)
        for params in {}, {"algorithm": "glove"}, {"loss": "softmax", "max_vocab": 3000, "epochs": 3}:
            service.result("train", model="m", datasets=[dataset], params=params | {"dim": 32}, promote=True)
            assert service.client.get("/v1/models/m").json()["params"]["threads"] == cores
            keys = [entry["key"] for entry in service.client.get("/v1/models/m/vocabulary").json()["data"]]
            queries = [{"key": key} for key in keys]
            found = service.client.post("/v1/models/m/neighbors", json={"queries": queries, "k": 1}).json()["data"]
            nearest = [answer["results"][0]["key"] for answer in found]
            assert sum(a.split("w")[0] == b.split("w")[0] for a, b in zip(keys, nearest, strict=True)) > 0.8 * len(keys)
        assert "ж" in service.client.get("/v1/models/m/export", params={"format": "word2vec-text"}).text
