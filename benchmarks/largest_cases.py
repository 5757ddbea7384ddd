"""The requests of benchmarks.largest_requests: valid ones written for each route, invalid ones made from its schema."""

import gzip
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlencode

import numpy as np

from benchmarks.service import Service, checked
from store.settings import Settings

BODY_BYTES = int(Settings.model_fields["max_json_bytes"].default) - 1000
VALUES = int(Settings.model_fields["max_json_values"].default) - 1000
BATCH = int(Settings.model_fields["max_batch"].default)
URL_BYTES = 60_000

WORDS = [f"w{number}" for number in range(20_000)]  # the keys of the model `big`; other models have the first few
_PATH = {"ref": "big", "name": "big", "alias": "live", "id": "absent"}

Request = tuple[str, bytes]  # the URL and the body


@dataclass
class Case:
    route: str
    """As in `GET /v1/jobs/{id}`."""
    label: str
    valid: bool
    request: Callable[[float], Request]
    """Given the share of the largest size, which only invalid requests heed."""

    @property
    def method(self) -> str:
        return self.route.split()[0]


def fill(service: Service) -> None:
    """The models and datasets that the cases name."""
    rng = np.random.default_rng(0)
    corpus = "\n".join(" ".join(line) for line in rng.permutation(WORDS * 5).reshape(-1, 20))
    for seed in (1, 2):
        service.train("big", corpus, params={"dim": 32, "epochs": 1, "min_count": 1, "seed": seed})
    service.result("senses", model="big", keys=WORDS[:10], promote=True)
    for model, rows, dim in (("wide", 100, 8192), ("usual", 1000, 300)):
        vectors = rng.integers(-99, 99, (rows, dim))
        text = "".join(f"{key} {' '.join(map(str, row))}\n" for key, row in zip(WORDS, vectors, strict=False))
        service.result("import", model=model, dataset=service.upload(f"{model}.txt", text), format="text")
    line = b"word " * 20_000_000
    for name, content in {
        "line.json.gz": b'{"text": "%s"}\n' % line,
        "row.csv.gz": b"key,text\nw1,%s\n" % line,
        "line.txt.gz": line,
    }.items():
        service.upload(name, gzip.compress(content, 1))
    service.upload("columns.csv", "\n".join(",".join(f"{row}{n}" for n in range(100_000)) for row in "ab"))
    service.upload("catalog.csv", "key,price,title\n" + "".join(f"k{n},{n},item {n}\n" for n in range(200_000)))
    service.upload("synonyms.txt", "".join(f"w{n}, s{n}\n" for n in range(50_000)))


def _json(body: Any) -> bytes:
    return json.dumps(body, separators=(",", ":"), ensure_ascii=False).encode()


def _valid(route: str, label: str, body: Callable[[], Any] | None = None, query: Any = (), **path: str) -> Case:
    def request(_: float) -> Request:
        url = f"{route.split()[1].format(**_PATH | path)}?{urlencode(query, doseq=True)}"
        content = body() if body else b""
        return url, content if isinstance(content, bytes) else _json(content)

    return Case(route, label, True, request)


def valid_cases(service: Service) -> list[Case]:
    """In an order in which each finds what it needs."""
    for ref in ("big@1", "big", "wide", "usual"):  # a model's first load is not a request's cost
        checked(service.client.get(f"/v1/models/{ref}/neighbors?key=w1"))
    return [
        *_attribute_cases(),
        *_query_cases(),
        *_synonym_cases(),
        *_dataset_cases(),
        *_job_cases(service),
        *_other_cases(service),
    ]


