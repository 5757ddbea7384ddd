import io
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from core.errors import Invalid, TooLarge
from core.limits import Limits
from tests.core.formats.samples import embedding_of, rows_of

ROWS = {"oak": [1, 0], "elm": [0, 1]}
KEYS, VECTORS = list(ROWS), np.eye(2)


def word2vec(keys, header=None, end=b"\n"):
    rows = b"".join(key + b" " + np.array([row, 1], "<f4").tobytes() + end for row, key in enumerate(keys))
    return (header or b"%d 2\n" % len(keys)) + rows


def parquet(**columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


def npz(**arrays):
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()


@pytest.mark.parametrize("end", [b"\n", b""])
def test_a_key_cut_inside_a_character_is_named_or_skipped(read, end):
    data = word2vec([b"oak", "苹果".encode()[:-1], b"elm"], end=end)
    with pytest.raises(Invalid, match=r"Row 2 .*skip_bad_rows"):
        read("word2vec-binary", data)
    imported = read("word2vec-binary", data, skip_bad_rows=True)
    assert rows_of(imported) == {"oak": [0, 1], "elm": [2, 1]}
    assert imported.tally == {"rows_read": 3, "rows_skipped": 1}


def test_a_binary_header_allocates_nothing(read):
    with pytest.raises(Invalid, match="declares 9999999999 rows and holds 1"):
        read("word2vec-binary", word2vec([b"oak"], b"9999999999 2\n"))


def test_text_that_would_pass_for_binary_is_refused(read):
    with pytest.raises(Invalid, match="Use the format `text`"):
        read("word2vec-binary", "2 2\noak 1.5 0.25\nelm 0.25 1.5\n")


def test_binary_rows_may_span_blocks(read, export):
    original = embedding_of([f"w{row}" for row in range(1200)], np.random.default_rng(0).random((1200, 2000)))
    assert np.array_equal(
        read("word2vec-binary", export("word2vec-binary", original)).embedding.vectors, original.vectors
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"word": KEYS, "embedding": VECTORS.tolist()},
        {"id": [7, 8], "sku": pa.array(KEYS).dictionary_encode(), "v": [[1, 0], [0, 1]]},
        {"note": ["a", "b"], "Key": KEYS, "tags": [["a"], []], "VECTOR": VECTORS.tolist()},
        {"0": [1.0, 0.0], "1": [0.0, 1.0], "__index_level_0__": KEYS},
    ],
)
def test_parquet_as_other_tools_lay_it_out(read, columns):
    assert rows_of(read("parquet", parquet(**columns))) == ROWS


def test_integer_ids_become_keys(read):
    expected = {"7": [1, 0], "8": [0, 1]}
    assert rows_of(read("parquet", parquet(id=[7, 8], features=VECTORS.tolist()))) == expected
    assert rows_of(read("npz", npz(ids=[7, 8], features=VECTORS))) == expected


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": KEYS, "b": KEYS, "vector": VECTORS.tolist()}, "several that could be: a, b"),
        ({"key": KEYS}, "lists of numbers, and has none"),
        ({"key": ["oak", None], "vector": VECTORS.tolist()}, "Row 2 .* blank key"),
        ({"key": KEYS, "vector": [[1.0, 0.0], None]}, "Row 2 .*elm"),
        ({"key": KEYS, "vector": [[1.0, 0.0], [None, 1.0]]}, "Row 2 .*elm"),
        ({"key": [*KEYS, "ash"], "vector": [[1.0, 0.0], [1.0], [1.0, 1.0]]}, "Row 2 .*elm"),
        ({"key": KEYS, "vector": VECTORS.tolist(), "count": [1, -1]}, "negative count"),
    ],
)
def test_parquet_refusals(read, columns, message):
    with pytest.raises(Invalid, match=message):
        read("parquet", parquet(**columns))


def test_npz_as_other_tools_lay_it_out(read):
    assert rows_of(read("npz", npz(arr_0=np.asfortranarray(VECTORS, ">f2"), arr_1=KEYS))) == ROWS
    assert rows_of(read("npz", npz(words=np.array(KEYS, "S"), embeddings=VECTORS, other=VECTORS * 2))) == ROWS


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"keys": np.array(KEYS, object), "vectors": VECTORS}, "pickle"),
        ({"keys": ["oak"], "vectors": VECTORS}, "1 keys and 2 vectors"),
        ({"vectors": VECTORS}, "array of keys"),
        ({"keys": KEYS, "vectors": [[1, 0], [1e300, 0]]}, "Row 2 .*elm"),
    ],
)
def test_npz_refusals(read, arrays, message):
    with pytest.raises(Invalid, match=message):
        read("npz", npz(**arrays))


def test_an_npy_header_allocates_nothing(read):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive, archive.open("vectors.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f4", "fortran_order": False, "shape": (10**12, 300)})
    with pytest.raises(Invalid, match="damaged"):
        read("npz", file.getvalue())


def test_a_small_file_that_unpacks_past_the_limit_is_refused(read):
    zeros, limits = np.zeros((2, 2**18)), Limits(max_job_memory=2**20)
    for format, data in {"npz": npz(keys=KEYS, v=zeros), "parquet": parquet(key=KEYS, v=list(zeros))}.items():
        with pytest.raises(TooLarge, match="EMBEDLOOM_MAX_JOB_MEMORY"):
            read(format, data, limits=limits)
