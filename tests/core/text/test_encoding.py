import bz2
import gzip
import lzma
from collections import Counter
from itertools import chain

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import Invalid, TooLarge
from core.limits import Limits
from core.text import blocks
from core.text.reader import Reader
from core.text.splitting import tokenize
from core.text.tokenizer import tokenizer_for
from tests.corpora import corpus_of
from tests.texts import encoded, lines_of

PROSE = "The Oak, the elm.\n\nCafé and/or “tea”\n"
LINES = [["the", "oak", "the", "elm"], ["café", "and", "or", "tea"]]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 256)


def random_lines(lengths):
    random = np.random.default_rng(0)
    return [[f"w{word}" * (1 + word % 9) for word in random.zipf(1.3, length) % 5000] for length in lengths]


def text_of(lines):
    return "\n".join(map(" ".join, lines))


@pytest.mark.parametrize("name", ["words", "whitespace"])
@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("aB19 \n" * 3 + "-'._&,:+#/(\"\t\0\x1c\x85\u00a0\u0301\u0338<é’ß™中文") | st.text())
def test_the_compiled_path_agrees_with_the_tokenizer(name, text):
    tokenizer = tokenizer_for(Reader(tokenizer=name))
    keys, ids, breaks = tokenize(f"{text}\n".encode(), tokenizer)
    found = [[keys.string(key) for key in line] for line in np.split(ids, breaks)[:-1]]
    assert found == [tokenizer.tokens(line) for line in text.split("\n")]


@pytest.mark.parametrize("threads", [1, 3, 16])
def test_any_number_of_threads_gives_the_corpus_that_plain_counting_does(tmp_path, small_blocks, threads):
    lines = random_lines([1, 10_000, 2, 300, 1, 40, 5000])
    corpus, expected = encoded(tmp_path, text_of(lines), threads=threads), corpus_of(lines)
    assert corpus.tokens.tolist() == expected.tokens.tolist()
    assert corpus.offsets.tolist() == expected.offsets.tolist()
    assert corpus.vocabulary.counts.tolist() == expected.vocabulary.counts.tolist()
    assert corpus.vocabulary.documents.tolist() == expected.vocabulary.documents.tolist()
    assert corpus.vocabulary.keys.by_hash.tolist() == expected.vocabulary.keys.by_hash.tolist()
    assert corpus.tally == expected.tally


def test_the_table_of_keys_grows(tmp_path):
    keys = [f"{'long-common-prefix' * (number % 2)}{number}" for number in range(150_000)]
    corpus = encoded(tmp_path, " ".join(keys * 2))
    assert list(corpus.vocabulary.keys) == keys
    assert set(corpus.vocabulary.counts) == {2}


def test_nothing_is_reserved(tmp_path):
    corpus = encoded(tmp_path, "oak <unk> </s> oak#1", tokenizer="whitespace")
    assert list(corpus.vocabulary.keys) == ["oak", "<unk>", "</s>", "oak#1"]


def test_the_last_token_of_a_file_stays_whole(tmp_path):
    assert lines_of(encoded(tmp_path, "1,000")) == [["1,000"]]


@pytest.mark.parametrize("repeats", [1, 500])
def test_chinese_is_segmented_even_in_a_line_of_many_blocks(tmp_path, small_blocks, repeats):
    corpus = encoded(tmp_path, "我喜欢吃苹果,苹果发布了新手机。" * repeats)
    assert corpus.vocabulary.counts[corpus.vocabulary.keys.find("苹果")] == 2 * repeats
    assert corpus.lines == 1


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + PROSE,
        PROSE.replace("\n", "\r\n"),
        PROSE.replace("\n", "\r"),
        PROSE.strip(),
        gzip.compress(PROSE.encode()),
        bz2.compress(PROSE.encode()),
        lzma.compress(PROSE.encode()),
        pa.compress(PROSE.encode(), "zstd", asbytes=True),
    ],
    ids=["bom", "crlf", "cr", "no last newline", "gz", "bz2", "xz", "zst"],
)
def test_every_way_to_save_a_text_gives_one_corpus(tmp_path, monkeypatch, content):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 18)  # between the first \r and its \n
    corpus = encoded(tmp_path, content)
    assert lines_of(corpus) == LINES
    assert corpus.tally == {"rows_read": 3, "rows_empty": 1, "tokens": 8}


@pytest.mark.parametrize(("encoding", "line"), [("windows-1252", 3), ("gb18030", 3), ("utf-16", 1), ("utf-16-le", 1)])
def test_another_encoding_is_named_and_then_read(tmp_path, encoding, line):
    with pytest.raises(Invalid, match=f"Line {line} of corpus.txt.*`encoding`"):
        encoded(tmp_path, PROSE.encode(encoding))
    assert lines_of(encoded(tmp_path, PROSE.encode(encoding), encoding=encoding)) == LINES


def test_datasets_follow_each_other_and_share_no_line(tmp_path):
    files = {"a.txt": "oak elm", "b.csv": "id,text\n1,Elm ash", "c.txt": "fir"}
    assert lines_of(encoded(tmp_path, files, column="text")) == [["oak", "elm"], ["elm", "ash"], ["fir"]]


def test_a_script_that_cannot_be_segmented_is_refused_only_where_it_prevails(tmp_path):
    text = "བོད་སྐད་" * 3
    with pytest.raises(Invalid, match=r"mostly Tibetan.*whitespace"):
        encoded(tmp_path, text)
    assert encoded(tmp_path, text, tokenizer="whitespace").lines == 1
    assert encoded(tmp_path, PROSE * 20 + text).lines == 41


@pytest.mark.parametrize(
    ("content", "limits", "error", "message"),
    [
        ("", {}, Invalid, "No tokens"),
        ("...\n\n", {}, Invalid, "rows_empty 2"),
        (gzip.compress(PROSE.encode())[:-12], {}, Invalid, "cut short"),
        (lzma.compress(PROSE.encode())[:-12], {}, Invalid, "cut short"),
        (gzip.compress(b"oak " * 10_000), {"max_decompressed_bytes": 9999}, TooLarge, "MAX_DECOMPRESSED_BYTES"),
        ("oak " + "x" * 101, {"max_token_bytes": 100}, TooLarge, "MAX_TOKEN_BYTES"),
        ("é" * 100_000, {"max_token_bytes": 100}, TooLarge, "MAX_TOKEN_BYTES"),
        (" ".join(map(str, range(1000))), {"max_job_memory": 100_000}, TooLarge, "MAX_JOB_MEMORY"),
    ],
    ids=range(8),
)
def test_refusals(tmp_path, small_blocks, content, limits, error, message):
    with pytest.raises(error, match=message):
        encoded(tmp_path, content, Limits(**limits))


def test_parts_add_up_to_the_whole_and_share_its_phrases(tmp_path):
    text = text_of(random_lines([5, 0, 20] * 100) + [["red", "oak"]] * 10)
    whole = encoded(tmp_path, text, phrases=True)
    parts = [encoded(tmp_path, text, options={"part": (index, 4)}, phrases=True) for index in range(4)]
    assert sorted(chain(*map(lines_of, parts))) == sorted(lines_of(whole))
    assert sum((Counter(part.tally) for part in parts), Counter()) == whole.tally
    assert min(len(part.tokens) for part in parts) > len(whole.tokens) / 5
    assert encoded(tmp_path, "oak\n", options={"part": (3, 4)}).lines == 0
