import pytest

from core.text.phrases import Phrases
from core.text.reader import Reader
from core.text.tokenizer import Tokenizer

WORDS = Tokenizer(Reader(), None)
VERBATIM = Reader(tokenizer="whitespace")


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("C++ 4k usb-c wd-40 rtx4090", "c++ 4k usb-c wd-40 rtx4090"),
        ("(C#, C++17; Node.js) at AT&T.", "c# c++17 node.js at at&t"),
        ("“Don’t,” she said—twice--and/or... ‘no’", "don't she said twice and or no"),
        ("$1,000.50 for 3,4 at 23:40", "1,000.50 for 3 4 at 23:40"),
        ("CAFÉ cafe\u0301 cafe Straße İzmir", "café café cafe strasse izmir"),
        ("ﬁne ＵＳＢ co\u00adoperate Oak™ a\u00a0b\u200bc", "fine usb cooperate oak a b c"),
        ("हिन्दी भाषा। தமிழ் Привет", "हिन्दी भाषा தமிழ் привет"),
        ("新iPhone手机很好👍", "新 iphone 手机 很 好 👍"),
    ],
)
def test_words(text, tokens):
    assert WORDS.tokens(text) == tokens.split()


def test_a_pile_of_marks_is_cut_down():
    assert [len(token) for token in WORDS.tokens("x" + "\u0301\u0316" * 5000)] == [31]


def test_whitespace_only_splits():
    assert Tokenizer(VERBATIM, None).tokens("Oak, <unk>\t</s>\u3000oak#1") == ["Oak,", "<unk>", "</s>", "oak#1"]
    assert "oak" not in Tokenizer(VERBATIM, None).spellings("Oak")


def test_a_query_key_is_normalised_but_never_trimmed_or_cut():
    tokenizer = Tokenizer(Reader(phrases=True), Phrases.of([[("new", "york")]]))
    assert "don't" in tokenizer.spellings("DON’T")
    assert "new_york" in tokenizer.spellings("New York")
    assert set(tokenizer.spellings("C  ")) == {"c  "}
    assert set(tokenizer.spellings("oak!")) == {"oak!"}


def test_each_pass_joins_from_the_left_and_within_a_line():
    phrases = Phrases.of([[("new", "york"), ("york", "city")], [("new_york", "city")]])
    tokens = Tokenizer(Reader(phrases=True), phrases).tokens("New York City, York city, new\nYork")
    assert tokens == ["new_york_city", "york_city", "new", "york"]


def test_imported_keys_keep_their_case():
    imported = Tokenizer(None, None)
    assert imported.tokens("In Paris.") == ["In", "Paris"]
    assert {"new york", "New_York", "new_york"} <= set(imported.spellings("New York"))
