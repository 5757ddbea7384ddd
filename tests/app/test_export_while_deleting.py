"""An export that has begun ends whole, whatever happens to its model."""

import io
import zipfile
from contextlib import ExitStack

import httpx

from tests.vectors import clustered, import_vectors

FORMATS = ["bundle", "npz", "parquet", "word2vec-binary"]


def test_deleting_a_model_cuts_no_running_export(service):
    # A bundle's keys come before its vectors, and these are long enough to fill the sockets' buffers.
    keys = [f"{row:01000}" for row in range(10_000)]
    import_vectors(service, "deleted-meanwhile", keys, clustered(10_000, 16))
    path = "/v1/models/deleted-meanwhile"
    whole = {format: service.client.get(f"{path}/export", params={"format": format}).content for format in FORMATS}
    with ExitStack() as running:
        # New connections, whose buffers have not grown.
        slow = running.enter_context(httpx.Client(base_url=service.url, trust_env=False, timeout=300))
        begun = {
            format: running.enter_context(slow.stream("GET", f"{path}/export", params={"format": format}))
            for format in FORMATS
        }
        assert service.client.delete(path, params={"all_versions": True}).status_code == 204
        received = {format: response.read() for format, response in begun.items()}
    assert {format: len(body) for format, body in received.items()} == {
        format: len(body) for format, body in whole.items()
    }
    assert zipfile.ZipFile(io.BytesIO(received["bundle"])).testzip() is None
    assert service.client.get(f"{path}/export", params={"format": "bundle"}).status_code == 404
