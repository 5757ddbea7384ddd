"""Cores and memory as containers and services limit them, in the layouts of cgroup v1 and v2."""

import psutil
import pytest

from core import limits

V1 = "4:memory:{0}\n3:cpu,cpuacct:{0}\n1:name=systemd:{0}\n0::/\n"
GIB = 2**30


@pytest.mark.parametrize(
    ("memberships", "files", "cores", "memory"),
    [
        pytest.param("0::/\n", {"cpu.max": "250000 100000", "memory.max": GIB}, 3, GIB, id="v2 container"),
        pytest.param("0::/\n", {"cpu.max": "max 100000", "memory.max": "max"}, 128, None, id="v2 without limits"),
        pytest.param("0::/\n", {"cpu.max": "10000 100000"}, 1, None, id="a tenth of a core"),
        pytest.param(
            "0::/system.slice/embedloom.service\n",
            {
                "system.slice/embedloom.service/cpu.max": "800000 100000",
                "system.slice/embedloom.service/memory.max": "max",
                "system.slice/cpu.max": "1600000 100000",
                "system.slice/memory.max": GIB,
            },
            8,
            GIB,
            id="v2 service, limited by its slice",
        ),
        pytest.param(
            V1.format("/docker/4f2a"),
            {"cpu/cpu.cfs_quota_us": 400_000, "cpu/cpu.cfs_period_us": 100_000, "memory/memory.limit_in_bytes": GIB},
            4,
            GIB,
            id="v1 container",
        ),
        pytest.param(
            V1.format("/"),
            {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100_000, "memory/memory.limit_in_bytes": 2**63},
            128,
            None,
            id="v1 without limits",
        ),
        pytest.param(None, {}, 128, None, id="not Linux"),
    ],
)
def test_the_tightest_limit_counts(memberships, files, cores, memory, tmp_path, monkeypatch):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    if memberships:
        (tmp_path / "memberships").write_text(memberships)
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(128), raising=False)
    assert (limits.usable_cores(), limits.usable_memory()) == (cores, memory or psutil.virtual_memory().total)
