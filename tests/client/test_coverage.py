"""The client against the server's own description of itself."""

import asyncio
import inspect
import re
from io import BytesIO
from pathlib import Path
from typing import get_type_hints

import pytest

import embedloom
from embedloom import replies
from embedloom.client import ClientCalls
from embedloom.forms import call, run_blocking
from embedloom.model import ModelCalls
from tests.calls import CORPUS, QUICK
from tests.client.stand_ins import relaying

NOT_CALLED = {
    "POST /v1/embeddings",  # is for OpenAI's clients, and `embed` does the same
    "GET /v1/models/{ref}/embed",  # one text goes as a batch too
    "GET /v1/models/{ref}/odd-one-out",
}


async def tour(client, name, done):
    """Makes every call. `done` awaits a result, or takes it as it is."""
    corpus = await done(client.upload(CORPUS.encode(), f"{name}.txt"))
    assert corpus == await done(client.dataset(corpus.name))
    assert corpus in await done(client.datasets())
    assert (await done(client.preview(corpus))).lines[0] == CORPUS.split("\n")[0].split()

    first = await done(client.train(name, corpus, **QUICK))
    pairs = {
        "kind": "similarity",
        "dataset": b"t0w0\tt0w1\t9\nt1w0\tt1w1\t8\nt0w0\tt1w1\t1\nt1w0\tt2w1\t2\nt2w0\tt0w1\t1\n",
    }
    best = await done(
        client.sweep({"model": name, "datasets": corpus, "params": QUICK}, grid={"seed": [2]}, objective=pairs)
    )
    senses = await done(client.find_senses(first.ref, keys=["t0w0"]))
    assert [model.ref for model in (first, best, senses)] == [f"{name}@{number}" for number in (1, 2, 3)]
    assert (await done(first.evaluate(**pairs))).score > 0.5
    assert (await done(first.info())).dim == QUICK["dim"]

    topic = {f"t0w{number}" for number in range(100)}
    assert (await done(first.neighbors("t0w0")))[0].key in topic
    assert (await done(first.neighbors_batch(["t0w0"])))[0][0].key in topic
    assert (await done(first.contexts("t0w0")))[0].key in topic
    assert (await done(first.contexts_batch([["t0w0", "t0w1"]])))[0][0].key in topic
    assert (await done(first.recommend(["t1w0", "t0w0", "t0w1"])))[0].key in topic
    assert (await done(first.recommend_batch([{"basket": ["t0w0"]}])))[0][0].key in topic
    assert (await done(first.search("t0w0")))[0].key == (await done(first.search_batch(["t0w0"])))[0][0].key == "t0w0"
    assert (await done(first.analogy("t1w0", "t1w1", "t0w0")))[0].key in topic
    assert (await done(first.analogy_batch([("t1w0", "t1w1", "t0w0")])))[0][0].key in topic
    assert (await done(first.similarity("t0w0", "t0w0"))).score == pytest.approx(1)
    assert float((await done(first.similarity_batch([("t0w0", ["t0w0"])])))[0]) == pytest.approx(1)
    assert (await done(first.odd_one_out(["t0w0", "t1w0", "t0w1"]))).key == "t1w0"
    assert (await done(first.odd_one_out_batch([["t0w0", "t1w0", "t0w1"]])))[0].key == "t1w0"
    assert await done(first.embed("t0w0")) == pytest.approx(await done(first.vectors("t0w0")))
    assert (await done(first.vectors([]))).shape == (0, QUICK["dim"])
    assert (await done(first.vocabulary("t0w0")))[0].count == CORPUS.split().count("t0w0")
    assert (await done(senses.senses("t0w0")))[0].neighbors[0].key in topic
    assert (await done(senses.disambiguate("t0w0", "t0w1 t0w0"))).key == "t0w0"
    assert [shift.key for shift in (await done(best.diff(first, key="t0w0"))).moved] == ["t0w0"]

    assert await done(first.set_attributes({"t0w1": {"red": True}})) == 1
    assert (await done(first.import_attributes([{"key": "t0w1", "size": 2}], key="key"))).rows == 1
    assert await done(first.attributes("t0w1")) == {"t0w1": {"red": True, "size": 2}}

    assert await done(first.review_synonyms([("t0w0", "sofa")], "accepted")) == 1
    assert (await done(first.import_synonyms(b"tv, television\n"))).pairs == 1
    assert {pair.b for pair in await done(first.synonyms("accepted"))} == {"sofa", "television"}

    await done(first.export_recommendations(Path("goes-with.csv"), k=1))
    assert len(Path("goes-with.csv").read_text().splitlines()) == 1 + (await done(first.info())).size
    await done(first.export("text", Path("vectors.txt")))
    exported = BytesIO()
    await done(first.export("text", exported))
    assert exported.getvalue() == Path("vectors.txt").read_bytes()
    copy = await done(client.import_vectors(name, exported.getvalue(), format="text"))

    assert (await done(first.promote("canary", expected_version=None))).previous is None
    assert (await done(best.promote("canary"))).previous == 1
    assert (await done(first.rollback("canary"))).version == 1
    assert [move.version for move in await done(first.history("canary"))] == [1, 2, 1]
    await done(first.delete_alias("canary"))
    await done(best.delete())
    assert await done(first.prune(1)) == [3]
    assert [version.version for version in await done(first.versions())] == [1, 4]

    body = await done(client.upload_all({"model": name, "datasets": corpus, "params": {"epochs": 10_000}}))
    job = await done(client.submit("train", body))
    assert (await done(client.cancel(job))).status == "cancelled"
    assert await done(client.wait(job.id)) == await done(client.job(job))
    assert (await done(client.watch(copy.job, print))).ref == copy.ref
    assert [newest.id for newest in await done(client.jobs(limit=1))] == [job.id]

    await done(client.delete_model(name))
    assert name not in [model.name for model in await done(client.models())]
    await done(client.delete_dataset(corpus))
    assert await done(client.keys()) == []
    with pytest.raises(embedloom.Conflict):  # this server checks no keys
        await done(client.create_key("shop"))
    for change in (client.revoke_key, client.reinstate_key):
        with pytest.raises(embedloom.NotFound):
            await done(change("0123"))
    assert await done(client.is_alive()) and await done(client.is_ready())
    assert "# TYPE" in await done(client.metrics())
    await done(client.close())


