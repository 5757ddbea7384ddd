import json
import socket
from contextlib import suppress
from http.client import HTTPResponse

import pytest

LONG = 70_000


@pytest.mark.parametrize(
    ("sent", "status", "code"),
    [
        (b"GET /" + b"a" * LONG + b" HTTP/1.1\r\n\r\n", 413, "head_too_large"),
        (b"GET /" + b"a" * 10 * LONG, 413, "head_too_large"),
        (b"GET / HTTP/1.1\r\nCookie: " + b"a" * 10 * LONG, 413, "head_too_large"),
        (b"GET /red oak HTTP/1.1\r\n\r\n", 400, "invalid_http"),
        (b"GET /" + b"a" * (LONG // 2) + b" HTTP/1.1\r\n\r\n", 404, "unknown_path"),
    ],
    ids=["long URL", "endless URL", "endless header", "malformed", "within the limit"],
)
def test_a_head_that_is_too_long_or_malformed_gets_the_error_object(service, sent, status, code):
    with socket.create_connection(("127.0.0.1", service.client.base_url.port), timeout=120) as connection:
        with suppress(ConnectionError):  # the server does not wait for the rest
            connection.sendall(sent)
        with HTTPResponse(connection) as response:
            response.begin()
            assert (response.status, json.load(response)["error"]["code"]) == (status, code)
