"""The path that every query takes: parsing, replies in pieces, arrays as bytes, and callers who hang up."""

import asyncio
import time
from base64 import b64decode, b64encode
from threading import Event
from types import SimpleNamespace
from typing import Annotated

import numpy as np
import pytest
from fastapi import Depends, Query, Request

from app.routes.queries.requests import VectorsCall
from app.routes.queries.route import query_router
from app.routes.queries.running import reply
from core.embedding import Embedding
from core.model import Model
from core.search import interruption
from core.search.queries import NeighborsOptions, NeighborsQuery
from core.vocabulary import Keys


def decoded(entries):
    return np.array([np.frombuffer(b64decode(entry["vector"]), "<f4") for entry in entries])


def test_arrays_travel_as_bytes(items):
    sent = items.matrix[3] + items.matrix[4]
    queries = [{"vector": b64encode(sent.tobytes()).decode()}, {"vector": sent.tolist()}]
    as_bytes, as_numbers = items.post("neighbors", queries=queries)["data"]
    assert as_bytes == as_numbers
    for entries in (
        items.get("vectors", key=["k3", "k4"], encoding_format="base64")["results"],
        items.post("vectors", keys=["k3", "k4"], encoding_format="base64")["data"],
        items.post("embed", texts=["k3", "k4"], encoding_format="base64")["data"],
    ):
        assert (decoded(entries) == items.matrix[3:5]).all()


@pytest.mark.parametrize(
    "vector", ["no base64", "AAA=", "é", b64encode(np.float32("nan").tobytes()).decode(), [1, "x"], 5]
)
def test_a_vector_that_is_no_numbers_is_refused(items, vector):
    assert "queries.0.vector" in items.post("neighbors", 422, queries=[{"vector": vector}])["message"]


def test_a_long_reply_comes_in_pieces_and_whole(items):
    keys = [f"k{row}" for row in range(5000)]
    response = items.client.post(f"{items.path}/vectors", json={"keys": [*keys, "absent"]})
    *found, missing = response.json()["data"]
    assert response.headers["transfer-encoding"] == "chunked"
    assert (np.array([entry["vector"] for entry in found], "f") == items.matrix[:5000]).all()
    assert missing["error"]["code"] == "unknown_key"


def test_a_batch_of_several_chunks_keeps_its_order(items):
    queries = [{"key": f"k{row}"} if row % 100 else {} for row in range(300)]
    data = items.post("neighbors", queries=queries, k=1000)["data"]
    assert [place for place, entry in enumerate(data) if "error" in entry] == [0, 100, 200]
    assert data[299]["results"] == items.get("neighbors", key="k299", k=1000)["results"]


def test_a_dependency_that_would_not_run_is_refused():
    async def endpoint(request: Request, call: Annotated[VectorsCall, Query()]): ...

    async def dependent(
        request: Request, call: Annotated[VectorsCall, Query()], user: Annotated[int, Depends(lambda: 1)]
    ): ...

    query_router().get("/plain")(endpoint)
    with pytest.raises(TypeError, match="Depends"):
        query_router().get("/on-the-route", dependencies=[Depends(lambda: None)])(endpoint)
    with pytest.raises(TypeError, match="Depends"):
        query_router().get("/in-the-signature")(dependent)


def test_the_models_work_stops_when_the_caller_hangs_up():
    model = Model.of(Embedding(Keys.of("ab"), np.eye(2, dtype="f")))
    begun, ended, statuses = Event(), [], []

    def queries():
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            begun.set()
            yield NeighborsQuery(key="a")

    def answer():
        try:
            return {"answers": sum(1 for _ in model.neighbors(queries(), NeighborsOptions()))}
        except interruption.Abandoned:
            ended.append("early")
            raise

    async def receive():
        await asyncio.to_thread(begun.wait)
        return {"type": "http.disconnect"}

    async def send(message):
        statuses.append(message.get("status"))

    async def call():
        scope = {"type": "http", "method": "GET"}
        response = await reply(Request(scope), SimpleNamespace(model="m", number=1), answer)
        await response(scope, receive, send)

    asyncio.run(call())
    assert (ended, statuses[0]) == (["early"], 499)
