"""S3's limits and failures: on SeaweedFS where it has them, and otherwise on a stand-in."""

import threading
import time
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from core.errors import Unavailable
from store import s3 as s3_rules
from store.blobs import Blobs
from store.settings import Settings
from tests.services import S3_KEYS

MIB = 2**20


class StandIn(BaseHTTPRequestHandler):
    """A provider with one listed file and no bulk delete. A PUT first meets the server's `trouble`."""

    def do_PUT(self):
        size = len(self.rfile.read(int(self.headers["content-length"])))
        if refusal := self.server.trouble():
            return self.refuse(*refusal)
        self.server.stored[int(parse_qs(urlsplit(self.path).query).get("partNumber", [0])[0])] = size
        return self.reply(200)

    def do_POST(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        if "delete" in urlsplit(self.path).query:
            return self.refuse(501, "NotImplemented")
        return self.reply(200, "<Result><UploadId>1</UploadId><ETag>1</ETag></Result>")

    def do_GET(self):
        file = "<Key>blob/data</Key><Size>1</Size><LastModified>2020-01-01T00:00:00Z</LastModified>"
        self.reply(200, f"<ListBucketResult><Contents>{file}</Contents></ListBucketResult>")

    def do_DELETE(self):
        self.server.deleted.append(self.path)
        self.reply(204)

    def refuse(self, status, code):
        self.reply(status, f'<?xml version="1.0"?>\n<Error><Code>{code}</Code></Error>')

    def reply(self, status, body=""):
        self.send_response(status)
        self.send_header("etag", "1")
        self.send_header("content-length", len(body))
        self.end_headers()
        self.wfile.write(body.encode())


@pytest.fixture
def provider(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.trouble, server.stored, server.deleted = lambda: None, {}, []
        server.handle_error = lambda *_: None  # a client that has given up
        for name, value in (S3_KEYS | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}"}).items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def blobs(url="s3://tests"):
    return Blobs(Settings(storage_url=url))


def put(folder, size):
    (folder / "data").write_bytes(bytes(size))
    blobs().put("blob", folder)


@pytest.mark.parametrize("size", [0, 50_000 * MIB, 50_000 * MIB + 1, 2**38, 5 * 2**40])
def test_parts_keep_within_the_limits_of_s3(size):
    assert 5 * MIB <= s3_rules.part_size(size) <= 5 * 2**30
    assert size <= 10_000 * s3_rules.part_size(size)


def test_a_file_too_large_for_the_smallest_parts_goes_in_larger_ones(provider, tmp_path, monkeypatch):
    monkeypatch.setattr(s3_rules, "_MOST_PARTS", 2)
    put(tmp_path, 14 * MIB)
    assert provider.stored == {1: 7 * MIB, 2: 7 * MIB}


def test_an_upload_may_take_longer_than_a_server_may_be_silent(provider, tmp_path, monkeypatch):
    monkeypatch.setattr(s3_rules, "_SILENCE", timedelta(seconds=0.1))
    provider.trouble = lambda: time.sleep(0.5)
    put(tmp_path, MIB)
    assert provider.stored == {0: MIB}


def test_an_upload_to_a_frozen_server_ends(provider, tmp_path, monkeypatch):
    monkeypatch.setattr(s3_rules, "_SILENCE", timedelta(seconds=0.1))
    thawed = threading.Event()
    provider.trouble = lambda: thawed.wait(60) and None
    with pytest.raises(Unavailable, match="Try again"):
        put(tmp_path, 10)
    thawed.set()


def test_an_upload_outlasts_a_slowdown(provider, tmp_path):
    over_at = time.monotonic() + 2
    provider.trouble = lambda: (503, "SlowDown") if time.monotonic() < over_at else None
    put(tmp_path, 6 * MIB)
    assert provider.stored == {1: 5 * MIB, 2: MIB}


def test_deleting_needs_no_bulk_delete(provider):
    blobs().delete("blob")
    assert provider.deleted == ["/tests/blob/data"]


@pytest.mark.parametrize(
    ("refusal", "remedy"),
    [((404, "NoSuchBucket"), "Create the bucket"), ((400, "AuthorizationHeaderMalformed"), "AWS_REGION")],
)
def test_a_refused_upload_names_the_way_out(provider, tmp_path, refusal, remedy):
    provider.trouble = lambda: refusal
    with pytest.raises(Unavailable, match=remedy):
        put(tmp_path, 10)


@pytest.mark.services
@pytest.mark.parametrize("wrong", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_a_wrong_key_is_named(s3, tmp_path, monkeypatch, wrong):
    monkeypatch.setenv(wrong, "mistyped")
    for call in (blobs().check, lambda: put(tmp_path, 10)):
        with pytest.raises(Unavailable, match=rf"^The storage answered \w+\. Check .*{wrong}"):
            call()


@pytest.mark.services
def test_a_missing_bucket_is_named(s3):
    with pytest.raises(Unavailable, match=r"^The storage answered NoSuchBucket\. Create the bucket"):
        blobs("s3://missing").check()
