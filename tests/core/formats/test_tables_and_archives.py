import io
import pickle
import tarfile
import zipfile

import numpy as np
import pytest

from core.errors import Invalid
from tests.core.formats.samples import embedding_of, rows_of
from tests.workbooks import workbook

ROWS = {"007": [0.5, 2, -1], "red oak": [0.25, 1, 3]}
KEYLESS = "1.442876\t0.792618\t0.258736\n-0.226997\t1.743979\t2.457181\n-0.756991\t1.745063\t-1.779873\n"


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return file.getvalue()


@pytest.mark.parametrize("format", ["text", "csv"])
@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("v.csv", '"","V1","V2","V3"\n"007",0.5,2,-1\n"red oak",0.25,1,3\n'),
        ("v.csv", ",0,1,2\r\n007,0.5,2,-1\r\n\r\nred oak,0.25,1,3\r\n"),
        ("v.tsv", "\t0\t1\t2\n007\t0.5\t2\t-1\nred oak\t0.25\t1\t3\n"),
        ("v.txt", "007,0.5,2,-1\nred oak,0.25,1,3\n"),
        ("v.txt", "007, 0.5, 2, -1\nred oak, 0.25, 1, 3\n"),
        ("v.csv", "My vectors\n\nword;x;y;z\n007;0,5;2;-1\nred oak;0,25;1;3\n"),
        ("v.csv", ",word,price,d0,d1,d2\n0,007,9.5,0.5,2,-1\n1,red oak,3,0.25,1,3\n"),
        ("v.csv", 'id,embedding\n007,"[0.5, 2, -1]"\nred oak,"[0.25, 1, 3]"\n'),
        ("v.csv", '007,"[0.5,2,-1]"\nred oak,[0.25 1.   3.  ]\n'),
        ("v.csv", "V3;V2;V1;word\n-1,000;2,000;0,500; 007\n3,000;1,000;0,250;red oak\n"),
        ("v.jsonl", '{"id": "007", "vector": [0.5, 2, -1]}\n{"id": "red oak", "vector": [0.25, 1.0, 3]}\n'),
        ("v.xlsx", workbook([["key", "V1", "V2", "V3"], *([key, *vector] for key, vector in ROWS.items())])),
    ],
    ids=range(12),
)
def test_tables_of_vectors(read, format, name, data):
    assert rows_of(read(format, data, name=name)) == ROWS


def test_what_was_sniffed_is_shown_and_can_be_set(read):
    data = "a;b;name;note\n1;2;oak;x\n3;4;elm;y\n"
    with pytest.raises(Invalid, match=r"`key`.*name, note"):
        read("csv", data)
    imported = read("csv", data, layout={"key": "name", "columns": [2, "a"]})
    assert rows_of(imported) == {"oak": [2, 1], "elm": [4, 3]}
    assert imported.layout.items() >= {"delimiter": ";", "header": 1, "key": 3, "columns": [2, 1]}.items()


@pytest.mark.parametrize(("line", "data"), [(1, "oak,x,0.5\n"), (1, "oak,,0.5\n"), (2, "w,a,b\noak,1,NA\n")])
def test_a_bad_first_row_is_no_header(read, line, data):
    with pytest.raises(Invalid, match=f"Line {line} .*oak"):
        read("csv", data + "elm,1,0.5\nash,2,0.5\nfir,3,0.5\n")


@pytest.mark.parametrize("data", [KEYLESS, KEYLESS.replace("\t", ","), "-3 7 1\n12 -9 20\n", "0 1 1\n0 0 1\n0 1 0\n"])
def test_vectors_without_keys_are_refused(read, data):
    with pytest.raises(Invalid, match="without keys"):
        read("text", data)
    assert read("text", data, layout={"key": 1}).embedding.dim == 2


