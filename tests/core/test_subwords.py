import numpy as np
import pytest

from core.limits import Limits
from core.params import Params, SubwordSettings
from core.subwords import hash_ngrams
from core.training.ngrams import ngrams_of
from core.training.train import train
from core.vocabulary import Keys
from tests.corpora import corpus_of, planted_topics

WORDS = ["a", "oak", "naïve", "苹果手机", "пример", "🙂x", "internationalisation"]


@pytest.mark.parametrize(("min_n", "max_n"), [(3, 6), (1, 2), (5, 5)])
def test_plain_and_compiled_hashes_are_fasttexts(min_n, max_n):
    ft_ngram_hashes = pytest.importorskip("gensim.models.fasttext").ft_ngram_hashes
    ngrams = ngrams_of(Keys.of(WORDS), SubwordSettings(min_n=min_n, max_n=max_n))
    for row, word in enumerate(WORDS):
        expected, plain = sorted(ft_ngram_hashes(word, min_n, max_n, 2_000_000)), np.zeros(500, np.int32)
        assert sorted(plain[: hash_ngrams(f"<{word}>".encode(), min_n, max_n, 2_000_000, plain)]) == expected
        assert (
            sorted(ngrams.buckets[ngrams.parts[ngrams.ends[row] + 1 : ngrams.ends[row + 1]] - len(WORDS)]) == expected
        )


@pytest.mark.parametrize("algorithm", ["skipgram", "cbow"])
def test_an_unknown_word_lands_in_its_topic(algorithm, tmp_path):
    params = Params(algorithm=algorithm, subwords=True, dim=16, sample=0, epochs=5)
    embedding = train(corpus_of(planted_topics()), params, Limits(), tmp_path).embedding
    assert embedding.row("T3w99") is None
    assert embedding.keys[np.argmax(embedding.vectors @ embedding.compose("T3w99"))].startswith("t3w")
    assert embedding.compose("###") is None
