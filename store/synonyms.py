"""The pairs of synonyms that reviewers accepted or rejected. They belong to the model, and outlast its versions."""

from collections.abc import Iterable

from sqlalchemy import Connection, delete, func, insert, select

from core.errors import TooLarge
from core.synonyms.pairs import MOST_DECISIONS, Decision, identity
from store import registry
from store.tables import synonyms

_PAGE = 5000  # pairs in one statement
_COLUMNS = [synonyms.c[name] for name in Decision._fields]


def read(connection: Connection, model: str) -> dict[str, Decision]:
    """By `identity`."""
    rows = connection.execute(select(synonyms.c.pair, *_COLUMNS).filter_by(model=model))
    return {pair: Decision(*fields) for pair, *fields in rows}


def decide(connection: Connection, model: str, decisions: Iterable[Decision]) -> int:
    """Of two decisions on a pair, the later holds. Returns how many pairs changed. Call inside `Database.write`."""
    registry.attributes_revision(connection, model)  # which refuses an unknown model
    wanted = {identity(decision.a, decision.b): decision for decision in decisions}
    pairs, changed = list(wanted), 0
    for start in range(0, len(pairs), _PAGE):
        page = pairs[start : start + _PAGE]
        query = select(synonyms.c.pair, *_COLUMNS).filter_by(model=model).where(synonyms.c.pair.in_(page))
        stored = {pair: Decision(*fields) for pair, *fields in connection.execute(query)}
        old = [pair for pair, decision in stored.items() if decision != wanted[pair]]
        new = [pair for pair in page if wanted[pair].status != "candidate" and stored.get(pair) != wanted[pair]]
        connection.execute(delete(synonyms).filter_by(model=model).where(synonyms.c.pair.in_(old)))
        if new:
            connection.execute(
                insert(synonyms), [wanted[pair]._asdict() | {"model": model, "pair": pair} for pair in new]
            )
        changed += len({*old, *new})
    check_room(connection.execute(select(func.count()).where(synonyms.c.model == model)).scalar_one())
    return changed


def check_room(pairs: int) -> None:
    if pairs > MOST_DECISIONS:
        message = f"A model keeps up to {MOST_DECISIONS:,} reviewed pairs. Set some to `candidate` to make room."
        raise TooLarge("too_many_synonyms", message, limit=MOST_DECISIONS)
