"""One process's copy of a version's attributes and added keys, kept current by reading only what has changed."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np
import orjson
from sqlalchemy import Connection

from core.arrays import Ids
from core.search.added_keys import MOST_ADDED_KEYS, AddedKeys, feature_columns
from core.search.attributes import Attributes, Page
from core.search.key_space import KeySpace
from store import attributes
from store.attributes import Fields

_PAGE_ROWS = 2000


class VersionKeys:
    """A version's key space, with the model's attributes laid over those of its catalog.

    `King` and `king` may both stand for one row. It then has the attributes of both and, of one that both have, the
    value under the spelling that was changed last.
    """

    def __init__(self, model: str, trained: KeySpace) -> None:
        self.space = trained
        self.revision = 0
        self.has_attributes = False
        """Until a query reads them, only the added keys are kept: a large catalog takes seconds to load."""
        self.features = feature_columns(trained.embedding)
        self._model, self._embedding = model, trained.embedding
        self._respelt: dict[int, tuple[str, ...]] = {}  # by row, the spellings that are not the version's own
        self._composed_from: dict[str, int] = {}  # by added key, the hash of its features

    def is_behind(self, revision: int, with_attributes: bool) -> bool:
        if with_attributes:
            return self.revision < revision or not self.has_attributes
        return self.revision < revision and bool(self.features)

    def refresh(self, connection: Connection, revision: int, with_attributes: bool = True) -> None:
        """Catch up with at least this revision. One thread at a time; others may read `space` meanwhile."""
        table, since, catalog = self.space.attributes, self.revision, self._embedding.catalog
        if with_attributes and not self.has_attributes:
            table, since = catalog.attributes() if catalog else table, 0
        with_attributes |= self.has_attributes
        newcomers: OrderedDict[str, Fields] = OrderedDict()
        changed = [np.empty(0, np.int32)]
        pages = self._own_changes(connection, since, changed, newcomers)
        if with_attributes:
            table = table.updated_by_page(pages)
            # A first reading has met every spelling. A later one has not met those that did not change.
            rows, times = np.unique(np.concatenate(changed), return_counts=True)
            if shared := [row for row in rows[times > (0 if since else 1)].tolist() if row in self._respelt]:
                table = table.updated(self._of_all_spellings(connection, shared))
        else:
            for _ in pages:
                pass
        added = self._with_newcomers(newcomers)
        table = Attributes(self.space.trained + len(added), table.columns)
        if with_attributes and newcomers:
            places = ((added.places.get(key), fields) for key, fields in newcomers.items())
            table = table.updated((self.space.trained + at, fields) for at, fields in places if at is not None)
        self.space = replace(self.space, attributes=table, added=added)
        self.revision, self.has_attributes = revision, with_attributes

    def _own_changes(
        self, connection: Connection, since: int, changed: list[Ids], newcomers: OrderedDict[str, Fields]
    ) -> Iterator[Page]:
        """The version's changed rows, which are also added to `changed`. Other keys go to `newcomers`."""
        for keys, texts in attributes.changed_since(connection, self._model, since):
            rows, respelt = attributes.rows_of(self._embedding, keys)
            for place, row in zip(respelt, rows[respelt].tolist(), strict=True):
                self._respelt[row] = tuple({*self._respelt.get(row, ()), keys[place]})
            for place in np.flatnonzero(rows < 0).tolist() if self.features else ():
                self._note(keys[place], attributes.resolved(orjson.loads(texts[place])), newcomers)
            changed.append(own := rows[rows >= 0].astype(np.int32))
            records = orjson.loads(joined := f"[{','.join(compress(texts, (rows >= 0).tolist()))}]")
            if (catalog := self._embedding.catalog) or attributes.has_dates(joined):
                records = [attributes.resolved(*pair, catalog) for pair in zip(records, own.tolist(), strict=True)]
            yield own, records

    def _note(self, key: str, fields: Fields, newcomers: OrderedDict[str, Fields]) -> None:
        """Keep the latest keys that have features, and every key that has been added already."""
        placed = self.space.added.places
        if key in placed or any(name in fields for name in self.features):
            newcomers[key] = fields
        if len(newcomers) > MOST_ADDED_KEYS + len(placed):
            while (oldest := next(iter(newcomers))) in placed:
                newcomers.move_to_end(oldest)
            del newcomers[oldest]

    def _with_newcomers(self, newcomers: dict[str, Fields]) -> AddedKeys:
        """A key is composed again only if its features have changed."""
        cells = {key: {name: own[name] for name in self.features if name in own} for key, own in newcomers.items()}
        hashes = {key: hash(orjson.dumps(own)) for key, own in cells.items()}
        if not (changes := {key: own for key, own in cells.items() if hashes[key] != self._composed_from.get(key)}):
            return self.space.added
        added, known = self.space.added.updated(self._embedding, changes), self._composed_from | hashes
        self._composed_from = {key: known[key] for key in added.places}
        return added

    def _of_all_spellings(self, connection: Connection, rows: list[int]) -> Iterator[tuple[int, Fields]]:
        for start in range(0, len(rows), _PAGE_ROWS):
            merged: dict[int, Fields] = {row: {} for row in rows[start : start + _PAGE_ROWS]}
            row_of = {key: row for row in merged for key in (self._embedding.keys[row], *self._respelt[row])}
            for key, fields in attributes.read(connection, self._model, row_of, oldest_first=True).items():
                merged[row_of[key]] |= orjson.loads(fields)
            for row, stored in merged.items():
                yield row, attributes.resolved(stored, row, self._embedding.catalog)
