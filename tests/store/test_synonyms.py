import pytest

from core.errors import TooLarge
from core.synonyms.pairs import Decision
from store import synonyms
from store.backup import copy_installation
from store.migrate import migrate
from store.settings import Settings
from store.store import Store
from tests.stored import add_version


def decide(store, *decisions):
    with store.database.write() as connection:
        return synonyms.decide(connection, "trees", decisions)


def stored(store):
    with store.database.connect() as connection:
        return set(synonyms.read(connection, "trees").values())


def test_a_pair_has_its_last_decision_whichever_way_round_and_is_in_a_backup(store, tmp_path):
    add_version(store)
    longest = Decision("ΐ" * 200, "ΰ" * 200, "accepted", True, 0.3)  # folding its case triples a letter
    assert decide(store, Decision("oak", "elm", "accepted"), longest) == 2
    assert decide(store, Decision("elm", "oak", "candidate"), last := Decision("Elm", "OAK", "rejected")) == 1
    backup = Store(Settings(data_dir=tmp_path / "backup"))
    migrate(backup.database)
    copy_installation(store, backup)
    assert stored(store) == stored(backup) == {longest, last}


def test_decisions_past_the_limit_change_nothing(store, monkeypatch):
    monkeypatch.setattr(synonyms, "MOST_DECISIONS", 2)
    add_version(store)
    with pytest.raises(TooLarge):
        decide(store, *(Decision("oak", other, "accepted") for other in ("elm", "ash", "yew")))
    assert stored(store) == set()
