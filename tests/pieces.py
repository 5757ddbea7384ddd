"""A small Model2Vec folder, whose pieces are known."""

import io
import json
import zipfile

import numpy as np
from safetensors.numpy import save

PIECES = ["[PAD]", "[UNK]", "pass", "pas", "##word", "##s", "oak", "tree", "elm", "!", "树"]
ROWS = np.random.default_rng(0).standard_normal((len(PIECES), 8)).astype(np.float32)
TOKENIZER = {
    "version": "1.0",
    "truncation": {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0},
    "padding": {
        "strategy": {"Fixed": 9},
        "direction": "Right",
        "pad_to_multiple_of": None,
        "pad_id": 0,
        "pad_type_id": 0,
        "pad_token": "[PAD]",
    },
    "added_tokens": [],
    "normalizer": {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": True,
        "strip_accents": None,
        "lowercase": True,
    },
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "model": {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {piece: row for row, piece in enumerate(PIECES)},
    },
}


def mean_of(pieces, rows=ROWS):
    return rows[[PIECES.index(piece) for piece in pieces.split()]].mean(axis=0)


def folder(tensors=None, prefix="", **config):
    return {
        f"{prefix}model.safetensors": save(tensors or {"embeddings": ROWS}),
        f"{prefix}tokenizer.json": json.dumps(TOKENIZER),
        f"{prefix}config.json": json.dumps(config),
    }


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()
