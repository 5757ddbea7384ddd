"""The time to index a large vocabulary and a tenth of it, here and in another checkout.

python -m benchmarks.indexing CORPUS --against CHECKOUT [--keys 2000000]

The keys are grown from vectors trained on CORPUS, as for benchmarks.serving.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.service import running_service
from benchmarks.serving import grow

_BUILD = """
import json, pathlib, sys, tempfile, time
import numpy as np
import core.search.calibration
from core.search.index import build_index

vectors = np.load(sys.argv[1])["vectors"][: int(sys.argv[2])]
with tempfile.TemporaryDirectory() as folder:
    wall, cpu = time.perf_counter(), time.process_time()
    info = build_index(vectors, pathlib.Path(folder))
    print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu, info.recall]))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--keys", type=int, default=2_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        with running_service() as service:
            service.train("seed", options.corpus, params={"dim": 100, "epochs": 3, "max_vocab": 40_000})
            service.api.model("seed").export("npz", path := Path(scratch, "vectors.npz"))
        grow(path, options.keys)
        print("| checkout | keys | seconds | CPU seconds | recall, as the index reports it |\n|---|---|---|---|---|")
        for checkout in filter(None, [Path(), options.against]):
            for keys in options.keys // 10, options.keys:
                built = subprocess.check_output([sys.executable, "-c", _BUILD, path, str(keys)], cwd=checkout)
                wall, cpu, recall = json.loads(built)
                print(f"| {checkout} | {keys:,} | {wall:.2f} | {cpu:.2f} | {recall} |", flush=True)


if __name__ == "__main__":
    main()
