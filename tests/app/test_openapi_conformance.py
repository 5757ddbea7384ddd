import subprocess
import sys

import numpy as np
import pytest

from benchmarks.service import running_service

WORDS = ["king", "man", "woman", "cat", "dog", "coffee", "bread", "butter", "red", "wine", "bank", "0", "1"]
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_every_call_that_takes_input_has_an_example(service):
    document = service.client.get("/openapi.json").json()

    def has_example(schema):
        named = document["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2])
        inner = filter(None, [named, schema.get("schema"), *schema.get("anyOf", [])])
        return bool({"example", "examples", "enum"} & schema.keys()) or any(map(has_example, inner))

    lacking = [
        f"{method} {path}"
        for path, calls in document["paths"].items()
        for method, call in calls.items()
        for part in [
            *(parameter for parameter in call.get("parameters", []) if parameter.get("required")),
            *(
                body["schema"]
                for kind, body in call.get("requestBody", {}).get("content", {}).items()
                if "json" in kind
            ),
        ]
        if not has_example(part)
    ]
    assert lacking == []


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(tmp_path):
    corpus = "\n".join(map(" ".join, np.random.default_rng(0).choice(WORDS, (300, 8))))
    with running_service(data_dir=tmp_path / "data") as service:
        for _ in range(2):
            service.train("wiki", corpus, params={"dim": 8, "sample": 0})
        service.upload("catalog.csv", "sku,in_stock\ncat,true\n")
    # With no worker, the jobs that it makes up are never run. Nothing is deleted until the rest has been tried on it.
    with running_service("--no-worker", data_dir=tmp_path / "data") as service:
        job = service.client.get("/v1/jobs").json()["data"][0]["id"]  # a finished one: a queued one is waited for
        pinned = {"ref": "wiki", "name": "wiki", "id": job}
        lines = [f'"path.{name}" = "{value}"' for name, value in pinned.items()]
        (tmp_path / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", "--checks", CHECKS]
        command += ["--phases=examples,coverage,fuzzing", "--max-examples=25", "--seed=1", "--warnings=off"]
        command += ["--suppress-health-check=all", "--request-timeout=120"]
        runs = [
            subprocess.run([*command, f"--{which}-method=DELETE"], cwd=tmp_path, capture_output=True, text=True)
            for which in ("exclude", "include")
        ]
        assert not any(run.returncode for run in runs), "".join(run.stdout + run.stderr for run in runs)
