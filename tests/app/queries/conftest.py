import numpy as np
import pytest

from tests.corpora import planted_topics
from tests.vectors import clustered, import_vectors


class Model:
    def __init__(self, service, name):
        self.name, self.client, self.path = name, service.client, f"/v1/models/{name}"

    def get(self, call, status=200, **params):
        return self._checked(self.client.get(f"{self.path}/{call}", params=params), status)

    def post(self, call, status=200, **body):
        return self._checked(self.client.post(f"{self.path}/{call}", json=body), status)

    def keys(self, call, **params):
        return [hit["key"] for hit in self.get(call, **params)["results"]]

    def vectors(self, *keys):
        return np.array([entry["vector"] for entry in self.get("vectors", key=keys)["results"]])

    def _checked(self, response, status):
        assert response.status_code == status, response.text
        return response.json() if status == 200 else response.json()["error"]


@pytest.fixture(scope="session")
def items(service):
    """An import that is large enough for the index. Row i is the key `k{i}`; the last two are `pad` and `c++`."""
    model = Model(service, "queried-items")
    model.matrix = clustered(20_000, 64)
    model.matrix[-2] = 0
    import_vectors(service, model.name, [*(f"k{row}" for row in range(19_998)), "pad", "c++"], model.matrix)
    return model


@pytest.fixture(scope="session")
def words(service):
    """Trained on planted topics, and on `oak` and `elm`, which stand only beside `tree`."""
    lines = [*planted_topics(lines=1500), *["oak tree", "elm tree"] * 300]
    service.train("queried-words", "\n".join(lines), params={"dim": 24, "sample": 0, "threads": 1})
    return Model(service, "queried-words")


@pytest.fixture(scope="session")
def subwords(service):
    params = {"dim": 16, "sample": 0, "threads": 1, "subwords": True}
    service.train("queried-subwords", "\n".join(planted_topics(lines=500)), params=params)
    return Model(service, "queried-subwords")
