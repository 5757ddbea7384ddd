"""Reading and writing word2vec's formats, beside gensim: python -m benchmarks.formats [ROWS] [--dim 300]"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models import KeyedVectors

from core.embedding import Embedding
from core.formats.base import Export, Import, Leading
from core.formats.registry import READERS, WRITERS
from core.source import Source
from core.version import Provenance, Version, write_version
from core.vocabulary import Keys


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def compare(version: Version, format: str, folder: Path) -> Iterator[tuple[str, float, float]]:
    """Both sides write the same vectors to a file, and both read the file that gensim wrote."""
    embedding, binary = version.embedding, format == "word2vec-binary"
    ours, theirs = folder / "ours", folder / "theirs"
    peer = KeyedVectors(embedding.dim)
    peer.add_vectors(list(embedding.keys), embedding.vectors)
    peer.allocate_vecattrs(["count"], [np.int64])

    def write() -> None:
        with ours.open("wb") as file:
            file.writelines(WRITERS[format].write(Export(version), Leading()))

    def read(path: Path) -> Embedding:
        return READERS[format](Import(Source(path.name, path, ""), folder)).embedding

    yield "write", timed(write)[0], timed(lambda: peer.save_word2vec_format(theirs, binary=binary))[0]
    our_seconds, our_copy = timed(lambda: read(theirs))
    their_seconds, their_copy = timed(lambda: KeyedVectors.load_word2vec_format(theirs, binary=binary))
    yield "read", our_seconds, their_seconds
    assert np.array_equal(our_copy.vectors, embedding.vectors)
    assert np.array_equal(read(ours).vectors, embedding.vectors)
    assert their_copy.index_to_key == list(our_copy.keys)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="?", default=400_000)
    parser.add_argument("--dim", type=int, default=300)
    arguments = parser.parse_args()
    vectors = np.random.default_rng(0).standard_normal((arguments.rows, arguments.dim), np.float32) * np.float32(0.3)
    embedding = Embedding(Keys.of(f"word{row}" for row in range(arguments.rows)), vectors)

    print(f"| {arguments.rows:,} × {arguments.dim} | Embedloom, s | gensim, s | ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        version = write_version(Path(scratch, "version"), embedding, Provenance(origin="import"))
        for format in ("text", "word2vec-binary"):
            for task, ours, theirs in compare(version, format, Path(scratch)):
                print(f"| {task} {format} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
