"""Every vector format. To add one, write its module and give it a line in `FORMATS`."""

from functools import partial
from typing import NamedTuple

from core.formats import bundle, fasttext, model2vec, neighbors, npz, parquet, projector, solr, table, text, word2vec
from core.formats.base import Read, Writer
from core.formats.datasets import Packing, read_dataset


class Format(NamedTuple):
    name: str
    read: Read | None = None
    writer: Writer | None = None
    packing: Packing = "file"


FORMATS = [
    Format("word2vec-binary", word2vec.read, word2vec.WRITER),
    Format("text", text.read, text.WORD2VEC_WRITER),
    Format("word2vec-text", writer=text.WORD2VEC_WRITER),
    Format("glove", writer=text.GLOVE_WRITER),
    Format("fasttext", fasttext.read),
    Format("csv", table.read),
    Format("parquet", parquet.read, parquet.WRITER),
    Format("npz", npz.read, npz.WRITER, packing="zip"),
    Format("bundle", bundle.read, bundle.WRITER, packing="zip"),
    Format("model2vec", model2vec.read, model2vec.WRITER, packing="folder"),
    Format("projector", writer=projector.WRITER),
    Format("solr", writer=solr.WRITER),
    Format("elasticsearch", writer=solr.ELASTICSEARCH_WRITER),
    Format("neighbors", writer=neighbors.WRITER),
]

READERS: dict[str, Read] = {one.name: partial(read_dataset, one.read, one.packing) for one in FORMATS if one.read}
WRITERS: dict[str, Writer] = {one.name: one.writer for one in FORMATS if one.writer}
