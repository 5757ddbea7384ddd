"""Documents, folders and pairs, through a real server."""

import io
import json
import random

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests import pieces
from tests.library import as_csv, clicks, code, documents, messages, subject

PAIRS = {"pairs": {"text": "query", "key": "id"}}
SMALL = {"dim": 256}


def catalog(service, name, texts):
    rows = [(key, subject(key), text) for key, text in texts.items()]
    return {"dataset": service.upload(name, as_csv("id,shelf,body", rows)), "key": "id", "features": ["body"]}


@pytest.fixture(scope="module")
def texts():
    texts = documents()
    return texts | {"garden-copy": texts["garden-0"] + " again", "music-long": "violin tempo sonata. " * 5000 + "oboe"}


@pytest.fixture(scope="module")
def library(service, texts):
    service.result("train", model="library", catalog=catalog(service, "library.csv", texts))
    return service.api.model("library")


def test_documents_are_searched_filtered_and_added(library):
    (hit,) = library.search(code("money-3"), k=1, include=["shelf"])
    assert (hit.key, hit.attributes) == ("money-3", {"shelf": "money"})
    assert library.search("oboe")[0].key == "music-long"
    assert {subject(hit.key) for hit in library.search("pasword or garlic", k=5, where={"shelf": "account"})} == {
        "account"
    }
    library.set_attributes({"late": {"body": "Sourdough needs flour and an oven. " * 300}})
    assert library.search("sourdough")[0].key == "late"
    library.set_attributes({"late": None})


def test_other_engines_rank_as_we_do_with_the_vectors_of_embeddings(service, library, texts):
    reply = service.client.post(
        "/v1/embeddings", json={"model": "library", "input": ["rudder 舵", "", *texts.values()]}
    )
    query, empty, *vectors = (np.array(entry["embedding"]) for entry in reply.json()["data"])
    theirs = sorted(zip(np.array(vectors) @ query, texts, strict=True), reverse=True)[:5]
    assert [(hit.score, hit.key) for hit in library.search("rudder 舵", k=5)] == [
        (pytest.approx(score, abs=1e-5), key) for score, key in theirs
    ]
    assert not empty.any()


def test_the_neighbours_export_finds_near_duplicates(service, library):
    exported = service.client.get("/v1/models/library/export?format=neighbors&k=1&min_score=0.99").content
    found = pq.read_table(io.BytesIO(exported)).to_pydict()
    assert dict(zip(found["key"], found["neighbor"], strict=True)) == {
        "garden-0": "garden-copy",
        "garden-copy": "garden-0",
    }


def test_a_bundle_gives_the_same_answers_and_continuing_is_refused(service, library):
    bundle = service.upload("library.zip", service.client.get("/v1/models/library/export?format=bundle").content)
    service.result("import", model="library-copy", dataset=bundle, format="bundle")
    assert list(service.api.model("library-copy").search("pasword")) == list(library.search("pasword"))
    more = service.upload("library-clicks.csv", as_csv("query,id", clicks(documents(), 20)))
    job = service.run_job("train", model="library", continue_from="library", datasets=[more], reader=PAIRS)
    assert job["error"]["code"] == "cannot_continue"


def test_the_gate_passes_a_grown_catalog_and_stops_a_scrambled_one(service):
    def passes(texts, **params):
        body = {"catalog": catalog(service, "grown.csv", texts), "promote": {}, "params": params}
        return service.result("train", model="grown-catalog", **body)["live"]

    assert passes(documents(20), dim=512)
    assert passes(grown := documents(23))
    assert not passes(dict(zip(grown, random.Random(0).sample(list(grown.values()), len(grown)), strict=True)))


def test_the_gate_stops_pairs_whose_labels_are_scrambled(service):
    def result(pairs):
        dataset = service.upload("desk.csv", as_csv("query,id", pairs))
        return service.result("train", model="desk", datasets=[dataset], reader=PAIRS, promote={})

    (score,) = result(messages())["scores"]
    assert score["held_out"] and score["accuracy"] > 0.9
    assert result(messages(seed=1))["live"]
    scrambled = [(text, label) for (text, _), (_, label) in zip(messages(), messages(seed=2), strict=True)]
    assert "min_held_out" in result(scrambled)["gate"]["failed"]


def test_clicks_on_a_deleted_document_do_not_bring_it_back(service):
    log = service.upload("clicks.csv", as_csv("query,id", [*clicks(documents(), 300), ("fiddle", "gone"), ("oak", "")]))
    body = {"datasets": [log], "reader": PAIRS, "catalog": catalog(service, "clicked.csv", documents())}
    result = service.result("train", model="clicked", params=SMALL, **body)
    assert result["size"] == 120
    assert result["tally"].items() >= {"pairs": 300, "pairs_not_in_catalog": 1, "rows_without_key": 1}.items()
    assert subject(service.api.model("clicked").search("fiddle")[0].key) == "music"


