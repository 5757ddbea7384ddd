import json
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from embedloom.cli.main import cli


@pytest.fixture
def embedloom(service, tmp_path, monkeypatch):
    """Runs the command in an empty folder, against the session's server, and checks its exit code."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EMBEDLOOM_URL", service.url)

    def run(*words, exits=0):
        result = CliRunner().invoke(cli, words, catch_exceptions=False)
        assert result.exit_code == exits, result.output
        reply = json.loads(result.stdout) if "--json" in words else None
        return SimpleNamespace(out=result.stdout, err=result.stderr, json=reply)

    return run
