from pathlib import Path

import yaml
from distributed.cli.dask_worker import main as dask_worker
from distributed.system import MEMORY_LIMIT
from distributed.worker_memory import parse_memory_limit

SERVICES = yaml.safe_load((Path(__file__).parents[1] / "docker-compose.yml").read_text())["services"]


def test_the_dask_workers_share_most_of_the_memory_of_a_host_with_many_cores():
    service = SERVICES["dask-worker"]
    options = dask_worker.make_context("worker", service["entrypoint"][2:]).params
    each = parse_memory_limit(options["memory_limit"], options["nthreads"], total_cores=64, logger=None)
    assert 0.5 < service["deploy"]["replicas"] * each / MEMORY_LIMIT < 1
