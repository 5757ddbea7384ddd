import subprocess

import numpy as np
import pytest

AWKWARD = ["[bold]c++[/]", "red oak", "\x1b[31mred\x9b", "a&b=c#%41", "-it's $(echo oak) `echo elm`"]


@pytest.fixture(scope="module")
def model(service, tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "cli-awkward.npz"
    np.savez(path, keys=AWKWARD, vectors=np.float32([[1, 0], [4, 3], [3, 4], [0, 1], [-1, 0]]))
    service.result("import", model="cli-awkward", dataset=service.upload(path.name, path), format="npz")
    return "cli-awkward"


def test_keys_go_out_and_come_back_as_text(embedloom, model):
    lines = embedloom("neighbors", model, "a&b=c#%41", "-k", "2").out.splitlines()
    assert lines == [" 0.8000  \\x1b[31mred\\x9b", " 0.6000  red oak"]
    assert " 0.8000  [bold]c++[/]\n" in embedloom("neighbors", model, "red oak").out
    assert embedloom("similarity", model, "--", AWKWARD[0], AWKWARD[-1]).out == "-1.0000\n"


def test_json_is_the_api_s_reply(embedloom, model, service):
    terms = dict(zip("abc", AWKWARD, strict=False))
    reply = service.client.get(f"/v1/models/{model}/analogy", params=terms | {"method": "mul"}).json()
    assert embedloom("analogy", model, *terms.values(), "--method", "mul", "--json").json == reply
    only = embedloom("neighbors", model, "red oak", "--set", f"among={AWKWARD[2]}", "--set", "among=x", "--json").json
    assert [found["key"] for found in only["results"]] == [AWKWARD[2]]


def test_a_shell_reads_the_suggested_query_back(embedloom, model):
    output = embedloom("import", "dataset:cli-awkward.npz", "--model", model, "--format", "npz").out
    suggestion = output.split("Try:")[1].splitlines()[0].replace("embedloom", "printf '%s\\n'")
    words = subprocess.check_output(suggestion, shell=True, text=True).splitlines()
    assert words[-1] == AWKWARD[-1]
    assert len(embedloom(*words).out.splitlines()) == len(AWKWARD) - 1


def test_what_does_not_exist_exits_with_4(embedloom, model):
    assert "'red oak'" in embedloom("neighbors", model, "red oka", exits=4).err
    assert embedloom("neighbors", "cli-absent", "oak", "--json", exits=4).json["error"]["code"] == "unknown_model"
    assert "\x1b" not in embedloom("jobs", "\x1b[2J", exits=4).err
