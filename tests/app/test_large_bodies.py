import asyncio
import json
import tracemalloc
from typing import Annotated

import pytest
from fastapi import Body, Request
from pydantic import Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from app.middleware.access import Caller, current_caller
from app.middleware.bodies import BodyReader
from app.middleware.validation import body_validator
from benchmarks.largest_cases import invalid_cases
from core.errors import Invalid
from core.schema import Schema
from store.settings import Settings
from tests.calls import refusal

MANY = 100_000
JSON = {"content-type": "application/json"}


class Node(Schema):
    name: Annotated[str, Field(alias="id")] = ""
    numbers: tuple[float, ...] = ()
    either: str | list[str] | list[int] = ""
    table: dict[str, list[int]] = Field({})
    children: list["Node"] = Field([])


validate = body_validator(FieldInfo.from_annotated_attribute(Node, Body()))


@pytest.mark.parametrize(
    "body",
    [
        {"numbers": [None] * MANY},
        {"either": [None] * MANY},
        {"table": dict.fromkeys(map(str, range(MANY)))},
        {"children": [{"children": [{"numbers": ["x"] * 50}] * 50}] * 50},
        {"children": [dict.fromkeys(map(str, range(MANY)))]},
    ],
)
def test_a_refusal_takes_no_memory_for_each_bad_entry(body):
    validate({})
    tracemalloc.start()
    try:
        with pytest.raises(Invalid) as refused:
            validate(body)
        assert tracemalloc.get_traced_memory()[1] < 100_000
    finally:
        tracemalloc.stop()
    assert "<" not in refused.value.message


@pytest.mark.parametrize("either", ["a", ["1"] * MANY, [1] * MANY, [1] * MANY + ["2"], [1] * MANY + ["a"]])
def test_long_lists_are_validated_as_pydantic_does(either):
    body = {"id": "root", "numbers": list(range(MANY)), "children": [{"either": either, "table": {"a": [1]}}]}
    try:
        expected = TypeAdapter(Node).validate_python(body)
    except ValidationError:
        with pytest.raises(Invalid):
            validate(body)
    else:
        assert validate(body) == expected


def test_one_caller_s_large_bodies_take_turns_and_hold_up_no_other(tmp_path):
    reader, in_hand = BodyReader(Settings(data_dir=tmp_path)), asyncio.Queue()

    async def call(who, size, finish):
        async def receive():
            return {"type": "http.request", "body": json.dumps("x" * size).encode()}

        current_caller.set(Caller("query", who))
        async with reader.reading(
            Request({"type": "http", "headers": [(b"content-type", b"application/json")]}, receive), len
        ):
            in_hand.put_nowait((who, size))
            await finish.wait()

    async def run():
        finish, large = asyncio.Event(), 2**20
        callers = [("greedy", large)] * 4 + [("greedy", 50_000), ("other", large)]
        tasks = [asyncio.create_task(call(*caller, finish)) for caller in callers]
        assert sorted([await in_hand.get() for _ in range(4)]) == sorted(callers[2:])
        assert in_hand.empty()
        finish.set()
        await asyncio.gather(*tasks)
        assert in_hand.qsize() == 2

    asyncio.run(run())


def test_every_route_refuses_its_costliest_bad_requests_in_a_short_reply(service):
    for case in invalid_cases(service.client.get("/openapi.json").json()):
        url, body = case.request(0.5 if case.label == "a long URL" else 0.005)
        reply = service.client.request(case.method, url, content=body, headers=JSON)
        assert reply.is_client_error and len(reply.content) < 25_000, (case, reply.text[:200])


def test_a_body_of_too_many_values_is_refused(service):
    body = b'{"keys": [%s1]}' % (b"1," * 7_000_000)
    assert refusal(service.client.post("/v1/models/any/vectors", content=body, headers=JSON), 413) == "too_many_values"
