"""Vector files and test sets as they are published, through the service."""

from pathlib import Path

import pytest

CASES = Path(__file__).parents[2] / "data/cases"


def imported(service, name, format="text", **body):
    dataset = service.upload(f"published-{name}", CASES / name)
    return service.run_job("import", model=f"published-{name}", dataset=dataset, format=format, **body)


@pytest.fixture(scope="module")
def evaluated(service):
    imported(service, "tiny.vec")

    def run(kind, name):
        task = {"kind": kind, "dataset": service.upload(f"published-{name}", CASES / name)}
        return service.run_job("evaluate", model="published-tiny.vec", tasks=[task])

    return run


def test_vectors_in_csv(service):
    result = imported(service, "vectors.csv")["result"]
    assert (result["size"], result["read_as"]["key"], result["read_as"]["columns"]) == (2, 1, [2, 3])
    assert imported(service, "vectors.csv", "csv", columns=["V2"])["result"]["dim"] == 1


def test_a_binary_key_with_a_space(service):
    result = imported(service, "spaced.bin", "word2vec-binary")["result"]
    assert (result["size"], result["examples"]) == (6, {"keys_with_spaces": [{"row": 2, "key": "red oak"}]})


@pytest.mark.parametrize(("name", "words"), [("vectors.tsv", ["without keys"]), ("space-key.txt", ["Line 3", "blank"])])
def test_refused_vectors(service, name, words):
    message = imported(service, name)["error"]["message"]
    assert all(word in message for word in words)


@pytest.mark.parametrize(
    ("kind", "name", "columns"),
    [
        ("similarity", "sim-extra-column.csv", ["word1", "word2", "score"]),
        ("similarity", "pairs-index.csv", ["word1", "word2", "similarity"]),
        ("tagging", "pos.conllu", [2, 4]),
        ("classification", "questions.label", [1, 2]),
        ("analogy", "bats.txt", [1, 2]),
    ],
)
def test_the_score_says_which_columns_it_is_of(evaluated, kind, name, columns):
    job = evaluated(kind, name)
    assert job["error"] is None
    assert job["result"]["scores"][0]["read_as"][0]["columns"] == columns


def test_blank_ratings_below_the_header_are_refused(evaluated):
    assert "Line 2 " in evaluated("similarity", "sim-blank-first-rows.csv")["error"]["message"]