def _query_cases() -> Iterator[Case]:
    def get(call: str, label: str, ref: str = "big", **query: Any) -> Case:
        return _valid(f"GET /v1/models/{{ref}}/{call}", label, query=query, ref=ref)

    def post(call: str, label: str, body: Callable[[], Any], ref: str = "big") -> Case:
        return _valid(f"POST /v1/models/{{ref}}/{call}", label, body, ref=ref)

    def batch(query: Any, count: int = BATCH, **options: Any) -> Callable[[], Any]:
        return lambda: {"queries": [query] * count} | options

    many, analogy = WORDS[:1000], {"a": "w1", "b": "w2", "c": "w3"}
    text = " ".join(WORDS * 8)[:999_990] + " 😀"  # with which Python keeps four bytes for every character
    texts, wide_keys = [text] * 33, WORDS[:100] * (BATCH // 100)
    yield get("neighbors", "1,000 keys, the largest k", positive=many, k=10_000)
    yield post("neighbors", "a million results", batch({"key": "w1"}, k=100))
    yield post("neighbors", "vectors of 300", batch({"vector": [0.1234567] * 300}), "usual")
    yield post("neighbors", "dim 8192", batch({"key": "w1"}), "wide")
    yield post("neighbors", "weighted terms", batch({"positive": [{"key": key} for key in many]}, VALUES // 15_020))
    yield post("neighbors", "a filter for each query", batch({"key": "w1", "where": {"price": {"lt": 5}}}))
    yield post("neighbors", "among", lambda: batch({"key": "w1"}, 1, among=[f"w{n:016}" for n in range(VALUES // 2)])())
    yield get("analogy", "the largest k", **analogy, k=10_000, method="mul")
    yield post("analogy", "a million results", batch(analogy, k=100, method="mul"))
    yield get("contexts", "1,000 keys, the largest k", key=many, k=10_000)
    yield post("contexts", "a million results", batch({"key": WORDS[:100]}, k=100))
    yield get("recommend", "1,000 keys, the largest k", history=many, k=10_000)
    yield post("recommend", "a million results", batch({"basket": WORDS[:50]}, k=100))
    yield post("recommend", "the longest histories", batch({"history": WORDS * 5}, VALUES // 200_030))
    yield get("search", "a long text, the largest k", text=text[:URL_BYTES], k=10_000)
    yield post("search", "long texts", batch({"text": text}, 32))
    yield post("search", "a million results", batch({"text": "w1 w2"}, k=100))
    yield get("similarity", "1,000 keys a side", a=many, b=many)
    yield post("similarity", "long texts", batch({"a_text": text, "b_text": text}, 16))
    yield post("similarity", "dim 8192", batch({"a": "w1", "b": "w2"}), "wide")
    yield get("vectors", "dim 8192", "wide", key=wide_keys[:1000])
    yield post("vectors", "dim 8192", lambda: {"keys": wide_keys}, "wide")
    yield post("vectors", "long unknown keys", lambda: {"keys": [f"{n:03300}" for n in range(BATCH)]})
    yield get("embed", "a long text", text=text[:URL_BYTES])
    yield post("embed", "long texts", lambda: {"texts": texts})
    yield post("embed", "dim 8192", lambda: {"texts": wide_keys}, "wide")
    yield post("embed", "weights", lambda: {"texts": ["w1"], "weights": {f"w{n}": 0.5 for n in range(500_000)}})
    yield get("odd-one-out", "dim 8192", "wide", key=wide_keys[:1000])
    yield post("odd-one-out", "1,000 keys each", batch({"keys": many}, VALUES // 2030))
    yield get("vocabulary", "a full page", limit=1000)
    yield get("vocabulary", "many words", contains=" ".join(WORDS[:40]), limit=1000)
    yield get("senses", "the largest k", key="w1", k=100)
    yield post("disambiguate", "a long context", lambda: {"key": "w1", "context": text})
    yield _valid("POST /v1/embeddings", "long texts", lambda: {"model": "big", "input": texts})
    yield _valid("POST /v1/embeddings", "dim 8192", lambda: {"model": "wide", "input": wide_keys})


def _attribute_cases() -> Iterator[Case]:
    path = "/v1/models/{name}/attributes"
    fields = {f"field{n}": "x" * 20 for n in range(1000)}
    yield _valid(f"PATCH {path}", "200,000 keys", lambda: {f"w{n}": {"price": n} for n in range(200_000)})
    yield _valid(f"PATCH {path}", "1,000 fields each", lambda: dict.fromkeys(WORDS[:800], fields), name="wide")
    yield _valid("GET /v1/models/{ref}/attributes", "1,000 fields each", query={"key": WORDS[:1000]}, ref="wide")
    yield _valid(f"POST {path}", "200,000 rows", lambda: {"dataset": "catalog.csv"}, name="usual")


def _synonym_cases() -> Iterator[Case]:
    path = "/v1/models/{name}/synonyms"
    decisions = [{"a": f"{n:0200}", "b": f"b{n:0199}", "status": "accepted"} for n in range(10_000)]
    yield _valid(f"PATCH {path}", "10,000 long pairs", lambda: {"decisions": decisions})
    yield _valid(f"POST {path}", "50,000 rules", lambda: {"dataset": "synonyms.txt"})
    yield _valid("GET /v1/models/{ref}/synonyms", "a full page", query={"status": "accepted", "limit": 1000})


def _dataset_cases() -> Iterator[Case]:
    path = "/v1/datasets/{name}"
    yield _valid(f"PUT {path}", "300 MB", lambda: bytes(300 * 10**6), name="zeros")
    yield _valid(f"GET {path}", "300 MB", name="zeros")
    yield _valid("GET /v1/datasets", "a full page", query={"limit": 1000})
    yield _valid(f"DELETE {path}", "300 MB", name="zeros")
    yield _valid(f"POST {path}/preview", "a line of 100 MB", name="line.txt.gz")
    yield _valid(f"POST {path}/preview", "200,000 rows", lambda: {"reader": {"column": "title"}}, name="catalog.csv")


def _job_cases(service: Service) -> Iterator[Case]:
    tasks = [{"kind": "similarity", "dataset": "big.txt"}] * 100
    train = {"model": "big", "datasets": ["big.txt"] * 1000, "evaluate": tasks}
    grid = {"dim": list(range(1, 101)), "window": list(range(1, 11))}
    bodies: dict[str, dict[str, Any]] = {
        "train": train,
        "sweep": {"train": train, "grid": grid},
        "evaluate": {"model": "big", "tasks": tasks},
        "import": {"model": "big", "dataset": "wide.txt", "format": "text", "evaluate": tasks},
        "senses": {"model": "big", "keys": [f"w{n:016}" for n in range(200_000)]},
    }
    for kind, body in bodies.items():
        yield _valid(f"POST /v1/jobs/{kind}", "every list full", partial(dict, body))
    large = [service.submit("senses", **bodies["senses"]) for _ in range(20)]
    yield _valid("GET /v1/jobs", "20 of the largest", query={"limit": 1000})
    yield _valid("GET /v1/jobs/{id}", "the largest", query={"wait": 0.1}, id=large[0])
    yield _valid("POST /v1/jobs/{id}/cancel", "the largest", id=large[0])
    yield _valid("GET /v1/jobs/{id}/events", "the largest", id=large[0])


def _other_cases(service: Service) -> Iterator[Case]:
    model, alias = "/v1/models/{name}", "/v1/models/{name}/aliases/{alias}"
    key = {"name": "n" * 100, "scope": "query", "models": [f"{n:0100}" for n in range(100)]}
    key_id, *_ = [checked(service.client.post("/v1/keys", json=key))["id"] for _ in range(1000)]
    yield _valid("POST /v1/keys", "100 models", lambda: key)
    yield _valid("GET /v1/keys", "a full page")
    yield _valid("POST /v1/keys/{id}/reinstate", "one", id=key_id)
    yield _valid("DELETE /v1/keys/{id}", "one", id=key_id)
    for route in ("/healthz", "/readyz", "/metrics", "/v1/models/{ref}"):
        yield _valid(f"GET {route}", "plain")
    for route in ("/v1/models", f"{model}/versions", f"{alias}/history"):
        yield _valid(f"GET {route}", "a full page", query={"limit": 1000})
    yield _valid(
        f"GET {model}/diff", "every key", query={"from": 1, "to": 2, "compare": 100_000, "k": 50, "limit": 10_000}
    )
    export = service.client.get("/openapi.json").json()["paths"]["/v1/models/{ref}/export"]["get"]
    for format in next(field["schema"]["enum"] for field in export["parameters"] if field["name"] == "format"):
        ref = "usual" if format == "elasticsearch" else _PATH["ref"]  # `big` has more synonyms than a set holds
        yield _valid("GET /v1/models/{ref}/export", format, query={"format": format}, ref=ref)
    yield _valid("POST /v1/models/{ref}/recommendations", "two million rows", lambda: {"k": 100, "include": ["price"]})
    yield _valid(f"PUT {alias}", "one", lambda: {"version": 1})
    yield _valid(f"POST {alias}/rollback", "one")
    yield _valid(f"DELETE {alias}", "one", name="usual")
    yield _valid(f"POST {model}/prune", "all but one", lambda: {"keep": 1})
    yield _valid("DELETE /v1/models/{ref}", "with 200,000 keys' attributes", query={"all_versions": True}, ref="usual")


def invalid_cases(document: dict[str, Any]) -> Iterator[Case]:
    """For every /v1 route a long URL and, if it takes JSON, the bodies that cost most to refuse."""
    tried: set[str] = set()
    for path, calls in document["paths"].items():
        for method, call in calls.items() if path.startswith("/v1") else ():
            route, url = f"{method.upper()} {path}", path.format(**_PATH)
            yield Case(route, "a long URL", False, partial(_long_url, path))
            content = call.get("requestBody", {}).get("content", {}).get("application/json")
            for label, body in _bad_bodies(content["schema"], document, tried) if content else ():
                yield Case(route, label, False, partial(_request, url, body))
    for name in ("line.json.gz", "row.csv.gz", "columns.csv"):
        for route, url, fields in (
            ("/v1/datasets/{name}/preview", f"/v1/datasets/{name}/preview", {"reader": {"column": "absent"}}),
            ("/v1/models/{name}/attributes", "/v1/models/big/attributes", {"dataset": name, "key": "absent"}),
        ):
            yield Case(f"POST {route}", name, False, partial(_fixed_request, url, fields))


def _request(url: str, body: Callable[[float], bytes], scale: float) -> Request:
    return url, body(scale)


def _fixed_request(url: str, fields: object, scale: float) -> Request:
    return url, _json(fields)


def _long_url(path: str, scale: float) -> Request:
    half = int(URL_BYTES * scale / 2)
    return path.format_map(dict.fromkeys(_PATH, "x" * (half // 2))) + "?" + "&".join(
        f"p{n}=" for n in range(half // 7)
    ), b""


def _bad_bodies(
    schema: dict[str, Any], document: dict[str, Any], tried: set[str]
) -> Iterator[tuple[str, Callable[[float], bytes]]]:
    yield "32 MiB of numbers", partial(_flood, b'{"a":[', b"1", BODY_BYTES // 2, b"]}")
    yield "a million unknown fields", _unknown_fields
    for name, field in _fields(schema, document).items():
        # The same field of the same type is validated the same way, whichever route it is in.
        if '"array"' in (shape := json.dumps(field)) and name + shape not in tried:
            tried.add(name + shape)
            opening = b'{"%s":[' % name.encode()
            yield f"{name} of nulls", partial(_flood, opening, b"null", VALUES, b"]}")
            yield f"{name} of empty objects", partial(_flood, opening, b"{}", VALUES // 11, b"]}")
    if not tried & {"parsing"}:  # these never reach the route's schema
        tried.add("parsing")
        yield "broken at the last byte", partial(_flood, b'{"a":[', b'"%s"' % (b"x" * 17), VALUES // 2, b",}")
        yield "nested 16 million deep", lambda scale: b"[" * int(BODY_BYTES * scale)
        yield "one long string", lambda scale: _json({"a": "😀" + "x" * int(scale * 12 * 10**6)})
        yield "escapes", lambda scale: _json({"a": ["\\" * 10**6] * int(scale * 16)})


def _fields(schema: dict[str, Any], document: dict[str, Any]) -> dict[str, Any]:
    name = schema.get("anyOf", [schema])[0].get("$ref", "").rpartition("/")[2]
    return dict(document["components"]["schemas"].get(name, schema).get("properties", {}))


def _flood(opening: bytes, item: bytes, count: int, closing: bytes, scale: float) -> bytes:
    return opening + (item + b",") * (int(count * scale) - 1) + item + closing


def _unknown_fields(scale: float) -> bytes:
    return b"{%s}" % b",".join(b'"f%d":1' % n for n in range(int(VALUES // 3 * scale)))
