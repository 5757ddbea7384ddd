"""Checks on an Embedding that came from outside. Kernels index without bounds, so nothing in it is taken on trust."""

from dataclasses import replace
from itertools import islice

import numpy as np

from core.arrays import declared_arrays
from core.embedding import Embedding, Weights
from core.formats.array_checks import ascending, check_array, check_type, rebuilt, require, strings
from core.formats.item_soundness import check_catalog, checked_recommender
from core.limits import Limits
from core.params import ResolvedParams, WordVectorParams
from core.senses.table import Senses
from core.text.pieces import PieceTokenizer
from core.text.reader import PhraseSettings
from core.vocabulary import Keys

_LONGEST_PHRASE = 16  # tokens


def checked(embedding: Embedding, limits: Limits) -> Embedding:
    """The same, with its tables of keys built anew. Raises ValueError, naming the part at fault."""
    rare, phrases, subwords = embedding.rare, embedding.phrases, embedding.subwords
    embedding = replace(
        embedding,
        keys=rebuilt(embedding.keys, "keys"),
        rare=None if rare is None else replace(rare, keys=rebuilt(rare.keys, "rare.keys")),
        phrases=phrases and replace(phrases, pairs=rebuilt(phrases.pairs, "phrases.pairs")),
    )
    if usage := embedding.usage:
        embedding = replace(embedding, usage=replace(usage, words=rebuilt(usage.words, "usage.words")))
    size = len(embedding)
    require(size > 0, "it has no keys")
    longest = _LONGEST_PHRASE * (limits.max_token_bytes + 1)
    require(np.diff(embedding.keys.offsets).max() <= longest, "a key is far longer than EMBEDLOOM_MAX_TOKEN_BYTES")
    lengths: dict[str | int, int] = {"keys": size, 2: 2, "counted": 0 if rare is None else len(rare.keys)}
    for name, array, dtype, axes in declared_arrays(embedding):
        check_type(name, array, dtype, len(axes))
        expected = tuple(lengths.setdefault(axis, length) for axis, length in zip(axes, array.shape, strict=True))
        check_array(name, array, dtype, expected)
        require(dtype == "float32" or array.min(initial=0) >= 0, f"{name} holds a negative number")

    if embedding.documents is not None:
        require(int(embedding.documents.max()) <= (embedding.lines or 0) < 2**62, "documents exceed lines")
    if embedding.weights:
        _check_weights(embedding.weights, embedding.params)
        require(embedding.counts is not None, "it has weights without counts")
    if embedding.rare is not None:
        require(embedding.documents is not None, "it has rare keys without documents")
        require(not any(key in embedding.keys for key in embedding.rare.keys), "a key is also among the rare ones")
    if subwords:
        require(ascending(subwords.buckets, subwords.settings.buckets, step=1), "subwords.buckets is out of order")
    if embedding.params and embedding.params.subword_settings:
        require(bool(subwords and subwords.settings == embedding.params.subword_settings), "subwords contradict params")
    if embedding.senses:
        _check_senses(embedding.senses, size)
    if embedding.usage:
        embedding.usage.check()
    if embedding.phrases:
        PhraseSettings(passes=embedding.phrases.passes)
        require(all(pair.count("\x1f") >= 2 for pair in embedding.phrases.pairs), "a phrase is not a pair")
    if embedding.pieces:
        _check_pieces(embedding.pieces, embedding.keys)
    if embedding.texts:
        embedding = replace(embedding, texts=embedding.texts.checked(rebuilt))
    if embedding.catalog:
        check_catalog(embedding.catalog, size)
    if embedding.recommender:
        embedding = replace(embedding, recommender=checked_recommender(embedding.recommender, embedding))
    return embedding


def _check_pieces(tokenizer: PieceTokenizer, keys: Keys) -> None:
    """Each id that the tokenizer can give must be the row of its piece."""
    pieces = tokenizer.vocabulary()  # an adapted model has whole words after them
    require(pieces == list(islice(keys, len(pieces))), "the tokenizer's pieces are not the keys")
    limits = tokenizer.max_characters, tokenizer.max_pieces
    require(all(limit is None or 0 < limit < 2**62 for limit in limits), "a limit on a text's length is out of range")


def _check_weights(weights: Weights, params: ResolvedParams | None) -> None:
    size, dim = weights.input.shape
    if not isinstance(params, WordVectorParams) or params.dim != dim:
        raise ValueError("weights contradict params")
    biased, tree = params.has_biases, weights.tree
    require(biased == (weights.input_bias is not None) == (weights.output_bias is not None), "biases contradict params")
    require(params.has_tree == (tree is not None), "weights.tree contradicts params")
    require(len(weights.output) == size - (tree is not None), "weights.output has the wrong number of rows")
    if tree is not None:
        # Every node but the root is a child exactly once, and precedes its parent.
        once = np.array_equal(np.sort(tree, axis=None), np.arange(2 * size - 2))
        require(once and bool((tree < size + np.arange(size - 1)[:, None]).all()), "weights.tree is not a tree")


def _check_senses(senses: Senses, size: int) -> None:
    require(ascending(senses.rows, size), "senses.rows is out of order")
    require(bool(((senses.shares >= 0) & (senses.shares <= 1)).all()), "senses.shares is out of range")
    examples = strings("senses.example_text", senses.example_text, senses.example_offsets)
    require(len(examples) == len(senses.rows), "senses.example_offsets has the wrong length")
    require(1 <= len(senses.space.nearness) <= 1000, "senses.space.nearness has the wrong length")
    require(1e-9 < senses.space.spread < 2, "senses.space.spread is out of range")
