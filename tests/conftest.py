"""Fixtures for every test."""

import os

import pytest

from benchmarks.service import running_service
from store.migrate import migrate
from store.settings import Settings
from store.store import Store
from tests import services

# No test may reach whatever installation or cloud account the developer's shell is set up for.
for name in [name for name in os.environ if name.startswith(("EMBEDLOOM_", "AWS_"))]:
    del os.environ[name]
os.environ["EMBEDLOOM_JOB_NICENESS"] = "0"  # or else jobs starve on a busy machine

BACKENDS = ["embedded", pytest.param("services", marks=pytest.mark.services)]


@pytest.fixture(scope="session")
def service():
    """A real server and worker, shared by the session: give your datasets and models names of their own."""
    with running_service() as started:
        yield started


@pytest.fixture(scope="session")
def postgres():
    with services.running(services.Postgres) as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with services.running(services.S3) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server


def empty_backend(request):
    if request.param == "embedded":
        return {}
    postgres, s3 = request.getfixturevalue("postgres"), request.getfixturevalue("s3")
    return {"database_url": postgres.new_database(), "storage_url": s3.new_url()}


@pytest.fixture(params=BACKENDS)
def backend(request):
    """The settings of an empty installation: SQLite and a folder, then PostgreSQL and S3."""
    return empty_backend(request)


@pytest.fixture
def store(backend, tmp_path):
    opened = Store(Settings(data_dir=tmp_path / "data", **backend))
    migrate(opened.database)
    yield opened
    opened.database.engine.dispose()


@pytest.fixture(scope="session", params=BACKENDS)
def any_service(request):
    """`service`, and then one like it on PostgreSQL and S3."""
    if request.param == "embedded":
        yield request.getfixturevalue("service")
    else:
        with running_service(**empty_backend(request)) as started:
            yield started
