import gzip
import io
import os
import random
from collections import Counter
from pathlib import Path

import pyarrow
import pytest

import embedloom

LINES = [["Oak", "elm", "Oak"], ["yew", "007", "中文"]] * 3
TINY = {"dim": 4, "epochs": 1, "min_count": 1, "algorithm": "skipgram"}


def counts(model):
    return {entry.key: entry.count for entry in model.vocabulary()}


def test_tokens_from_a_generator_stay_exactly_as_written(client):
    chance = random.Random(0)
    tokens = ["Oak", "oak", 'a"b', "a\\b", "é", "👍", 7, "007", "null"]
    lines = [chance.choices(tokens, k=chance.randrange(1, 9)) for _ in range(50)]
    model = client.train("client-tokens", iter(lines), **TINY)
    assert counts(model) == Counter(str(token) for line in lines for token in line)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_data_frame_is_a_table(client, library):
    make = pyarrow.table if library == "pyarrow" else pytest.importorskip(library).DataFrame
    frame = make({"stars": [1, 5], "text": ["Red wine", "white wine"]})
    assert client.preview(frame, column="text").lines == [["red", "wine"], ["white", "wine"]]
    assert client.preview(make({"tokens": LINES})).lines == LINES


def test_pandas_index_is_a_column_only_if_named_and_ids_may_be_mixed(client):
    frame = pytest.importorskip("pandas").DataFrame({"sku": [22423, "85123A", None], "text": ["a b", "c", "d"]})
    assert client.preview(frame["text"].iloc[[2, 0]]).lines == [["d"], ["a", "b"]]
    assert client.preview(frame.set_index("sku"), column="sku", tokenizer="whitespace").lines == [["22423"], ["85123A"]]


def test_a_folder_and_other_sources_are_one_corpus(client):
    folder = Path("client-folder")
    for name, content in {"a.txt": b"oak elm\n", "b/a.txt.gz": gzip.compress(b"oak yew"), ".env": b"secret"}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    (folder / "b" / "circle").symlink_to("..")
    Path("client-more.txt").write_text("ash oak\n")
    model = client.train("client-folder", [folder, "client-more.txt", client.upload([["fir", "oak"]])], **TINY)
    assert counts(model) == {"oak": 4, "elm": 1, "yew": 1, "ash": 1, "fir": 1}

    os.utime(folder / "a.txt", (0, 0))
    assert client.upload(folder) == client.dataset("client-folder.zip")
    (folder / "a.txt").write_text("oak fir\n")
    with pytest.raises(embedloom.Conflict, match="replace=True"):
        client.upload(folder)


@pytest.mark.parametrize(
    ("data", "says"),
    [
        ([], "empty"),
        (iter([]), "empty"),
        ("", "no file"),
        (".", "has no files"),
        (["red wine " * 1000], "no file"),
        (io.BytesIO(b"oak elm\n"), "BytesIO cannot be a dataset"),
        ({"text": ["oak"]}, "dict cannot be a dataset"),
        ([1, 2], "a list of tokens"),
        ([[["oak", "elm"]]], "a string or a number"),
        ([[b"oak"]], "a string or a number"),
        (None, "datasets"),
    ],
)
def test_what_is_no_corpus_is_refused(client, data, says):
    with pytest.raises(embedloom.Invalid, match=says):
        client.train("client-refused", data)


def test_attributes_under_the_wrong_column_are_warned_of(client):
    model = client.import_vectors("client-catalog", b"oak 1 0\nelm 0 1\n", format="text")
    rows = [{"kind": "tree", "name": "oak"}, {"kind": "tree", "name": "elm"}]
    assert model.import_attributes(rows, key="name").warnings == []
    assert model.neighbors("oak", include="kind")[0].attributes == {"kind": "tree"}
    with pytest.warns(embedloom.JobWarning, match="none of the table's keys|repeat a key") as warned:
        model.import_attributes(rows, key="kind")
    assert len(warned) == 2
