import re
import signal
from itertools import takewhile

import psutil
import pytest

from benchmarks.service import running_service
from core.errors import EmbedloomError
from embedloom.cli.server import serve
from tests.calls import import_version


@pytest.mark.parametrize(
    ("host", "setting", "says"),
    [
        ("0.0.0.0", {}, "Set EMBEDLOOM_ADMIN_KEY"),
        ("127.0.0.1", {"EMBEDLOOM_MAX_K": "many"}, "EMBEDLOOM_MAX_K"),
        ("127.0.0.1", {"EMBEDLOOM_STORAGE_URL": "bucket"}, "EMBEDLOOM_STORAGE_URL"),
    ],
)
def test_serve_refuses_to_start(monkeypatch, host, setting, says):
    for name, value in setting.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(EmbedloomError, match=says):
        serve(host, 0, 1, with_worker=False, demo=False)


@pytest.mark.slow
@pytest.mark.parametrize("processes", ["1", "2"])
def test_it_runs_among_someone_s_own_modules_and_ctrl_c_stops_it_all(tmp_path, monkeypatch, processes):
    for name in ("app", "core", "store", "worker", "migrations", "random"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    monkeypatch.chdir(tmp_path)
    with running_service("--processes", processes) as service:
        assert import_version(service, "trees") == 1
        children = psutil.Process(service.process.pid).children(recursive=True)
        service.process.send_signal(signal.SIGINT)
        assert service.process.wait(60) == 0
        assert psutil.wait_procs(children, 60)[1] == []
        assert "Traceback" not in service.log.read_text()
        assert not list((service.data_dir / "scratch").iterdir())


@pytest.mark.slow
def test_the_demo_prints_commands_with_sensible_answers():
    with running_service("--demo") as service:
        printed = "".join(takewhile(lambda line: not line.startswith(("Ctrl-C", "The demo")), service.process.stdout))
        urls = re.findall(r"curl '(.*)'", printed)
        answers = [{result["key"] for result in service.client.get(url).json()["results"]} for url in urls]
    assert answers[0] & {"files", "filename", "directory"}
    assert answers[1] & {"green", "blue"}
    assert "columns" in answers[2]
