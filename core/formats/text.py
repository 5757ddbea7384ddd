"""A key and its numbers on each line: word2vec's text and fastText's .vec, with a header, and GloVe's, without."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, takewhile
from typing import Any

import numpy as np
import orjson

from core.arrays import Floats
from core.formats import table
from core.formats.base import Export, Import, Imported, Leading, Writer
from core.formats.rows import Rows, shown
from core.formats.word2vec import HEADER
from core.formats.writing import blocks, escaped_block
from core.limits import usable_cores
from core.tables import streams
from core.tables.opening import is_table, kind_of

Line = tuple[int, bytes]
"""Its number, and its text without the line break."""
Parsed = tuple[list[bytes], Floats]

_SAMPLE_LINES = 100
_MOST_THREADS = 6  # beyond these, the share that Python does sets the pace
_BLOCK_BYTES = 1 << 22
_LONGEST_LINE = 1 << 23
# Numbers with a comma, semicolon or bar between them, or a list of numbers; but not 1,5 after a space.
_TABLE_ROW = re.compile(rb"""(?:[\d"][;|]|\d"?,\s|[^\s\d],|,[^\s,]+,)\s*"?[-+.,\deE]+"?[,;|]*$|\d\s*[\]}]["}\s]*$""")


def read(file: Import) -> Imported:
    if _is_table(file):
        return table.read(file)
    rows = Rows(replace(file, encoding="utf-8"), unit="line")
    batches = _batches(file)
    opening: list[Line] = []
    while len(opening) <= _SAMPLE_LINES and (batch := next(batches, None)) is not None:
        opening += batch
    if header := HEADER.fullmatch(opening[0][1]) if opening else None:
        rows.declared = int(header[1])
        del opening[0]
    if opening:
        dim = _dim(file, opening[:_SAMPLE_LINES], int(header[2]) if header else None)
        for lines, parsed in _parsed_ahead(chain([opening], batches), dim):
            _add(rows, lines, parsed, dim)
    if not header and file.layout.key is None:
        rows.check_has_keys()
    return rows.finish()


def _is_table(file: Import) -> bool:
    """Whether it needs the table reader. Keys and numbers between tabs do not, and their keys may hold quotes."""
    layout = file.layout
    if layout.table or layout.delimiter or layout.header or layout.columns or layout.key not in (None, 1):
        return layout.table != "text"
    if kind_of(file.source, file.limits, layout) in ("excel", "jsonl"):
        return True
    sample = [line for _, line in next(_batches(file), [])[:_SAMPLE_LINES]]
    if is_table(file.source.name) and sample and (sample[0].startswith(b"\t") or not _is_number(sample[0].split()[-1])):
        return True  # it begins with a header
    return 2 * sum(bool(_TABLE_ROW.search(line[-100:])) for line in sample) >= max(1, len(sample))


def _batches(file: Import) -> Iterator[list[Line]]:
    """The lines that are not blank. They stay bytes, so that one bad key spoils only its own row."""
    rest, count = b"", 0
    pages = streams.chunks(file.source, file.limits, file.encoding, lambda _: _BLOCK_BYTES)
    for block in chain((page.utf8 for page in pages), [b"\n"]):
        *lines, rest = (rest + block).split(b"\n")
        yield [(place, text) for place, line in enumerate(lines, count + 1) if (text := line.rstrip())]
        count += len(lines)
        if len(rest) > _LONGEST_LINE:
            raise file.unreadable(f"has over {_LONGEST_LINE:,} bytes on line {count + 1}", line=count + 1)


def _dim(file: Import, sample: list[Line], declared: int | None) -> int:
    """How many numbers most lines end in. A key may end in a number too (`windows 7`), so a header has some say."""
    if declared is not None:
        file.check_dim(declared)
    endings = (line.rsplit(None, 2 * file.limits.max_dim)[:0:-1] for _, line in sample)
    widths = Counter(sum(1 for _ in takewhile(_is_number, fields)) for fields in endings)
    if declared is not None and declared in widths:
        return declared
    dim = max(widths, key=lambda width: (width > 0, widths[width], width))
    if dim == 0:
        cause = f"has no numbers at the end of line {sample[0][0]}, “{shown(sample[0][1])}”"
        way_out = (
            "Write a key and its numbers on each line, with spaces or tabs between them and a point for decimals. "
            "For a table, use the format `csv`; for a .bin file, `word2vec-binary` or `fasttext`."
        )
        raise file.unreadable(cause, way_out, line=sample[0][0])
    if declared is not None:
        cause = f"declares dim {declared}, and its rows hold {dim} numbers"
        raise file.unreadable(cause, "Correct its header, or check `format`.", declared=declared, found=dim)
    file.check_dim(dim)
    return dim


