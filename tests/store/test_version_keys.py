import random
from types import SimpleNamespace

import numpy as np

from core.catalog import Catalog
from core.embedding import Embedding
from core.model import Model
from core.search import added_keys
from core.search.encoders import Encoded
from core.vocabulary import Keys
from store import attributes, registry, version_keys
from tests.stored import add_version


def encode(texts):
    """A text is a number, and 0 has no vector."""
    return Encoded(np.float32([[float(text or 0), 0] for text in texts]), np.ones(len(texts), np.int64))


def trained_space():
    embedding = Embedding(Keys.of(["oak"]), np.ones((1, 2), np.float32), catalog=Catalog.of(["text"], [], [b"{}"]))
    vars(embedding)["text_encoder"] = SimpleNamespace(encode=encode)
    return Model.of(embedding).space


def refreshed(store, copy, with_attributes):
    with store.database.connect() as connection:
        copy.refresh(connection, registry.attributes_revision(connection, "trees"), with_attributes)
    space = copy.space
    rows = {key: space.row(key) for key in space.added.places}
    assert space.keys(rows.values()) == list(rows) and np.count_nonzero(space.added.scales) == len(rows)
    return {key: (space.vector(row)[0], *space.attributes.of_rows([row], ["price"])) for key, row in rows.items()}


def merge(store, changes):
    with store.database.write() as connection:
        attributes.merge(connection, "trees", changes)


def test_added_keys_follow_any_changes_as_a_new_process_reads_them(store):
    add_version(store)
    chance, stored, following = random.Random(0), {}, version_keys.VersionKeys("trees", trained_space())
    for step in range(1, 120):
        key = chance.choice(["oak", "ash", "elm", "fir", "yew", "box"])
        change = chance.choice([{"text": str(step)}, {"text": str(step)}, {"text": "0"}, {"price": step}, None])
        merge(store, {key: change})
        stored[key] = stored.get(key, {}) | change if change else {}
        expected = {
            key: (int(fields["text"]), {"price": fields["price"]} if "price" in fields else {})
            for key, fields in stored.items()
            if key != "oak" and int(fields.get("text", 0))
        }
        if step < 30:
            assert refreshed(store, following, False).keys() == expected.keys()
        elif chance.random() < 0.6:
            assert refreshed(store, following, True) == expected
            assert refreshed(store, version_keys.VersionKeys("trees", trained_space()), True) == expected


def test_past_the_limit_the_latest_keys_are_served(store, monkeypatch):
    for module in added_keys, version_keys:
        monkeypatch.setattr(module, "MOST_ADDED_KEYS", 3)
    add_version(store)
    following = version_keys.VersionKeys("trees", trained_space())
    for number in range(9, 0, -1):
        merge(store, {f"k{number}": {"text": str(number)}})
        if number in (8, 7, 1):
            found = refreshed(store, following, True)
    assert found == {f"k{number}": (number, {}) for number in (1, 2, 3)}
    assert refreshed(store, version_keys.VersionKeys("trees", trained_space()), True) == found
