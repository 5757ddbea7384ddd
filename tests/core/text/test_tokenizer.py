import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import Invalid
from core.text.markup import looks_like_html
from core.text.phrases import Phrases
from core.text.reader import Reader
from core.text.splitting import tokenize
from core.text.tokenizer import tokenizer_for

WORDS = tokenizer_for(Reader(), None)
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
        ("sun☀️ ☀ ✌🏽✈️ 👩‍🎓🏳️‍🌈 🏳‍🌈 ⭐️", "sun ☀️ ☀️ ✌🏽 ✈️ 👩‍🎓 🏳️‍🌈 🏳️‍🌈 ⭐"),
        ("top1️⃣ #️⃣ 🇫🇷🇩🇪 ©2020 ©️ ‼️ 👨‍👩‍👧‍👦", "top 1️⃣ #️⃣ 🇫🇷 🇩🇪 2020 ©️ ‼️ 👨‍👩‍👧‍👦"),
        ("私は東京の大学で、iPhone15を食べる。図書館 ｺｰﾋｰ", "私 は 東京 の 大学 で iphone15 を 食べる 図書館 コーヒー"),
        ("ภาษาไทยน้ำทำงานสำคัญ 25บาท", "ภาษา ไทย น้ำ ทำงาน สำคัญ 25 บาท"),
        ("ພາສາລາວເປັນພາສາໃໝ່", "ພາສາ ລາວ ເປັນ ພາສາ ໃໝ່"),
        ("ភាសាខ្មែរជាភាសាផ្លូវការ។", "ភាសាខ្មែរ ជា ភាសាផ្លូវការ"),
        ("မြန်မာဘာသာစကားသည်။", "မြန်မာဘာသာ စကား သည်"),
    ],
)
def test_words(text, tokens):
    assert WORDS.tokens(text) == tokens.split()
    assert all(token in WORDS.spellings(token) for token in tokens.split())


def test_a_pile_of_marks_is_cut_down():
    assert [len(token) for token in WORDS.tokens("x" + "\u0301\u0316" * 5000)] == [31]


def test_whitespace_only_splits():
    assert tokenizer_for(VERBATIM, None).tokens("Oak, <unk>\t</s>\u3000oak#1") == ["Oak,", "<unk>", "</s>", "oak#1"]
    assert "oak" not in tokenizer_for(VERBATIM, None).spellings("Oak")


def test_a_query_key_is_normalised_but_never_trimmed_or_cut():
    tokenizer = tokenizer_for(Reader(phrases=True), Phrases.of([[("new", "york")]]))
    assert "don't" in tokenizer.spellings("DON’T")
    assert "new_york" in tokenizer.spellings("New York")
    assert set(tokenizer.spellings("C  ")) == {"c  "}
    assert set(tokenizer.spellings("oak!")) == {"oak!"}


def test_each_pass_joins_from_the_left_and_within_a_line():
    phrases = Phrases.of([[("new", "york"), ("york", "city")], [("new_york", "city")]])
    tokens = tokenizer_for(Reader(phrases=True), phrases).tokens("New York City, York city, new\nYork")
    assert tokens == ["new_york_city", "york_city", "new", "york"]


def test_imported_keys_keep_their_case():
    imported = tokenizer_for(None, None)
    assert imported.tokens("In Paris.") == ["In", "Paris"]
    assert {"new york", "New_York", "new_york"} <= set(imported.spellings("New York"))


def test_the_first_rules_stay_as_they_were():
    first = tokenizer_for(Reader(tokenizer_rules=1))
    assert first.tokens("☀️ ❤️ 👩‍🎓 東京のカフェ ทำงาน") == ["❤", "👩", "🎓", "東京", "のカフェ", "ท\u0e4d\u0e32งาน"]
    assert list(first.spellings("❤️")) == ["❤"]
    with pytest.raises(Invalid, match=r"mostly Thai.*new model"):
        first.check_script(["ภาษาไทย"])
    WORDS.check_script(["ภาษาไทย"])


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ('<doc id="7" title="A > B">\nThe river &amp; the &quot;sea&quot;<br />\n</doc>', "the river the sea"),
        ("<p>one</p><P>t<b>w</b>o<br>AT&amp;T caf&eacute;&#10;&#x6f;ak &lt;b&gt;", "one two at&t café oak b"),
        ("a<script>if (x<y) z()\n</script><!-- b\n<i> --><style>p {}</style>c", "a c"),
        ('<!DOCTYPE html><a\n  href="x y"\n  hidden=1>link</a><![CDATA[kept]]>', "link kept"),
        ("if x <y and z\nor w > 3 <3 <script> q&notes", "if x y and z or w 3 3 q&notes"),
    ],
)
def test_markup_is_dropped_and_lines_are_kept(text, tokens):
    spaced = tokenizer_for(Reader(markup="html")).spaced(text)
    assert (spaced.split(), spaced.count("\n")) == (tokens.split(), text.count("\n"))


def test_only_html_looks_like_it():
    assert looks_like_html("The river &amp; the sea<br />")
    assert not looks_like_html("<s> the <unk> of a & b </s>\n" * 50)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.sampled_from([*"aA1 \n\x1c\u3000。、-#東京図学のカー☀👩\u200d\ufe0f\u20e3ทำ", "<b>", "&amp;"])).map(
        "".join
    ),
    st.sampled_from([1, 2]),
)
def test_a_corpus_is_cut_as_its_queries_are(text, rules):
    tokenizer = tokenizer_for(Reader(tokenizer_rules=rules, markup="html"))
    keys, ids, _ = tokenize(f"{text}\n".encode(), tokenizer)
    assert [keys.string(key) for key in ids] == tokenizer.tokens(text)


def test_a_long_text_is_cut_as_its_parts_are():
    assert WORDS.tokens("Don’t 大学で勉強。" * 5000) == ["don't", "大学", "で", "勉強"] * 5000
