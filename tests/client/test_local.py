import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import embedloom
from tests.services import eventually


@pytest.mark.slow
def test_it_runs_among_the_user_s_own_modules_and_keeps_its_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("core").mkdir()
    for name in ("app.py", "worker.py", "store.py", "core/__init__.py"):
        Path(name).write_text("raise SystemExit('the wrong module')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("EMBEDLOOM_STORAGE_URL", (tmp_path / "production").as_uri())
    before = set(psutil.Process().children(recursive=True))
    with embedloom.local("data") as client:
        client.import_vectors("trees", b"oak 1 0\nelm 0 1\n", format="text")
        started = set(psutil.Process().children(recursive=True)) - before
        with embedloom.Client(client.url) as stranger, pytest.raises(embedloom.Unauthorized):
            stranger.models()
    assert started
    assert psutil.wait_procs(started, 60)[1] == []
    assert not Path("production").exists()
    with embedloom.local("data", max_k=1) as client:
        assert client.model("trees").neighbors("oak", k=1)[0].key == "elm"
        with pytest.raises(embedloom.TooLarge):
            client.model("trees").neighbors("oak", k=2)


@pytest.mark.slow
def test_it_outlives_ctrl_c_but_not_a_killed_program(tmp_path):
    program = f"""
import signal, time, embedloom
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
model = embedloom.local({str(tmp_path)!r}).model("absent")
try:
    print(flush=True)
    time.sleep(600)
except KeyboardInterrupt:
    time.sleep(1)
    print(model._repr_html_(), flush=True)
    time.sleep(600)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, start_new_session=True) as user:
        try:
            user.stdout.readline()
            os.killpg(user.pid, signal.SIGINT)
            assert b"no model named" in user.stdout.readline()
            started = psutil.Process(user.pid).children(recursive=True)
        finally:
            user.kill()
    eventually(lambda: not any(map(is_running, started)))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_server_that_cannot_start_says_why(tmp_path):
    with pytest.raises(embedloom.Unavailable, match="EMBEDLOOM_MAX_K"):
        embedloom.local(tmp_path, max_k="many")
