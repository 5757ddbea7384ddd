import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pyarrow as pa
import pytest

from core.errors import Invalid, TooLarge
from core.limits import Limits
from core.tables import archives, streams
from tests.texts import encoded, lines_of, parquet, source_of, workbook

COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, lambda data: pa.compress(data, "zstd", asbytes=True)]


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        link = tarfile.TarInfo("link.txt")
        link.type, link.linkname = tarfile.SYMTYPE, "a/1.txt"
        archive.addfile(link)
        for name, content in members.items():
            (info := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return file.getvalue()


PACKERS = [zipped, tarred, lambda members: gzip.compress(tarred(members))]


@pytest.mark.parametrize("pack", PACKERS)
def test_members_are_read_in_order_of_name_each_by_its_extension(tmp_path, pack):
    members = {
        "d.xlsx": workbook(Trees=[["id", "text"], [1, "yew"]]),
        "c.parquet": parquet(text=["fir"]),
        "b.csv.gz": gzip.compress(b"id,text\n1,ash"),
        "a/1.txt": b"elm",
        "../outside.txt": b"oak",
        "e.csv": b"",
        "__MACOSX/._c.parquet": b"\0" * 99,
        "a/.DS_Store": b"\0" * 99,
    }
    corpus = encoded(tmp_path, {"trees": pack(members)}, column="text")
    assert lines_of(corpus) == [["oak"], ["elm"], ["ash"], ["fir"], ["yew"]]
    assert not list(tmp_path.parent.rglob("outside.txt"))


def test_files_chooses_among_the_members(tmp_path):
    files = {"ml.zip": zipped({"ml/README.txt": "About it", "ml/ratings.csv": "user,film\n1,7\n1,8"})}
    events = {"group": "user", "item": "film"}
    with pytest.raises(Invalid, match=r"ml\.zip/ml/README\.txt .*`files`"):
        encoded(tmp_path, files, events=events)
    with pytest.raises(Invalid, match=r"no file that fits.*ml/ratings\.csv"):
        encoded(tmp_path, files, events=events, files="*.dat")
    assert lines_of(encoded(tmp_path, files, events=events, files="ratings.csv")) == [["7", "8"]]


def test_days_in_an_archive_settle_each_others_dates(tmp_path):
    days = {"1.csv": "user,item,time\nu,oak,01/02/2024", "2.csv": "user,item,time\nu,elm,13/01/2024"}
    corpus = encoded(tmp_path, {"a.zip": zipped(days)}, events={"group": "user", "item": "item", "time": "time"})
    assert lines_of(corpus) == [["elm", "oak"]]


@pytest.mark.parametrize("pack", PACKERS)
def test_limits_hold_for_the_whole_archive(tmp_path, monkeypatch, pack):
    files = {"a": pack({f"{n}.txt.gz": gzip.compress(b"oak " * 10_000) for n in range(3)})}
    assert encoded(tmp_path, files, Limits(max_decompressed_bytes=120_000)).lines == 3
    with pytest.raises(TooLarge, match="MAX_DECOMPRESSED_BYTES"):
        encoded(tmp_path, files, Limits(max_decompressed_bytes=119_999))
    monkeypatch.setattr(archives, "MOST_MEMBERS", 2)
    with pytest.raises(TooLarge, match="more than 2 files"):
        encoded(tmp_path, files)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"a.txt": "oak"})[:-30], "not a whole zip"),
        (tarred({"a.txt": b"oak", "b.txt": b"elm"})[:1536], "not a whole tar"),
        (zipped({"a.zip": zipped({"a.txt": "oak"})}), "not text: it is an archive"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "Office document"),
        (zipped({}), "no files"),
    ],
    ids=range(5),
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(Invalid, match=message):
        encoded(tmp_path, {"a": content})


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_no_damage_to_a_later_part_goes_unnoticed(tmp_path, compress):
    part = compress(b"oak elm\n" * 50)

    def count(content):
        try:
            return len(list(streams.lines(source_of(tmp_path, "a", content), Limits())))
        except Invalid:
            return None

    assert count(part + part) == 100
    assert count(part + bytes(8) + part) in (100, None)
    for at in range(len(part)):
        assert count(part + part[:at] + bytes([part[at] ^ 0x10]) + part[at + 1 :]) != 50
        assert at == 0 or count(part + part[:at]) is None
