import json
import random

import pytest

from app.middleware import json_parsing
from core.errors import Invalid, TooLarge

TRICKY = ['"', "\\", "\\\\", ",", ":", "[", "]", "{", "}", "é", "😀", "\n", "a", " "]


@pytest.fixture(params=[1, 7, 64])
def short_pieces(request, monkeypatch):
    monkeypatch.setattr(json_parsing, "_PIECE_BYTES", request.param)


def random_value(rng, depth=0):
    def text():
        return "".join(rng.choices(TRICKY, k=rng.randrange(6)))

    match rng.randrange(4 if depth < 4 else 2):
        case 0:
            return text()
        case 1:
            return rng.choice([None, True, 0, -12.5e3, 10**30])
        case 2:
            return [random_value(rng, depth + 1) for _ in range(rng.randrange(6))]
    return {text(): random_value(rng, depth + 1) for _ in range(rng.randrange(6))}


def random_text(rng):
    return json.dumps(random_value(rng), ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 1])).encode()


def test_pieces_give_what_one_call_gives(short_pieces):
    rng = random.Random(1)
    for _ in range(100):
        text = random_text(rng)
        assert repr(json_parsing.parse(rng.choice([b"", b" ", b"\xef\xbb\xbf"]) + text, 10**6)) == repr(
            json.loads(text)
        )


def test_a_damaged_text_is_refused_exactly_when_one_call_refuses_it(short_pieces):
    rng = random.Random(2)
    for _ in range(600):
        text = bytearray(random_text(rng))
        place = rng.randrange(len(text) + 1)
        text[place : place + rng.randrange(2)] = rng.choice([*TRICKY, "", "1"]).encode()
        try:
            expected = json.loads(text)
        except ValueError:
            with pytest.raises(Invalid):
                json_parsing.parse(bytes(text), 10**6)
        else:
            assert json_parsing.parse(bytes(text), 10**6) == expected


@pytest.mark.parametrize(
    "text", ["[1,]", "[,1]", "[1,,2]", "[1],[2]", "[1][2]", '{"a":1,}', '{"a"}', '{"a" [1]}', "[1}"]
)
def test_misplaced_punctuation(short_pieces, text):
    with pytest.raises(Invalid):
        json_parsing.parse(text.encode(), 100)


@pytest.mark.parametrize(("item", "counts_as"), [(1, 1), ("a,[{:", 2), ({}, 11)])
def test_values_are_counted_but_not_the_punctuation_in_strings(item, counts_as):
    text, values = json.dumps([item] * 50_000).encode(), 50_000 * counts_as + 9
    assert len(json_parsing.parse(text, values)) == 50_000
    with pytest.raises(TooLarge, match="MAX_JSON_VALUES"):
        json_parsing.parse(text, values - 1)
