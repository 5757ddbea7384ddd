"""Model2Vec's folder, or that of sentence-transformers' StaticEmbedding, as an archive."""

import json
import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from core.arrays import Floats
from core.embedding import Embedding
from core.errors import Invalid
from core.formats.archives import parsed_as, zipped
from core.formats.base import Export, Import, Imported, Writer
from core.formats.rows import all_finite
from core.formats.word_level import word_level_tokenizer
from core.formats.writing import blocks
from core.schema import Schema
from core.source import Source
from core.tables.archives import files_of
from core.text.pieces import WORD_MARK, PieceTokenizer
from core.vocabulary import Keys

_TENSORS, _TOKENIZER, _CONFIG = "model.safetensors", "tokenizer.json", "config.json"
_OTHER_CONFIG = "config_sentence_transformers.json"
_LARGEST_JSON = 1 << 26
_MODULES = "sentence_transformers.models"


class _Config(BaseModel):
    """What of config.json bears on the vectors, with Model2Vec's defaults."""

    normalize: bool | None = False
    max_length: int | None = Field(512, ge=1, le=2**40)


def read(file: Import) -> Imported:
    """The keys are the tokenizer's pieces. Their weights, and any mapping to shared rows, go into their vectors."""
    with files_of(file.source, file.limits) as files, parsed_as("a Model2Vec folder", file):
        tensors, beside = _find_model(file, files)
        settings = beside.get(_CONFIG) or beside.get(_OTHER_CONFIG)
        config = _Config.model_validate_json(_json_bytes(settings) if settings else b"{}")
        tokenizer, pieces = _read_tokenizer(_json_bytes(beside[_TOKENIZER]), config)
        if max(len(piece.encode()) for piece in pieces) > file.limits.max_token_bytes:
            raise ValueError("a token is longer than EMBEDLOOM_MAX_TOKEN_BYTES")
        vectors = _read_vectors(file, tensors, len(pieces))
    return Imported(Embedding(Keys.of(pieces), vectors, pieces=tokenizer), {"rows_read": len(pieces)})


def _find_model(file: Import, files: list[Source]) -> tuple[Source, dict[str, Source]]:
    """The file of tensors, and by name the files of its folder."""
    paths = {PurePosixPath(one.name): one for one in files}
    models = [path for path in paths if path.name == _TENSORS and path.with_name(_TOKENIZER) in paths]
    if not models:
        way_out = "Upload the model's whole folder as a zip or tar archive, with the files themselves and not links."
        raise file.unreadable(f"has no folder with both {_TENSORS} and {_TOKENIZER}", way_out)
    if file.layout.files:
        models = [path for path in models if path.match(file.layout.files)]
    if len(models) != 1:
        way_out = f'Set `files` to the path of one, such as "small/{_TENSORS}".'
        raise file.unreadable(f"holds {len(models)} models that fit", way_out)
    beside = {path.name: one for path, one in paths.items() if path.parent == models[0].parent}
    if above := paths.get(models[0].parent.parent / _OTHER_CONFIG):  # the tensors are in 0_StaticEmbedding/
        beside.setdefault(_OTHER_CONFIG, above)
    return paths[models[0]], beside


def _json_bytes(source: Source) -> bytes:
    if source.size > _LARGEST_JSON:
        raise ValueError(f"a JSON file in it has over {_LARGEST_JSON:,} bytes")
    with source.open() as opened:
        return opened.read().decode("utf-8-sig").encode()


def _read_tokenizer(definition: bytes, config: _Config) -> tuple[PieceTokenizer, list[str]]:
    tokenizer = PieceTokenizer(np.frombuffer(definition, np.uint8), None, None, None, bool(config.normalize))
    pieces, model = tokenizer.vocabulary(), json.loads(definition)["model"]
    unknown = model.get("unk_token")
    # Model2Vec cuts a text to so many median pieces before it tokenizes it.
    characters = config.max_length and config.max_length * int(np.median(list(map(len, pieces))))
    unknown_id = tokenizer.compiled.token_to_id(unknown) if unknown else model.get("unk_id")
    tokenizer = replace(tokenizer, unknown_id=unknown_id, max_characters=characters, max_pieces=config.max_length)
    if sum(piece.startswith(WORD_MARK) for piece in pieces) > len(pieces) / 10:
        respelt = replace(tokenizer, respelt=True)
        if len(set(keys := respelt.vocabulary())) == len(keys):
            return respelt, keys
    return tokenizer, pieces


