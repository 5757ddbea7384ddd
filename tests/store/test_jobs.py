import pytest

from core.errors import TooLarge
from store import jobs, tables
from store.requests.senses import SensesRequest
from tests.stored import add_version, submit


def senses_of(megabytes):
    return SensesRequest(model="trees", datasets=["corpus.txt"], keys=["k" * 1000] * int(1000 * megabytes))


def test_pages_of_large_jobs_end_early_and_miss_none(store):
    add_version(store)
    large = [jobs.submit(store, senses_of(megabytes)).id for megabytes in (5, 1.5, 1.5, 1.5)]
    small = submit(store).id
    pages, more, conditions = [], True, [tables.jobs.c.status == "queued"]
    with store.database.connect() as connection:
        while more:
            found, more = jobs.page(connection, *conditions, limit=100)
            pages.append([job.id for job in found])
            conditions.append(tables.jobs.c.position < found[-1].position)
    assert pages == [[small, large[3], large[2]], [large[1]], [large[0]]]


def test_a_huge_body_is_refused(store):
    add_version(store)
    with pytest.raises(TooLarge, match="8 MiB"):
        jobs.submit(store, senses_of(9))
