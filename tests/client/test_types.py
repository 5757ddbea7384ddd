"""What a user's type checker sees."""

import subprocess
import sys

import pytest

PROGRAM = """
from typing import assert_type

import embedloom
import numpy as np
from numpy.typing import NDArray

model = embedloom.Client().train("wiki", [["red", "wine"]], dim=100, promote={})
assert_type(model, embedloom.Model)
assert_type(model.neighbors("king", k=5)[0].score, float)
assert_type(model.vectors(["cat"]), NDArray[np.float32])
model.neighbors("king", topn=5)  # type: ignore[call-arg]
model.neighbors("king")[0].word  # type: ignore[attr-defined]


async def main(client: embedloom.AsyncClient) -> None:
    model = await client.train("wiki", "corpus.txt")
    assert_type(model, embedloom.AsyncModel)
    assert_type((await model.neighbors_batch(np.ones((2, 100))))[0], embedloom.Ranking)
"""


@pytest.mark.slow
def test_both_forms_are_typed(tmp_path):
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True
    )
    assert checked.returncode == 0, checked.stdout
