"""From texts to their lexicon: words are counted and stemmed, and the most widespread stems become terms."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import Stemmer
from numpy.typing import NDArray

from core.arrays import Ids, Longs
from core.documents.lexicon import UNLISTED, Lexicon, hash_of
from core.documents.spelling import spelling_table
from core.documents.words import Numbering, blocks_of
from core.errors import Invalid, TooLarge
from core.progress import Tick
from core.text.reader import Reader
from core.text.tokenizer import tokenizer_for
from core.training.texts.language import Language, language_of
from core.training.two_tower.bags import Bags, Integers
from core.vocabulary import Keys

_TELLING_WORDS = 2000
_BYTES_PER_WORD = 400


class Texts(NamedTuple):
    """Texts as written, and as a lexicon's numbers."""

    written: list[str]
    words: Bags

    def take(self, places: Integers) -> "Texts":
        return Texts([self.written[place] for place in places.tolist()], self.words.take(places))

    def part(self, span: slice) -> "Texts":
        start, stop, _ = span.indices(len(self.written))
        entries = slice(self.words.offsets[start], self.words.offsets[stop])
        offsets = self.words.offsets[start : stop + 1] - entries.start
        return Texts(self.written[span], Bags(offsets, self.words.rows[entries], self.words.weights[entries]))


@dataclass(frozen=True, eq=False)
class Counted:
    lexicon: Lexicon
    texts: Texts
    holders: Longs
    """How many of the texts hold each term."""
    is_stop_word: NDArray[np.bool_]
    """By term."""


def count_words(
    written: list[str], reader: Reader, most_terms: int, min_count: int, memory: int, tick: Tick
) -> Counted:
    """A stem that fewer than `min_count` texts hold, or that is not among the `most_terms`, stays unlisted."""
    seen: dict[str, int] = {}
    numbering = Numbering(tokenizer_for(reader), lambda word: [seen.setdefault(word, len(seen))])
    lengths, runs = [], []
    for block in blocks_of(written):
        some = numbering.read(written[block])
        lengths.append(some.lengths)
        runs.append(some.rows)
        _check_size(len(seen), memory)
        tick(block.stop / len(written))
    if not seen:
        message = "No text has a word. Check which columns are the catalog's `features`, or the pairs' `text`."
        raise Invalid("empty_corpus", message)
    counts = np.bincount(np.concatenate(runs))
    language = Language(None, frozenset())
    if reader.tokenizer == "words":
        words, frequent = list(seen), np.argsort(-counts, kind="stable")[:_TELLING_WORDS].tolist()
        language = language_of({words[word]: counts.item(word) for word in frequent})
    # A question's `what` may be in no document, and must not count as a rare word.
    words = [*seen, *sorted(language.stop_words.difference(seen))]
    stems, stem_of_word = _stems(words, language)

    holders = np.zeros(len(stems), np.int64)
    for sizes, run in zip(lengths, runs, strict=True):
        matrix = Bags.of(sizes, stem_of_word[run]).matrix(len(stems))
        matrix.sum_duplicates()
        np.add.at(holders, matrix.indices, 1)
    is_stop_word = np.array([stem.startswith(" ") for stem in stems])
    listed = np.lexsort([-holders, ~is_stop_word])
    listed = listed[: max(1, np.count_nonzero(is_stop_word | (holders >= min_count)))][:most_terms]
    number_of_stem = UNLISTED + np.fromiter(map(hash_of, stems), np.int32, len(stems))
    number_of_stem[listed] = np.arange(len(listed))
    numbers = number_of_stem[stem_of_word]

    by_count = np.argsort(-np.pad(counts, (0, len(words) - len(counts))), kind="stable")
    words = [words[word] for word in by_count.tolist()]
    lexicon = Lexicon(
        words=Keys.of(words),
        numbers=numbers[by_count],
        terms=Keys.of(stems[stem] for stem in listed.tolist()),
        spellings=spelling_table(words),
        language=language.stemmer,
        tokenizer=reader.tokenizer,
        tokenizer_rules=reader.tokenizer_rules,
        markup=reader.markup,
    )
    rows = np.concatenate([numbers[run] for run in runs])
    texts = Texts(written, Bags.of(np.concatenate(lengths), rows, np.broadcast_to(np.float32(1), len(rows))))
    return Counted(lexicon, texts, holders[listed], is_stop_word[listed])


def _stems(words: list[str], language: Language) -> tuple[list[str], Ids]:
    """The distinct stems, and each word's place among them."""
    stemmed = Stemmer.Stemmer(language.stemmer, 0).stemWords(words) if language.stemmer else words
    places: dict[str, int] = {}
    named = (
        f" {word}" if word in language.stop_words else stem or word for word, stem in zip(words, stemmed, strict=True)
    )
    of_word = np.fromiter((places.setdefault(stem, len(places)) for stem in named), np.int32, len(words))
    return list(places), of_word


def _check_size(words: int, memory: int) -> None:
    if words * _BYTES_PER_WORD > memory:
        message = (
            f"The texts have over {words:,} distinct words, more than a job's memory holds. "
            "Leave out columns of hashes and ids, or raise EMBEDLOOM_MAX_JOB_MEMORY."
        )
        raise TooLarge("vocabulary_too_large", message, limit=memory)