@pytest.mark.parametrize("keys", [["0", "1", "2"], ["250.00", "401.9", "V58"], ["250.00", "401.9", "8.45"]])
def test_keys_may_be_numbers(read, keys):
    assert list(rows_of(read("text", "".join(f"{key} 0.5 -3\n" for key in keys)))) == keys


def test_a_blank_key_is_named(read):
    with pytest.raises(Invalid, match=r"Line 3 .*blank key"):
        read("text", "3 2\ncat 1.5 2.5\n  0.25 1.5\ndog 1.5 1.25\n")


@pytest.mark.parametrize("end", [b"", b"\n"])
@pytest.mark.parametrize("skip_bad_rows", [False, True])
@pytest.mark.parametrize("dim", [8, 100])
def test_binary_keys_may_hold_spaces(read, end, skip_bad_rows, dim):
    keys = [key for n in range(500) for key in (f"oak{n}", f"red{n} oak", f"a{n} b", f"new york {n}", f"{n} 苹果 园")]
    vectors = np.random.default_rng(0).normal(size=(len(keys), dim)).astype("<f4")
    rows = (key.encode() + b" " + vector.tobytes() + end for key, vector in zip(keys, vectors, strict=True))
    imported = read("word2vec-binary", b"%d %d\n" % vectors.shape + b"".join(rows), skip_bad_rows=skip_bad_rows)
    assert list(imported.embedding.keys) == keys and np.array_equal(imported.embedding.vectors, vectors)
    assert imported.tally["keys_with_spaces"] == 2000


@pytest.mark.parametrize("format", ["text", "word2vec-binary", "fasttext", "npz", "parquet", "bundle", "csv"])
@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_a_pickle_is_named_and_never_opened(read, format, protocol):
    with pytest.raises(Invalid, match=r"pickle.*never opened.*save_word2vec_format"):
        read(format, pickle.dumps({"oak": np.ones(2)}, protocol))


@pytest.mark.parametrize("format", ["text", "word2vec-binary", "parquet", "npz", "bundle"])
def test_a_file_is_read_from_an_archive(read, export, format):
    original = embedding_of(["oak", "elm"])
    name, data = "v.zip" if format == "bundle" else f"v.{format}", export(format, original)
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w:gz") as archive:
        (info := tarfile.TarInfo(f"../{name}")).size = len(data)
        archive.addfile(info, io.BytesIO(data))
    for packed in zipped(**{name: data}, README_md="Read me"), tar.getvalue():
        assert np.array_equal(read(format, packed).embedding.vectors, original.vectors)


def test_the_parts_of_an_archive_are_one_model(read):
    imported = read("text", zipped(b_txt="ash 1 1\noak 5 5\n", a_csv="oak,1,0\nelm,0,1\n"))
    assert list(rows_of(imported).items()) == [("oak", [1, 0]), ("elm", [0, 1]), ("ash", [1, 1])]
    assert imported.tally == {"rows_read": 4, "duplicate_keys": 1}


def test_an_archive_of_several_models_asks_for_one(read):
    data = zipped(glove2_txt="oak 1 0\n", glove3_txt="oak 1 0 0\n")
    with pytest.raises(Invalid, match=r"`files`.*glove2.txt, glove3.txt"):
        read("text", data)
    assert read("text", data, layout={"files": "glove3.txt"}).embedding.dim == 3


def test_the_projector_gets_no_formula_and_no_control_character(export):
    keys = ["=cmd()", "+1", "-a", "@b", ' "=x"', "a,=b", "\x1b[2J", "a\x85b", "a-b@c", "%3Dcmd()"]
    labels = zipfile.ZipFile(io.BytesIO(export("projector", embedding_of(keys)))).read("metadata.tsv").decode()
    written = ["%3Dcmd()%", "%2B1", "%2Da", "%40b", '%20%22=x"', "a,%3Db", "%1B[2J", "a%C2%85b", "a-b@c", "%3Dcmd()"]
    assert [line.split("\t")[0] for line in labels.split("\n")[1:-1]] == written
