"""/senses and /disambiguate."""

from typing import Annotated, Any

import numpy as np
from fastapi import Query, Request, Response
from pydantic import Field

from app.routes.dependencies import RefPath
from app.routes.queries.lookup import row_of
from app.routes.queries.replies import FromVersion, Scored
from app.routes.queries.requests import Key, Text, example
from app.routes.queries.running import query_router, reply, version_of
from core.schema import Schema
from core.senses import choice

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
    """Typical passages of the corpus, as tokens."""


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
    embedding = version.embedding

    def answer() -> dict[str, Any]:
        table, row = choice.require_senses(embedding), row_of(embedding, call.key)
        vectors, where = choice.sense_vectors(embedding, row), table.of(row)
        stored = [(float(table.shares[at]), table.examples(at)) for at in range(where.start, where.stop)]
        hits = version.index.search(vectors, call.k, exclude=np.full((len(vectors), 1), row))
        listed = []
        for sense, (share, examples) in enumerate(stored or [(1.0, [])]):
            nearest = zip(hits.rows[sense].tolist(), hits.scores[sense], strict=True)
            neighbors = [{"key": embedding.keys[found], "score": score} for found, score in nearest if found >= 0]
            listed.append({"id": sense, "share": share, "neighbors": neighbors, "examples": examples})
        return {"key": embedding.keys[row], "senses": listed}

    return await reply(version, answer)


@router.post("/disambiguate", response_model=Disambiguation)
async def disambiguate(request: Request, ref: RefPath, body: DisambiguateCall) -> Response:
    """The sense that a key has in a sentence, and that sense's vector."""
    version = await version_of(request, ref)
    embedding = version.embedding

    def answer() -> dict[str, Any]:
        row = row_of(embedding, body.key)
        sense, probabilities = choice.disambiguate(embedding, row, body.context)
        vector = choice.sense_vector(embedding, row, sense)
        return {"key": embedding.keys[row], "sense": sense, "vector": vector, "probabilities": probabilities}

    return await reply(version, answer)