async def as_it_is(result):
    assert not inspect.isawaitable(result)
    return result


async def awaited(result):
    return await result


@pytest.mark.parametrize("form", ["blocking", "async"])
def test_every_route_has_a_call_in_both_forms(service, tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    made = set()
    with relaying(service, lambda reply: made.add(f"{reply.request.method} {reply.request.url.path}")) as url:
        if form == "blocking":
            run_blocking(tour(embedloom.Client(url), "client-blocking", as_it_is))
        else:
            asyncio.run(tour(embedloom.AsyncClient(url), "client-async", awaited))
    paths = service.client.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    pattern = {route: re.compile(re.sub(r"\{\w+\}", "[^/]+", route)) for route in routes}
    assert {route for route in routes if not any(map(pattern[route].fullmatch, made))} == NOT_CALLED


def test_the_tour_makes_every_call():
    calls = {
        name for kind in (ClientCalls, ModelCalls) for name, found in vars(kind).items() if isinstance(found, call)
    }
    assert calls - set(re.findall(r"\.(\w+)", inspect.getsource(tour))) == set()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (replies.Job, "Job"),
        (replies.Progress, "Progress"),
        (replies.Dataset, "Dataset"),
        (replies.Preview, "Preview"),
        (replies.Version, "VersionDetails"),
        (replies.ModelSummary, "ModelSummary"),
        (replies.AliasMove, "MovedAlias"),
        (replies.PastMove, "PastMove"),
        (replies.Diff, "DiffReply"),
        (replies.Shift, "Move"),
        (replies.NewApiKey, "NewKey"),
        (replies.Ranking, "RankingReply"),
        (replies.Similarity, "SimilarityReply"),
        (replies.OddOneOut, "OddOneOutReply"),
        (replies.Sense, "Sense"),
        (replies.Disambiguation, "Disambiguation"),
        (replies.AttributesImported, "AttributesImported"),
    ],
)
def test_a_reply_declares_only_fields_that_the_server_sends(service, ours, theirs):
    schemas = service.client.get("/openapi.json").json()["components"]["schemas"]
    schema = schemas.get(theirs) or schemas[f"{theirs}-Output"]
    assert get_type_hints(ours).keys() - schema["properties"].keys() == set()
