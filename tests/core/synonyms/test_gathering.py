"""The evidence that a version keeps, against plain counting."""

from collections import Counter
from itertools import chain

import numpy as np
import pytest
from rapidfuzz.distance import OSA

from core.synonyms import gathering, terms
from core.synonyms.evidence import DISTANCES
from core.synonyms.gathering import gather, gather_texts
from core.synonyms.merging import merge_passages, merge_usage
from core.text.function_words import function_words
from core.vocabulary import Keys
from tests import support_desk
from tests.corpora import corpus_of, planted_topics


def random_lines(seed, count=200):
    random = np.random.default_rng(seed)
    return [[f"w{word}" for word in random.zipf(1.5, random.integers(1, 9)) % 40] for _ in range(count)]


def counted_pairs(lines):
    gaps = range(1, DISTANCES + 1)
    return Counter((gap, *pair) for gap in gaps for line in lines for pair in zip(line, line[gap:], strict=False))


def stored_pairs(usage):
    gaps, words = np.divmod(np.repeat(np.arange(DISTANCES * usage.common), np.diff(usage.offsets)), usage.common)
    entries = zip(gaps.tolist(), words, usage.followers, usage.counts.tolist(), strict=True)
    return {(gap + 1, usage.words[a], usage.words[b]): count for gap, a, b, count in entries}


@pytest.mark.parametrize("seed", range(3))
def test_pairs_are_counted_and_uses_quoted_within_lines(seed):
    lines = random_lines(seed)
    usage, passages = gather(corpus_of(lines))
    usage.check()
    assert stored_pairs(usage) == counted_pairs(lines)
    assert dict(zip(usage.words, usage.word_counts, strict=True)) == Counter(chain(*lines))
    for word in usage.words:
        assert passages.of(word)
        for passage in passages.of(word):
            assert word in passage.split()
            assert any(f" {passage} " in f" {' '.join(line)} " for line in lines)


def test_the_evidence_of_two_corpora_merges_into_that_of_both():
    old, new = random_lines(0), [*random_lines(1, 50), ["a", "new", "word"]]
    (first, quoted), (second, newly_quoted) = gather(corpus_of(old)), gather(corpus_of(new))
    merged = merge_usage(first, second)
    merged.check()
    assert stored_pairs(merged) == counted_pairs(old + new)
    assert dict(zip(merged.words, merged.word_counts, strict=True)) == Counter(chain(*old, *new))
    assert merged.topics[merged.words.find("w1")].tolist() == first.topics[first.words.find("w1")].tolist()
    assert [merged.words[row] for row in merged.sides[merged.words.find("new"), 0]] == ["a", "word"]
    passages = merge_passages(merged.words, [newly_quoted, quoted])
    assert passages.of("new") == ["a new word"]
    assert all(map(passages.of, merged.words))


def test_a_large_corpus_is_sampled_and_keeps_only_rare_words_that_look_like_common_ones(monkeypatch):
    for name, value in {"COMMON_WORDS": 100, "_MOST_TOKENS": 20_000, "_SAMPLE_RUNS": 10}.items():
        monkeypatch.setattr(gathering, name, value)
    usage, passages = gather(corpus_of(["an aardvark", *support_desk.corpus().splitlines()]))
    usage.check()
    assert usage.common == 100
    assert usage.word_counts[:100].sum() < 20_000
    assert passages.of("pasword") == ["i forgot my pasword with the reset in the"]
    assert "aardvark" not in usage.words


def test_a_run_of_few_epochs_gathers_from_a_sample(monkeypatch, desk):
    monkeypatch.setattr(gathering, "_FEW_TOKENS", 1000)
    monkeypatch.setattr(gathering, "_SAMPLE_RUNS", 10)
    corpus = corpus_of(support_desk.corpus().splitlines())
    whole, part = (gathering.gather_beside(corpus, epochs=epochs)(desk).usage for epochs in (20, 5))
    assert part.word_counts.sum() == pytest.approx(whole.word_counts.sum() / 4, rel=0.05)


@pytest.mark.parametrize("alphabet", ["abcdefgh", "aéбв語ñoz"])
def test_no_word_one_edit_from_a_common_one_is_missed(alphabet):
    random = np.random.default_rng(0)
    words = list(dict.fromkeys("".join(random.choice(list(alphabet), random.integers(4, 7))) for _ in range(2000)))
    near = {row for row in range(100, len(words)) if any(OSA.distance(words[row], word) == 1 for word in words[:100])}
    found = set(terms.lookalikes(Keys.of(words), 100).tolist())
    assert len(near) > 20
    assert near <= found
    assert len(found) < len(words) / 2


@pytest.mark.parametrize("one_line", [False, True])
def test_topics_are_alike_within_a_planted_topic(one_line):
    lines = sorted(planted_topics(lines=2000))
    usage, _ = gather(corpus_of([" ".join(lines)] if one_line else lines))
    topic = np.array([word[:2] for word in usage.words])
    cosines, same = usage.topics @ usage.topics.T, topic[:, None] == topic
    assert cosines[same].mean() > 0.5 > 0.2 > cosines[~same].mean()


def test_with_pairs_topics_are_alike_for_texts_that_led_to_one_key():
    texts = ["...", "sofa", "couch", "cola", "soda", "a catalog's text"]
    usage, _ = gather_texts(texts, np.array([0, 7, 7, 3, 3, -1]))
    sofa, couch, cola = (usage.topics[usage.words.find(word)] for word in ("sofa", "couch", "cola"))
    assert (sofa @ couch, sofa @ cola) == pytest.approx((1, 0), abs=0.01)
    assert gather_texts(["...", ""]) is None


def test_function_words_are_told_by_counts_in_any_language():
    disguised = support_desk.corpus().translate(str.maketrans("aeioutnh", "аеиоутнх"))
    corpus = corpus_of(disguised.splitlines())
    usage, _ = gather(corpus)
    assert {"тхе", "my", "wитх"} <= {usage.words[row] for row in usage.function_words}
    vocabulary, last_tokens = corpus.vocabulary, corpus.tokens[corpus.offsets[1:] - 1]
    frequent = function_words(vocabulary.counts, vocabulary.documents, corpus.lines, last_tokens)
    assert usage.words.find("pаsswоrd") in set(frequent) - set(usage.function_words)  # it keeps to its own company
