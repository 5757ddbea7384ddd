import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.client.stand_ins import answering

ROOT = Path(__file__).parents[3]


def test_a_server_that_is_down_gets_one_line_and_no_heavy_import():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        words = [sys.executable, "-X", "importtime", "-m", "embedloom.cli", "neighbors", "wiki", "king"]
        environment = {"EMBEDLOOM_URL": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        ended = subprocess.run(words, env=environment, cwd=ROOT, capture_output=True, text=True)
    lines = ended.stderr.splitlines()
    (message,) = (line for line in lines if not line.startswith("import time:"))
    assert (ended.returncode, "embedloom serve" in message) == (6, True)
    assert not {line.split()[-1] for line in lines} & {"numpy", "asyncio", "app", "core", "store", "worker"}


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
