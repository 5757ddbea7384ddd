"""A peer of the serving benchmark: FAISS's HNSW behind FastAPI. Takes an .npz and a port."""

import sys

import faiss
import numpy as np
import orjson
import uvicorn
from fastapi import FastAPI, Response

from core.arrays import Floats
from core.search.scan import unit

LINKS, BUILD_WIDTH = 32, 128
CATEGORIES, WANTED_CATEGORIES = 50, 10
"""Key i is of category i mod CATEGORIES, and the filter keeps the first few."""


def create_app(path: str) -> FastAPI:
    with np.load(path) as arrays:
        keys, vectors = arrays["keys"].tolist(), unit(arrays["vectors"])
    rows = {key: row for row, key in enumerate(keys)}
    index = faiss.IndexHNSWFlat(vectors.shape[1], LINKS, faiss.METRIC_INNER_PRODUCT)
    index.hnsw.efConstruction = BUILD_WIDTH
    index.add(vectors)
    faiss.omp_set_num_threads(1)
    # Made once, which favours the peer: Embedloom works a filter out for each request.
    bitmap = np.packbits(np.arange(len(keys)) % CATEGORIES < WANTED_CATEGORIES, bitorder="little")
    selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
    app = FastAPI()
    app.state.bitmap = bitmap  # the selector only points to it

    def similar(point: Floats, own: list[int], width: int, where: str | None) -> Response:
        settings = faiss.SearchParametersHNSW()
        settings.efSearch = width
        if where:
            settings.sel = selector
        scores, found = index.search(point[None], 10 + len(own), params=settings)
        hits = zip(found[0].tolist(), scores[0].tolist(), strict=True)
        results = [{"key": keys[row], "score": score} for row, score in hits if row >= 0 and row not in own]
        return Response(orjson.dumps({"results": results[:10]}), media_type="application/json")

    @app.get("/neighbors")
    async def neighbors(key: str, width: int, where: str | None = None) -> Response:
        return similar(vectors[rows[key]], [rows[key]], width, where)

    @app.get("/analogy")
    async def analogy(a: str, b: str, c: str, width: int, where: str | None = None) -> Response:
        return similar(
            vectors[rows[b]] - vectors[rows[a]] + vectors[rows[c]], [rows[a], rows[b], rows[c]], width, where
        )

    return app


if __name__ == "__main__":
    uvicorn.run(create_app(sys.argv[1]), port=int(sys.argv[2]), log_level="warning")
