"""PostgreSQL and S3, stopped and started again under a running job."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.calls import is_training, refusal
from tests.faults.installation import child_of, frozen
from tests.services import eventually

pytestmark = [pytest.mark.slow, pytest.mark.services]


@pytest.mark.parametrize("backend", ["services"], indirect=True)
@pytest.mark.parametrize("failing", ["postgres", "s3"])
def test_jobs_and_loaded_models_outlast_an_outage(install, failing, request):
    site, ledger = install(lease_seconds=1, checkpoint_seconds=0)
    worker, client = site.start_worker(), site.api.client
    ledger.wait(ledger.import_())
    query = "/v1/models/imported/neighbors?key=oak"
    answer = client.get(query).json()
    job = ledger.train(epochs=2000, dim=128)
    ledger.import_()
    eventually(lambda: is_training(site.api, job))

    def job_is_waiting():
        assert client.get(query).json() == answer
        return site.is_waiting(job)

    with ThreadPoolExecutor(1) as pool, ExitStack() as outage:
        with frozen(child_of(worker)):  # however long the server takes to stop
            outage.enter_context(request.getfixturevalue(failing).outage())
        assert refusal(client.get("/readyz"), 503).endswith("_unavailable")
        assert refusal(client.put("/v1/datasets/late", content="oak"), 503).endswith("_unavailable")
        eventually(job_is_waiting)
        retrying = pool.submit(ledger.import_)  # so that one meets the server while it starts
    retrying.result()
    ledger.check()
    assert site.job(job).attempt == 1
