"""The data folder on a small file system of its own."""

import gzip
import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import pytest

from store.disk import RESERVE_BYTES
from tests.calls import refusal
from tests.faults.installation import child_of, frozen
from tests.services import eventually

pytestmark = pytest.mark.slow

DISK_BYTES = 24 * 2**20


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    mount = subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", folder], check=False)
    if mount.returncode and not os.environ.get("CI"):
        pytest.skip("mounting a file system needs root")
    mount.check_returncode()
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    with (disk / "ballast").open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(2**16))
    try:
        yield
    finally:
        (disk / "ballast").unlink()


def test_what_does_not_fit_is_refused_and_all_else_goes_on(disk, install):
    site, ledger = install(data_dir=disk)
    worker, client = site.start_worker(), site.api.client
    ledger.wait(ledger.import_())
    ledger.ask()

    assert refusal(client.put("/v1/datasets/large", content=bytes(2 * DISK_BYTES)), 503) == "disk_full"
    rows = "".join(f"key{row}{' 1' * 1000}\n" for row in range(DISK_BYTES // 4000 + 1))
    dataset = ledger.upload("large.vec.gz", gzip.compress(rows.encode(), 1))
    large = ledger.submit("import", model="large", dataset=dataset, format="text")
    assert ledger.wait(large).error["code"] == "disk_full"
    eventually(lambda: not site.scratch_files())

    # Another program takes every last byte, in mid-job.
    worker.terminate()
    worker.wait()
    with ExitStack() as full:
        with frozen(child_of(site.start_worker())):
            starved = ledger.submit("import", model="imported", dataset=ledger.upload("oak", b"oak 1 0"), format="text")
            eventually(lambda: site.job(starved).status == "running")
            full.enter_context(filled(disk))
        assert refusal(client.put("/v1/datasets/small", content=bytes(2**20)), 503) == "disk_full"
        eventually(lambda: site.job(starved).ended or site.is_waiting(starved))
        ledger.ask()
    assert (job := ledger.wait(starved)).result or job.error["code"] == "disk_full"
    ledger.train()
    ledger.check()


@pytest.mark.parametrize("backend", ["embedded"], indirect=True)
def test_uploads_leave_the_database_the_room_to_delete_them(disk, install):
    site, ledger = install(data_dir=disk)
    client = site.api.client
    for spare in (0, 4096, 2**16):
        content = bytes(shutil.disk_usage(disk).free - spare)
        assert refusal(client.put("/v1/datasets/tight", content=content), 503) == "disk_full"
    content = bytes(shutil.disk_usage(disk).free - RESERVE_BYTES - 2**16)
    assert client.put("/v1/datasets/fits", content=content).status_code == 201
    assert client.delete("/v1/datasets/fits").status_code == 204
    ledger.upload("again", content[: -(2**20)])
    ledger.check()
