from contextlib import ExitStack

import pytest

from tests.faults.installation import Installation
from tests.faults.ledger import Ledger


@pytest.fixture
def install(backend, tmp_path):
    """Starts an API with these settings, and no worker yet. Returns the installation and its ledger."""
    with ExitStack() as running:

        def start(**settings):
            site = running.enter_context(Installation(tmp_path, **backend | settings))
            return site, Ledger(site)

        yield start
