"""Starting from a pretrained model. Its vectors stay as they are, in dimensions of their own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.arrays import Floats
from core.documents.model import TextModel
from core.documents.pretrained import Pretrained
from core.embedding import Embedding
from core.errors import Invalid
from core.search.scan import unit
from core.text.words import normalize_2
from core.training.texts.counting import Counted
from core.training.texts.held_out import Spans, ranks_of
from core.vocabulary import Keys

_MOST_WORDS = 100_000  # of word vectors, beside those that the texts use
_SMOOTHING = 1e-3  # a word with this share of all words counts half (Arora et al. 2017)
_SHARES = 0, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1
_SHARE_FOR_LONG, _SHARE_FOR_SHORT = 0.4, 0.8  # a sentence has too few words for its own to say what it is about
_SHORT = 25  # words
_TOLERANCE, _NOISE = 0.08, 0.005  # of the best score; and in any score
_LEAST_OWN_SHARE = 1e-4  # so that a text which the pretrained model cannot read keeps a vector
_FEWEST_QUESTIONS = 50


def pretrained_part(start: Embedding, counted: Counted, sample: Sequence[str], width: int, dim: int) -> Pretrained:
    """`start` as a part that fills the last `width` of `dim` dimensions. If it has more, PCA on `sample` cuts it."""
    html = counted.lexicon.markup == "html"
    projection = np.eye(start.dim, dtype=np.float32)
    if start.pieces:
        part = Pretrained(start.vectors, projection, pieces=start.pieces, html=html)
    else:
        words, rows = _word_rows(start, counted)
        part = Pretrained(rows, projection, words=words, html=html)
    if width < start.dim:
        vectors = unit(part.tokens(sample).sums(part.rows))
        projection = np.linalg.eigh(vectors.T @ vectors)[1][:, -width:]
    return replace(part, projection=np.pad(projection, [(0, 0), (dim - width, 0)]))


def _word_rows(start: Embedding, counted: Counted) -> tuple[Keys, Floats]:
    """Vectors that were not made to be averaged: they lose their common direction, and frequent words count less."""
    lexicon = counted.lexicon
    vectors: dict[str, Floats] = {}
    for row, key in enumerate(start.keys):
        word = normalize_2(key, fold=True)
        if word and word not in vectors and (len(vectors) < _MOST_WORDS or word in lexicon.words):
            vectors[word] = start.vectors[row]
    for word in lexicon.words if start.subwords else ():
        if word not in vectors and len(vectors) < 3 * _MOST_WORDS and (composed := start.compose(word)) is not None:
            vectors[word] = composed
    numbers = counted.texts.words.rows[:10_000_000]
    counts = np.bincount(numbers[numbers < len(lexicon.terms)], minlength=len(lexicon.terms) + 1)
    known = lexicon.words.rows_of(vectors)
    if not (known >= 0).any():
        message = "The texts have no word that `start_from` has a vector for. Start from a model of their language."
        raise Invalid("no_shared_words", message)
    terms = np.where(known < 0, len(lexicon.terms), lexicon.numbers[known].clip(max=len(lexicon.terms)))
    weights = _SMOOTHING / (_SMOOTHING + counts[terms] / len(numbers))
    weights[np.append(counted.is_stop_word, False)[terms]] = 0.02
    rows = unit(np.array(list(vectors.values())))
    usual = weights * counts[terms] + 1e-9
    rows -= (usual / usual.sum()).astype(np.float32) @ rows
    return Keys.of(vectors), rows * weights.astype(np.float32)[:, None]


def blended(model: TextModel, part: Pretrained, share: float) -> TextModel:
    """A model whose cosines owe about this share to the pretrained part. It scales the model's own rows in place."""
    if not share:
        return model
    own = np.float32(max(1 - share, _LEAST_OWN_SHARE) ** 0.5)
    model.rows[:] *= own
    model.unlisted_axes[:] *= own
    return replace(model, pretrained=replace(part, projection=part.projection * np.float32(share**0.5)))


def choose_share(model: TextModel, part: Pretrained, held_out: Spans) -> tuple[float, str]:
    """The pretrained part's share, and a notice that says why. `model` has seen only the rests.

    A span shares more words with its document than a user's query does, so this test undervalues the pretrained part.
    It therefore keeps its usual share unless that clearly does harm, and gets a greater one wherever that is best.
    """
    lengths = sum(model.lexicon.numbering.read(texts).lengths for texts in held_out)
    usual = _SHARE_FOR_LONG if held_out.spans and np.median(lengths) >= _SHORT else _SHARE_FOR_SHORT
    if len(held_out.spans) < _FEWEST_QUESTIONS:
        return usual, "There are too few documents to check on held-out text that `start_from` helps."
    own = [model.compose(texts, model.lexicon.numbering.read(texts)) for texts in held_out]
    lent = [unit(part.tokens(texts).sums(part.rows)) @ part.projection for texts in held_out]
    answers = np.arange(min(len(held_out.spans), 500))
    scores = {}
    for share in _SHARES:
        spans, rests = ((1 - share) ** 0.5 * a + share**0.5 * b for a, b in zip(own, lent, strict=True))
        scores[share] = float(np.mean(1 / ranks_of(spans[: len(answers)], rests, answers)))
    best = max(scores, key=scores.__getitem__)
    enough = max(scores[1], (1 - _TOLERANCE) * scores[best]) - _NOISE
    share = max(share for share in _SHARES if share <= max(best, usual) and scores[share] >= enough)
    outcome = f"has a share of {share:.0%} in the cosines" if share else "did harm, and was left out"
    return share, (
        f"`start_from` {outcome}. {len(answers):,} held-out spans find their documents with a mean reciprocal rank of "
        f"{scores[share]:.3f}; it is {scores[1]:.3f} by `start_from` alone, and {scores[0]:.3f} without it."
    )
