"""Datasets made on the spot, and corpora read back as lists of keys."""

import io
from itertools import pairwise
from pathlib import Path
from tempfile import mkdtemp

import pyarrow as pa
import pyarrow.parquet as pq
from openpyxl import Workbook

from core.limits import Limits
from core.source import Source
from core.text.encoding import encode
from core.text.reader import Reader


def source_of(folder, name, content):
    path = Path(mkdtemp(dir=folder), "data")
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Source(name, path, "")


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file)
    return file.getvalue()


def encoded(folder, files, /, limits=None, threads=1, options=None, **reader):
    """`files` is {name: content}, or the content of one plain text."""
    files = files if isinstance(files, dict) else {"corpus.txt": files}
    sources = [source_of(folder, name, content) for name, content in files.items()]
    return encode(sources, Reader(**reader), Path(mkdtemp(dir=folder)), limits or Limits(), threads, **(options or {}))


def lines_of(corpus):
    keys = list(corpus.vocabulary.keys)
    tokens = [keys[token] for token in corpus.tokens.tolist()]
    return [tokens[start:stop] for start, stop in pairwise(corpus.offsets.tolist())]


def workbook(**sheets):
    book, file = Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()
