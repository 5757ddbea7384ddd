"""first_format.tar.xz is a data folder of the first release, with the answers that it gave. Never write it anew."""

import json
import tarfile
from pathlib import Path

import pytest

from benchmarks.service import running_service


def test_a_data_folder_of_the_first_format_gives_the_same_answers(tmp_path):
    with tarfile.open(Path(__file__).with_name("first_format.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    with running_service("--no-worker", data_dir=tmp_path / "data") as service:
        for path, expected in json.loads((tmp_path / "answers.json").read_bytes()).items():
            assert_holds(service.client.get(path).json(), expected)


def assert_holds(reply, expected):
    """A later release may add fields."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(reply[name], value)
    elif isinstance(expected, list):
        for pair in zip(reply, expected, strict=True):
            assert_holds(*pair)
    else:
        assert reply == (pytest.approx(expected, abs=1e-5) if isinstance(expected, float) else expected)
