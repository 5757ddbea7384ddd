"""A log folder for TensorBoard's Embedding Projector, zipped."""

import re
from collections.abc import Iterator

from core.embedding import Embedding
from core.formats.archives import zipped
from core.formats.base import Export, Leading, Writer
from core.formats.text import printed
from core.formats.writing import blocks, escaped_block

_CONFIG = b"""embeddings {
  tensor_name: "vectors"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""
# Control characters, and what starts a formula or a quoted cell in a spreadsheet, which may also split at , and ;
_UNSAFE = re.compile(r"""[\x00-\x1f\x7f-\x9f\u2028\u2029]|(?<![^,;]) *[=+\-@"＝＋－＠]""")


def write(export: Export, options: Leading) -> Iterator[bytes]:
    embedding = export.version.embedding
    size = options.size(embedding)
    vectors = (b"\n".join(printed(embedding.vectors[block], b"\t")) + b"\n" for block in blocks(size, embedding.dim))
    return zipped(
        {"projector_config.pbtxt": [_CONFIG], "metadata.tsv": _metadata(embedding, size), "vectors.tsv": vectors}
    )


def _metadata(embedding: Embedding, size: int) -> Iterator[bytes]:
    # Always two columns: the projector skips a line that is only a blank key, which would shift every later label.
    counts = embedding.counts
    yield b"key\trank\n" if counts is None else b"key\tcount\n"
    for block in blocks(size):
        numbers = range(block.start + 1, block.stop + 1) if counts is None else counts[block].tolist()
        rows = zip(escaped_block(embedding.keys, block, _UNSAFE), numbers, strict=True)
        yield "".join(f"{key}\t{number}\n" for key, number in rows).encode()


WRITER = Writer(write, "projector.zip", "application/zip")
