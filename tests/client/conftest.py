import numpy as np
import pytest

from embedloom import Client

KEYS = [str(number) for number in range(1200)]
VECTORS = np.random.default_rng(0).standard_normal((len(KEYS), 8), np.float32)


@pytest.fixture
def client(service, tmp_path, monkeypatch):
    """A client of the session's server, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    with Client(service.url) as opened:
        yield opened


@pytest.fixture(scope="session")
def numbers(service, tmp_path_factory):
    """A model whose keys are "0" to "1199", and their vectors."""
    path = tmp_path_factory.mktemp("client") / "client-numbers.npz"
    np.savez(path, keys=KEYS, vectors=VECTORS)
    return service.api.import_vectors("client-numbers", path, format="npz"), VECTORS
