"""An uploaded dataset as vectors: one file, or the files of an archive in order of name."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, Literal

from core.errors import Invalid
from core.formats.base import Import, Imported, Read
from core.formats.rows import EXAMPLES, Rows
from core.tables import streams
from core.tables.archives import files_of

_PICKLE = re.compile(rb"\x80[\x02-\x05][^\0]")
_NOTES = re.compile(r"(readme|licen[cs]e|copying|notice)\b", re.IGNORECASE)  # published beside the vectors
_BLOCK_ROWS = 4096

Packing = Literal["file", "zip", "folder"]
"""What one model of a format is: a file; a zip archive, read whole unless it lies in another; or an archive's files."""


def read_dataset(read: Read, packing: Packing, dataset: Import) -> Imported:
    if packing == "folder":
        return read(dataset)
    with files_of(dataset.source, dataset.limits, dataset.layout.files) as sources:
        if packing == "zip":
            sources = [one for one in sources if streams.extension(one.name) in (".zip", ".npz")] or [dataset.source]
        sources = [one for one in sources if not _NOTES.match(PurePosixPath(one.name).name)] or sources
        files = [replace(dataset, source=source) for source in sources]
        return _read_file(read, files[0]) if len(files) == 1 else _read_parts(read, dataset, files)


def _read_file(read: Read, file: Import) -> Imported:
    if _PICKLE.match(streams.first_bytes(file.source, file.limits)):
        cause = "is a pickle, as gensim's .kv and .model files are. A pickle could run code, so it is never opened"
        way_out = "Save the vectors with `save_word2vec_format(path, binary=True)`, and import as `word2vec-binary`."
        raise file.unreadable(cause, way_out)
    return read(file)


def _read_parts(read: Read, dataset: Import, files: list[Import]) -> Imported:
    names = ", ".join(file.source.name.removeprefix(f"{dataset.source.name}/")[-100:] for file in files[:10])
    way_out = f"Set `files` to the name of one, or to a pattern. It holds {names}."
    rows, dim, layout = Rows(replace(dataset, encoding="utf-8")), None, None
    tally: Counter[str] = Counter()
    examples: dict[str, list[dict[str, Any]]] = {}
    for file in files:
        try:
            part = _read_file(read, file)
        except Invalid as error:
            message = f"{error.message} If it does not belong: {way_out}"
            raise Invalid(error.code, message, **error.details) from error
        embedding, layout = part.embedding, part.layout
        if embedding.subwords or part.history or dim not in (None, embedding.dim):
            raise dataset.unreadable("holds several models, and not the parts of one", way_out)
        dim, keys, counts = embedding.dim, map(str.encode, embedding.keys), embedding.counts
        for start in range(0, len(embedding), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            rows.add(
                list(islice(keys, _BLOCK_ROWS)), embedding.vectors[block], None if counts is None else counts[block]
            )
        tally.update(part.tally)
        for what, found in part.examples.items():
            examples.setdefault(what, []).extend({"dataset": file.source.name} | one for one in found)
    whole = rows.finish()
    # Joining the parts can only find keys that several of them have.
    tally += Counter(duplicate_keys=whole.tally.get("duplicate_keys", 0))
    examples |= {what: examples.get(what, []) + found for what, found in whole.examples.items()}
    examples = {what: found[:EXAMPLES] for what, found in examples.items()}
    return Imported(whole.embedding, dict(tally), examples, layout=layout)
