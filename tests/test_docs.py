"""Runs the README and every page under docs/, as written, each against a server of its own.

A page's `sh` and `python` blocks run in order, in one shell; `python` blocks with no `sh` between them are one program.
What cannot run here, such as installing or starting a server, belongs in a `console` or `text` block. The pages' files
come from tests/documented_files.py and documented_texts.py.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from itertools import groupby, starmap
from pathlib import Path

import pytest

from benchmarks.service import running_service
from tests import documented_files, documented_texts, services

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))]
# The other pages start with `installation`.
FROM_NOTHING = ("README.md", "docs/cli.md", "docs/python.md", "docs/recipes/", "docs/search.md", "docs/synonyms.md")
ADMIN_KEY = "a-long-secret-only-for-tests"

FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
NOT_FOR_A_TEST = re.compile(r"embedloom (serve|worker)|\b(docker|git|pip|pipx|pytest|uvx?) ")

# curl reaches the test's server whatever host it is given, fails on an HTTP error, and then waits, as a reader would,
# until no job is left.
PRELUDE = """
set -euo pipefail
embedloom() { "$PYTHON" -P -m embedloom.cli "$@" || exit; }
curl() {
  command curl -q -sS --fail-with-body --noproxy '*' --connect-to "::${EMBEDLOOM_URL#http://}" "$@" || exit
  while [[ $(command curl -q -s --noproxy '*' "$EMBEDLOOM_URL/v1/jobs") == *'"finished_at":null'* ]]; do sleep 0.2; done
}
"""


def blocks(page):
    """The language and the code of each block that runs."""
    text = (ROOT / page).read_text(encoding="utf-8")
    fenced = FENCED.findall(text)
    return [(kind, code) for kind, code in fenced if kind == "sh" or (kind == "python" and has_integrations(code))]


def has_integrations(code):
    """Others' clients are an optional group of dependencies, and a block that needs a missing one is left out."""
    return all(map(find_spec, re.findall(r"^(?:from|import) (langchain\w*|llama_index)", code, re.MULTILINE)))


def script(page, url):
    def as_shell(language, run):
        code = "".join(code for _, code in run)
        return code if language == "sh" else f'"$PYTHON" -c {shlex.quote(code.replace("http://localhost:8000", url))}\n'

    return PRELUDE + "".join(starmap(as_shell, groupby(blocks(page), key=lambda block: block[0])))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    documented_files.write_all(folder)
    documented_texts.write_all(folder)
    return folder


@pytest.fixture(scope="module")
def installation(files, tmp_path_factory):
    """A data folder with three versions of `wiki`, of which the first is live, and one of `shop`."""
    folder = tmp_path_factory.mktemp("installation")
    with running_service(data_dir=folder) as service:
        for _ in range(3):
            service.train("wiki", files / "wiki.txt.gz")
        service.train("shop", files / "orders.csv", reader={"events": {"item": "sku", "group": "order"}})
    return folder


@pytest.fixture
def database(page, monkeypatch):
    """The variables of a page that needs pgvector. PGVECTOR_BIN names the programs of a PostgreSQL that has it."""
    if page != "docs/recipes/pgvector.md":
        yield {}
        return
    programs = os.environ.get("PGVECTOR_BIN") or pytest.skip("PGVECTOR_BIN is not set")
    monkeypatch.setenv("PATH", programs, prepend=os.pathsep)
    with services.running(services.Postgres) as server:
        yield {"DATABASE_URL": server.new_database()}


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_a_page_runs_as_written(page, files, database, tmp_path, request):
    commands = "".join(code for language, code in blocks(page) if language == "sh")
    assert not NOT_FOR_A_TEST.search(commands), "That belongs in a `console` block."
    if any("gensim" in code for _, code in blocks(page)):
        pytest.importorskip("gensim.models")
    if not page.startswith(FROM_NOTHING):
        shutil.copytree(request.getfixturevalue("installation"), tmp_path / "data")
    settings = {"admin_key": ADMIN_KEY} if "embedloom keys" in commands else {}
    with running_service(data_dir=tmp_path / "data", **settings) as service:
        variables = {"PYTHON": sys.executable, "PYTHONPATH": str(ROOT), "EMBEDLOOM_URL": service.url}
        ended = subprocess.run(
            ["bash", "-v", "-c", script(page, service.url)],
            cwd=shutil.copytree(files, tmp_path / "files"),
            env=os.environ | variables | database | {"EMBEDLOOM_API_KEY": settings.get("admin_key", "")},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=900,
        )
        assert ended.returncode == 0, ended.stdout[-3000:]
        jobs = service.client.get("/v1/jobs").json()["data"]
        assert [job["error"] for job in jobs if job["status"] == "failed"] == []
        assert [error for job in jobs for error in (job["result"] or {}).get("evaluation_errors", [])] == []


@pytest.mark.parametrize("page", PAGES)
def test_no_command_hides_outside_a_fence(page):
    prose = FENCED.sub("", (ROOT / page).read_text(encoding="utf-8"))
    assert re.findall(r"^ {4}(?:curl|embedloom) .*", prose, re.MULTILINE) == []
