"""The kernels on an emulated ARM CPU with NEON. .ci/arm makes the `aarch64-python` that this needs."""

import json
import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

from core import simd
from core.limits import Limits
from core.params import Params
from core.training.train import train
from tests.corpora import planted_topics, topic_purity
from tests.texts import encoded

# Compiling is slow under emulation, so these are the fewest that reach each family of kernels.
METHODS = {
    "skipgram": {"algorithm": "skipgram", "sample": 0},
    "cbow": {"algorithm": "cbow", "loss": "hierarchical", "subwords": True, "sample": 0},
    "glove": {"algorithm": "glove"},
}


def report(folder):
    """Read a text and train on it."""
    corpus = encoded(folder, "\n".join(planted_topics(strays=0.1)))
    found = {"machine": [platform.machine(), simd.LANES, simd.REGISTERS]}
    for name, method in METHODS.items():
        trained = train(corpus, Params(dim=20, epochs=6, threads=1, **method), Limits(), Path(folder))
        found[name] = {"losses": trained.losses, "purity": topic_purity(trained.embedding)}
    return found


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("aarch64-python"), reason="run .ci/arm")
def test_neon_trains_as_this_machine_does(tmp_path):
    # LLVM would read the CPU's features from /proc/cpuinfo, which is the real machine's.
    cpu = {"NUMBA_CPU_NAME": "neoverse-n1", "NUMBA_CPU_FEATURES": "+neon", "NUMBA_CACHE_DIR": str(tmp_path)}
    script = f"import json, tests.test_arm; print(json.dumps(tests.test_arm.report({str(tmp_path)!r})))"
    command = ["aarch64-python", "-c", script]
    arm = json.loads(subprocess.check_output(command, env=os.environ | cpu, cwd=Path(__file__).parents[1]))
    here = report(tmp_path)
    print(arm, here, sep="\n")

    assert arm["machine"] == ["aarch64", 4, 32]
    assert all(arm[name]["purity"] > 0.97 for name in METHODS)
    for name in ("skipgram", "cbow"):
        assert arm[name]["losses"] == pytest.approx(here[name]["losses"], rel=1e-4)
    # GloVe steps as many cells at once as a register has lanes, so it takes another path to the same place.
    assert arm["glove"]["losses"][-1] == pytest.approx(here["glove"]["losses"][-1], rel=0.05)