def _parsed_ahead(batches: Iterable[list[Line]], dim: int) -> Iterator[tuple[list[Line], Parsed | None]]:
    """In order, on several threads: Arrow does most of the work, without the GIL."""
    threads = min(usable_cores(), _MOST_THREADS)
    pending: deque[tuple[list[Line], Future[Parsed | None]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for lines in filter(None, batches):
            pending.append((lines, pool.submit(_parse, lines, dim)))
            if len(pending) > threads:
                oldest, parsing = pending.popleft()
                yield oldest, parsing.result()
        yield from ((lines, parsing.result()) for lines, parsing in pending)


def _add(rows: Rows, lines: list[Line], parsed: Parsed | None, dim: int) -> None:
    if parsed is None:
        if len(lines) == 1:
            _refuse(rows, *lines[0], dim)
        else:  # halve the batch until the bad line stands alone
            for half in lines[: len(lines) // 2], lines[len(lines) // 2 :]:
                _add(rows, half, _parse(half, dim), dim)
        return
    keys, vectors = parsed
    places = [place for place, _ in lines]
    rows.add(keys, vectors, places=places)
    for place, key in zip(places, keys, strict=True):
        if len(key.split()) > 1:  # it may be a surplus number, so the user is told
            rows.note("keys_with_spaces", place, key)


def _parse(numbered: list[Line], dim: int) -> Parsed | None:
    """The last `dim` fields of a line are its numbers, and all before them is its key. None if any line is bad."""
    import pyarrow as pa
    import pyarrow.compute as pc

    lines = [line.lstrip() for _, line in numbered]

    def fields_after(keys: list[bytes]) -> Any:
        rests = pa.array([line[len(key) :].lstrip() for key, line in zip(keys, lines, strict=True)], pa.binary())
        return pc.ascii_split_whitespace(rests.view(pa.string()))

    # Nearly every key is one word, which spares Python from splitting whole lines.
    keys = [line.split(None, 1)[0] for line in lines]
    fields = fields_after(keys)
    widths = fields.value_lengths().to_numpy()
    if widths.min() < dim:
        return None
    if widths.max() > dim:
        for row in np.flatnonzero(widths > dim).tolist():
            keys[row] = lines[row].rsplit(None, dim)[0]
        fields = fields_after(keys)
    try:
        # Straight to float32: by way of a double, the last bit would now and then be wrong.
        numbers = fields.flatten().view(pa.binary()).cast(pa.float32())
    except ValueError:
        return None
    return keys, numbers.to_numpy().reshape(-1, dim)


def _refuse(rows: Rows, place: int, line: bytes, dim: int) -> None:
    key, *fields = line.lstrip().rsplit(None, dim)
    if line[:1].isspace() and len(fields) == dim - 1 and _is_number(key):
        return rows.refuse(place, b"", "has a blank key")
    fault = f"has only {len(fields)} of its {dim} numbers"
    if wrong := [field for field in fields if not _is_number(field)]:
        fault = f"has “{shown(wrong[-1])}” where {dim} numbers are expected"
    return rows.refuse(place, key, fault)


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return b"_" not in field


def printed(vectors: Floats, separator: bytes) -> list[bytes]:
    """Each row with the fewest digits that read back as the same float32."""
    commas = bytes.maketrans(b",", separator)
    return [orjson.dumps(vector, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].translate(commas) for vector in vectors]


def write_glove(export: Export, options: Leading) -> Iterator[bytes]:
    embedding = export.version.embedding
    for block in blocks(options.size(embedding), embedding.dim):
        rows = zip(escaped_block(embedding.keys, block), printed(embedding.vectors[block], b" "), strict=True)
        yield b"".join([b"%b %b\n" % (key.encode(), numbers) for key, numbers in rows])


def write_word2vec(export: Export, options: Leading) -> Iterator[bytes]:
    embedding = export.version.embedding
    yield f"{options.size(embedding)} {embedding.dim}\n".encode()
    yield from write_glove(export, options)


WORD2VEC_WRITER = Writer(write_word2vec, "txt", "text/plain")
GLOVE_WRITER = Writer(write_glove, "glove.txt", "text/plain")
