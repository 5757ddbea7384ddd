"""A Model2Vec folder, through the service."""

import numpy as np

from core.search.scan import unit
from tests.pieces import folder, mean_of, zipped


def test_an_imported_folder_embeds_any_text(service):
    service.result("import", model="pieces", dataset=service.upload("pieces.zip", zipped(folder())), format="model2vec")
    texts, expected = ["pasword", "", "elms"] * 1000, np.array([mean_of("pas ##word"), mean_of("elm ##s")])
    client = service.client

    data = client.post("/v1/models/pieces/embed", json={"texts": texts}).json()["data"]
    np.testing.assert_allclose([data[0]["vector"], data[-1]["vector"]], expected, atol=1e-6)
    assert data[1]["error"]["code"] == "no_known_tokens"
    assert client.get("/v1/models/pieces/embed", params={"text": "elms"}).json()["vector"] == data[-1]["vector"]

    reply = client.post("/v1/embeddings", json={"model": "pieces", "input": texts}).json()
    np.testing.assert_allclose([reply["data"][at]["embedding"] for at in (0, -1)], unit(expected), atol=1e-6)
    assert reply["usage"]["total_tokens"] == 4000
    alone = client.post("/v1/embeddings", json={"model": "pieces", "input": ""}).json()["data"]
    assert alone[0]["embedding"] == [0] * 8

    similar = client.get("/v1/models/pieces/similarity", params={"a_text": "pasword", "b": "elms"}).json()
    np.testing.assert_allclose(similar["score"], np.dot(*unit(expected)), atol=1e-6)
