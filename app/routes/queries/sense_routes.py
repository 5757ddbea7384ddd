"""/senses and /disambiguate."""

from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import Field

from app.middleware.access import caller
from app.routes.dependencies import RefPath
from app.routes.queries import rendering
from app.routes.queries.replies import FromVersion, Scored
from app.routes.queries.requests import example
from app.routes.queries.route import query_router, version_of
from app.routes.queries.running import Fields, reply
from core.schema import Schema
from core.search.queries import Key, Text

router = query_router()


class SensesCall(Schema):
    key: Key = Field(examples=["bank"])
    k: int = Field(10, ge=1, le=100)
    """Neighbours of each sense."""


class DisambiguateCall(Schema):
    model_config = example(key="bank", context="they moored the boat on the east bank of the river")

    key: Key
    context: Text
    """A text around the key's first occurrence in it. If the key is not in it, every token counts alike."""


class Sense(Schema):
    id: int = Field(examples=[1])
    share: float = Field(examples=[0.15])
    """Of the key's occurrences."""
    neighbors: list[Scored]
    examples: list[str] = Field(examples=[["a mill on the east bank of the river"]])
    """Typical passages of the corpus, as tokens. A key with the `query` scope gets none."""


class SensesReply(FromVersion):
    key: str = Field(examples=["bank"])
    senses: list[Sense]
    """The most common first."""


class Disambiguation(FromVersion):
    key: str = Field(examples=["bank"])
    sense: int = Field(examples=[1])
    vector: list[float]
    probabilities: list[float] = Field(examples=[[0.08, 0.92]])
    """Of each sense, by id. If the version knows no other token of the context, these are the senses' shares."""


@router.get("/senses", response_model=SensesReply)
async def senses(request: Request, ref: RefPath, call: Annotated[SensesCall, Query()]) -> Response:
    """A key's meanings, each with its share, neighbours and examples."""
    version = await version_of(request, ref)
    quotes = caller().has("read")  # the examples are passages of the corpus

    def answer() -> Fields:
        found = version.senses(call.key, call.k)
        listed = [
            {"id": number, "share": share, "neighbors": rendering.scored(near), "examples": examples if quotes else []}
            for number, (share, near, examples) in enumerate(found.senses)
        ]
        return {"key": found.key, "senses": listed}

    return await reply(request, version, answer)


@router.post("/disambiguate", response_model=Disambiguation)
async def disambiguate(request: Request, ref: RefPath, body: DisambiguateCall) -> Response:
    """The sense that a key has in a sentence, and that sense's vector."""
    version = await version_of(request, ref)
    return await reply(request, version, lambda: version.disambiguate(body.key, body.context)._asdict())
