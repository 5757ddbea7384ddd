import numpy as np
import pytest

from core.search.spellings import Spellings
from core.vocabulary import Keys

_LETTERS = np.random.default_rng(0).integers(ord("a"), ord("z") + 1, (70_000, 7), np.uint8)
FILLER = [*map(bytes.decode, dict.fromkeys(map(bytes, _LETTERS))), *map(str, range(100_000, 105_000))]
SPELLINGS = Spellings(Keys.of(["kind", "", *FILLER, "king", "receive", "New York", "85123A", "苹果手机", "naïve"]))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("kng", "king"),
        ("recieve", "receive"),
        ("new-york", "New York"),
        ("85123B", "85123A"),
        ("苹果手表", "苹果手机"),
        ("naive", "naïve"),
        ("104321x", "104321"),
    ],
)
def test_the_meant_key_comes_first(typed, meant):
    assert SPELLINGS.close_to(typed)[0] == meant


def test_of_equally_close_keys_the_frequent_one_comes_first():
    assert SPELLINGS.close_to("kinx") == ["kind", "king"]


def test_nothing_is_close_to_a_long_run_of_letters():
    assert SPELLINGS.close_to("q" * 5000) == []
