"""The peer of the serving benchmark: gensim's `most_similar` behind FastAPI. Takes an .npz and a port."""

import sys
from typing import Any

import numpy as np
import orjson
import uvicorn
from fastapi import FastAPI, Response
from gensim.models import KeyedVectors


def create_app(path: str) -> FastAPI:
    with np.load(path) as arrays:
        vectors = arrays["vectors"]
        model = KeyedVectors(vectors.shape[1])
        model.add_vectors(arrays["keys"].tolist(), vectors)
    model.fill_norms()
    app = FastAPI()

    def similar(positive: list[str], negative: list[str]) -> dict[str, Any]:
        return {"results": [{"key": key, "score": score} for key, score in model.most_similar(positive, negative)]}

    def reply(body: dict[str, Any]) -> Response:
        return Response(orjson.dumps(body), media_type="application/json")

    # `async`, because it serves more requests than FastAPI's thread pool does: BLAS already uses every core.
    @app.get("/neighbors")
    async def neighbors(key: str) -> Response:
        return reply(similar([key], []))

    @app.get("/analogy")
    async def analogy(a: str, b: str, c: str) -> Response:
        return reply(similar([b, c], [a]))

    @app.post("/neighbors")
    async def batch(body: dict[str, Any]) -> Response:
        return reply({"data": [similar(query["positive"], []) for query in body["queries"]]})

    return app


if __name__ == "__main__":
    uvicorn.run(create_app(sys.argv[1]), port=int(sys.argv[2]), log_level="warning")
