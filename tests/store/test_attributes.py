import json
import random

import numpy as np

from core.embedding import Embedding
from core.model import Model
from core.text.reader import Reader
from core.vocabulary import Keys
from store import attributes, registry
from store.version_keys import VersionKeys
from tests.stored import add_version

EMBEDDING = Embedding(Keys.of(["king", "queen"]), np.eye(2, dtype=np.float32), reader=Reader())
SPACE = Model.of(EMBEDDING).space


def merge(store, changes):
    with store.database.write() as connection:
        return attributes.merge(connection, "trees", changes)


def refreshed(store, copy):
    with store.database.connect() as connection:
        copy.refresh(connection, registry.attributes_revision(connection, "trees"))
    return copy.space.attributes.of_rows([0, 1], "xyz")


def test_spellings_of_one_key_add_up_however_they_are_loaded(store):
    add_version(store)
    chance, latest_last, following = random.Random(0), {}, VersionKeys("trees", SPACE)
    for step in range(60):
        key = chance.choice(["king", "King", "KING", "Queen", "jack"])
        change = {chance.choice("xyz"): step} if chance.random() < 0.8 else None
        if merge(store, {key: change}):
            before = latest_last.pop(key, {})
            latest_last[key] = before | change if change else {}
        expected = [
            {name: value for key, fields in latest_last.items() if key.lower() == own for name, value in fields.items()}
            for own in EMBEDDING.keys
        ]
        if chance.random() < 0.6:
            assert refreshed(store, following) == expected
            assert refreshed(store, VersionKeys("trees", SPACE)) == expected


def test_any_key_and_value_comes_back_as_it_was_set(store, monkeypatch):
    monkeypatch.setattr(attributes, "_PAGE_CHARACTERS", 20_000)
    add_version(store)
    fields = {"a\x00": 'b\x00"\\', "n": 2**53, "f": 0.1, "t": True, "l": [1, "1"]}
    changes = dict.fromkeys(["", "007", 'a"b\\c\n', "👩‍🎓", "$.a[0]", *map(str, range(3000))], fields)
    assert (merge(store, changes), merge(store, changes)) == (len(changes), 0)
    assert merge(store, {"007": {"t": 1}}) == 1
    with store.database.connect() as connection:
        stored = attributes.read(connection, "trees", [*changes, "7.0"])
    assert {key: json.loads(text) for key, text in stored.items()} == changes | {"007": fields | {"t": 1}}