def _read_vectors(file: Import, source: Source, size: int) -> Floats:
    from safetensors.numpy import load

    file.check_memory(2 * source.size)
    with source.open() as opened:
        tensors = load(opened.read())
    if (rows := tensors.get("embeddings", tensors.get("embedding.weight"))) is None or rows.ndim != 2:
        way_out = "If it is a transformer, make a static model of it with `model2vec.distill` first."
        raise file.unreadable("has no matrix named `embeddings` or `embedding.weight`", way_out)
    file.check_dim(rows.shape[1])
    file.check_memory(source.size + 8 * size * rows.shape[1])
    lengths = {len(tensors.get("mapping", rows)), len(tensors.get("weights", range(size)))}
    if lengths != {size}:
        raise ValueError(f"its tokenizer has {size:,} tokens, and its tensors {max(lengths - {size}):,} rows")
    vectors = (rows[tensors["mapping"].reshape(size)] if "mapping" in tensors else rows).astype(np.float32)
    if "weights" in tensors:
        vectors *= tensors["weights"].reshape(size, 1)
    if not all_finite(vectors):
        raise ValueError("its vectors hold NaN or infinity")
    return vectors


def write(export: Export, options: Schema) -> Iterator[bytes]:
    """A version that has no tokenizer of this kind gets one that looks up whole words."""
    embedding = export.version.embedding
    matrices = [embedding.vectors]
    if pieces := embedding.pieces:
        matrices = [embedding.vectors[: pieces.compiled.get_vocab_size()]]  # adapting may have added words after them
        definition: Iterator[bytes] = iter([pieces.definition.tobytes()])
        config = _Config(normalize=pieces.normalize, max_length=pieces.max_pieces)
    elif embedding.text_encoder is None:
        definition, config = word_level_tokenizer(embedding), _Config(max_length=None)
        matrices.append(np.zeros((1, embedding.dim), np.float32))  # for the unknown word
    else:
        message = "Model2Vec cannot weigh a text's words as this version does. Export a `bundle`, or call /embed."
        raise Invalid("cannot_export", message)
    described = {"model_type": "model2vec", "architectures": ["StaticModel"], "hidden_dim": embedding.dim}
    modules = [{"idx": 0, "name": "0", "path": ".", "type": f"{_MODULES}.StaticEmbedding"}]
    if config.normalize:
        modules.append({"idx": 1, "name": "1", "path": "1_Normalize", "type": f"{_MODULES}.Normalize"})
    return zipped(
        {
            _CONFIG: [_dumped(described | config.model_dump())],
            "modules.json": [_dumped(modules)],
            _TOKENIZER: definition,
            _TENSORS: _safetensors(matrices),
        }
    )


def _dumped(value: Any) -> bytes:
    return json.dumps(value).encode()


def _safetensors(matrices: Sequence[Floats]) -> Iterator[bytes]:
    """One tensor of all their rows. The library can only write it whole, in memory."""
    shape = [sum(map(len, matrices)), matrices[0].shape[1]]
    header = _dumped({"embeddings": {"dtype": "F32", "shape": shape, "data_offsets": [0, 4 * shape[0] * shape[1]]}})
    header += b" " * (-len(header) % 8)
    yield struct.pack("<Q", len(header)) + header
    for matrix in matrices:
        for rows in blocks(len(matrix)):
            yield matrix[rows].astype("<f4", copy=False).tobytes()


WRITER = Writer(write, "model2vec.zip", "application/zip", Schema)
