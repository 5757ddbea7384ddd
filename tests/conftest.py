"""Fixtures for every test."""

import os

import pytest

from benchmarks.service import running_service

for name in [name for name in os.environ if name.startswith("EMBEDLOOM_")]:
    del os.environ[name]
os.environ["EMBEDLOOM_JOB_NICENESS"] = "0"  # or else jobs starve on a busy machine


@pytest.fixture(scope="session")
def service():
    """A real server and worker, shared by the session: give your datasets and models names of their own."""
    with running_service() as started:
        yield started
