"""Uploads that break off, and stored files that rot."""

import shutil
import socket
from contextlib import contextmanager

import pytest

from store import datasets
from tests.calls import refusal
from tests.services import eventually
from tests.stored import damage, resolve

pytestmark = pytest.mark.slow


def test_an_upload_that_breaks_off_leaves_nothing_and_replaces_nothing(install):
    site, ledger = install()
    ledger.upload("taken", b"oak elm")

    @contextmanager
    def half_sent(name, rest):
        with socket.create_connection(("127.0.0.1", site.api.client.base_url.port)) as connection:
            connection.sendall(f"PUT /v1/datasets/{name}?replace=true HTTP/1.1\r\nHost: localhost\r\n{rest}".encode())
            eventually(site.scratch_files)
            yield
        eventually(lambda: not site.scratch_files())

    for name in ("new", "taken"):
        for rest in ("Content-Length: 99\r\n\r\nash", "Transfer-Encoding: chunked\r\n\r\n3\r\nash\r\n"):
            with half_sent(name, rest):
                pass
    with half_sent("taken", "Content-Length: 99\r\n\r\nash"):
        site.restart_api()
    ledger.check()


@contextmanager
def spoiled(store, blob, name, spoil):
    """One stored file is changed for the block, and then restored."""
    with store.cache.scratch() as good, store.cache.scratch() as bad:
        store.blobs.download(blob, good)
        shutil.copytree(good, bad, dirs_exist_ok=True)
        spoil(bad / name)
        store.blobs.delete(blob)
        store.blobs.put(blob, bad)
        yield
        store.blobs.put(blob, good)


def test_damaged_files_are_never_used(install):
    site, ledger = install()
    site.start_worker()
    store, client = site.store, site.api.client
    first = ledger.wait(ledger.train())
    ledger.wait(ledger.train())
    for copy in store.settings.data_dir.glob("cache/*-versions-*/"):  # the second job opened the first version
        shutil.rmtree(copy)

    # Bits that rot leave a file's dates as they were.
    spoilers = [
        lambda path: damage(path, keep_time=True),
        lambda path: path.write_bytes(b""),
        lambda path: path.unlink(),
    ]
    for name in ("vectors.npy", "manifest.json"):
        for spoil in spoilers:
            with spoiled(store, resolve(store, "trained@1").blob, name, spoil):
                assert refusal(client.get("/v1/models/trained@1/vectors?key=t0w0"), 503) == "corrupt_version"
                ledger.ask()

    dataset = ledger.upload("trees", b"oak 1 0\n")
    with store.database.connect() as connection:
        blob = datasets.get(connection, dataset).blob
    with spoiled(store, blob, datasets.FILE, damage):
        job = ledger.submit("import", model="imported", dataset=dataset, format="text")
        assert ledger.wait(job).error["code"] == "corrupt_dataset"

    # Encoded corpora, and copies of what is on S3, are made again.
    for path in filter(lambda path: path.is_file(), store.settings.data_dir.glob("cache/*/*")):
        if "-versions-" not in path.parent.name:  # the API has some of those mapped
            path.write_bytes(b"\xff" * path.stat().st_size)
    ledger.submit("train", ledger.markers[first.id], **first.request)
    ledger.check()