def test_a_folder_is_a_catalog_of_its_text_files(service):
    files = {
        "help/login.md": "---\ntitle: 'Signing in'\n---\nReset your password.",
        "help/pay.txt": "\ufeff\r\n# Refunds\r\nAsk for a refund.".encode(),
        "notes/wide.txt": "Tides\nAnchor at low tide.".encode("utf-16"),
        "page.html": "<html><title>Roses &amp; soil</title>\n<script>refund()</script><p>Pruning</p></html>",
        "logo.png": b"\x89PNG\r\n\x1a\n\0\0",
        "paper.pdf": b"%PDF-1.7 ...",
        ".DS_Store": b"\0",
    }
    folder = {"dataset": service.upload("folder.zip", pieces.zipped(files))}
    result = service.result("train", model="folder", catalog=folder, params=SMALL)
    assert (result["size"], result["tally"]["catalog_files_not_text"]) == (4, 2)
    found = service.api.model("folder").search_batch(
        ["pasword", "refunds", "anchor", "prune"], include=["title", "folder"]
    )
    assert [(hits[0].key, *hits[0].attributes.values()) for hits in found] == [
        ("help/login.md", "Signing in", "help"),
        ("help/pay.txt", "Refunds", "help"),
        ("notes/wide.txt", "Tides", "notes"),
        ("page.html", "Roses & soil", "."),
    ]


def test_a_model2vec_import_is_kept_in_the_version_and_its_bundle(service):
    static = service.upload("static.zip", pieces.zipped(pieces.folder()))
    service.result("import", model="static-start", dataset=static, format="model2vec")
    trees = catalog(service, "trees.csv", {"a-1": "oak tree", "b-1": "password"})
    service.result("train", model="static-trees", catalog=trees, start_from="static-start", params=SMALL)
    bundle = service.upload("trees.zip", service.client.get("/v1/models/static-trees/export?format=bundle").content)
    service.result("import", model="trees-copy", dataset=bundle, format="bundle")
    unseen = service.api.model("trees-copy").embed(["elm", "树"])
    elm, tree = (row / np.linalg.norm(row) for row in map(pieces.mean_of, ["elm", "树"]))
    assert np.vecdot(*unseen) == pytest.approx(elm @ tree, abs=0.1)


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("plain.csv", "query,id\nred mug,17\nblue cup,18\nmug,17\n", ("query", "id")),
        (
            "saved.csv",
            "\ufeffExport\r\n\r\nQuery;ID\r\nred mug;17.0\r\nblue cup;18.0\r\nnone;\r\nmug;17.0\r\n",
            ("query", "id"),
        ),
        ("joined.csv", "query,id\nred mug,17\nquery,id\nblue cup, 18\n,19\nmug,17\n", ("query", "id")),
        ("bare.tsv", "17\tred mug\n18\tblue cup\n17\tmug\n", (2, 1)),
        (
            "lists.jsonl",
            "\n".join(
                json.dumps({"q": {"text": text}, "ids": ids})
                for text, ids in [("red mug", [17]), ("none", []), ("blue cup", [18]), ("mug", [17])]
            ),
            ("q.text", "ids"),
        ),
    ],
)
def test_the_preview_shows_pairs_however_they_were_saved(service, name, content, columns):
    reader = {"pairs": dict(zip(("text", "key"), columns, strict=True))}
    shown = service.client.post(f"/v1/datasets/{service.upload(name, content)}/preview", json={"reader": reader}).json()
    assert [tuple(pair.values()) for pair in shown["pairs"]] == [("red mug", "17"), ("blue cup", "18"), ("mug", "17")]
    assert (shown["lines"][0], shown["frequent"][0]) == (["red", "mug"], {"key": "17", "count": 2})


@pytest.mark.parametrize(
    ("content", "changes", "code"),
    [
        ("query,id\noak,\nelm,NULL\n", {}, "empty_corpus"),
        ("query,id\noak,a\nelm,a\n", {}, "no_pairs"),
        ("text,label\noak,a\nelm,b\n", {}, "unknown_column"),
        ("query,id\noak,a\nelm,b\n", {"params": {"window": 3}}, "invalid_request"),
        ("query,id\noak,a\nelm,b\n", {"start_from": "library"}, "invalid_request"),
        ("query,id\noak,a\nelm,b\n", {"catalog": {"dataset": "library.csv"}}, "catalog_mismatch"),
    ],
)
def test_refusals(service, library, content, changes, code):
    job = service.run_job(
        "train", model="refused", datasets=[service.upload("bad.csv", content)], reader=PAIRS, **changes
    )
    assert job["error"]["code"] == code
