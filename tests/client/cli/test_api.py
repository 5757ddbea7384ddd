import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from embedloom.cli.api import Api

ROOT = Path(__file__).parents[3]


@contextmanager
def answering(reply):
    """The address of a server that sends these bytes and hangs up."""
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def answer():
            with listener.accept()[0] as connection:
                connection.recv(2**16)
                connection.sendall(reply)

        threading.Thread(target=answer, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def test_a_server_that_is_down_gets_one_line_and_no_heavy_import():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        words = [sys.executable, "-X", "importtime", "-m", "embedloom.cli", "neighbors", "wiki", "king"]
        environment = {"EMBEDLOOM_URL": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        ended = subprocess.run(words, env=environment, cwd=ROOT, capture_output=True, text=True)
    lines = ended.stderr.splitlines()
    (message,) = (line for line in lines if not line.startswith("import time:"))
    assert (ended.returncode, "embedloom serve" in message) == (6, True)
    assert not {line.split()[-1] for line in lines} & {"numpy", "sqlalchemy", "fastapi"}


@pytest.mark.parametrize("status", [b"200 OK", b"404 Not Found", b"502 Bad Gateway"])
@pytest.mark.parametrize("words", [["models"], ["export", "wiki", "--format", "text"]])
def test_another_kind_of_server_is_named_as_such(embedloom, monkeypatch, status, words):
    with answering(b"HTTP/1.1 " + status + b"\r\n\r\n<html>") as url:
        monkeypatch.setenv("EMBEDLOOM_URL", url)
        assert "is not Embedloom's" in embedloom(*words, exits=6).err


def test_a_broken_download_leaves_the_old_file(embedloom, monkeypatch):
    old = Path("wiki.txt")
    old.write_text("oak 1 0\n")
    with answering(b"HTTP/1.1 200 OK\r\nembedloom-version: 1\r\ntransfer-encoding: chunked\r\n\r\n3\r\nelm\r\n") as url:
        monkeypatch.setenv("EMBEDLOOM_URL", url)
        assert "broke" in embedloom("export", "wiki", "--format", "text", "-o", old.name, exits=6).err
    assert ([*Path().iterdir()], old.read_text()) == ([old], "oak 1 0\n")


@pytest.mark.parametrize(("name", "value"), [("EMBEDLOOM_URL", "localhost"), ("EMBEDLOOM_API_KEY", "“secret”")])
def test_an_unusable_variable_is_named(embedloom, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    message = embedloom("models", exits=2).err
    assert name in message
    assert "secret" not in message


def test_a_list_is_read_to_its_last_page(service):
    names = {service.upload(f"cli-page-{number}.txt", "oak") for number in range(3)}
    with httpx.Client(base_url=service.url, params={"limit": 2}, timeout=300, trust_env=False) as client:
        assert names <= {dataset["name"] for dataset in Api(client).whole_list("datasets")["data"]}
