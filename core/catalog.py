"""What a version keeps of the catalog that it was trained with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import orjson
from numpy.typing import NDArray

from core.arrays import Bytes, Longs
from core.search.attributes import Attributes, Page

_PAGE_ROWS = 2000  # parsed at a time, with the GIL


@dataclass(frozen=True, eq=False)
class Catalog:
    """The short columns of each of a version's rows."""

    features: list[str]
    """The columns that were learnt from. A key that arrives later is composed from attributes of these names."""
    columns: list[str]
    """The names of the attributes."""
    text: Bytes
    offsets: Longs
    """Row i is text[offsets[i]:offsets[i + 1]]: a JSON object and a comma."""
    uploaded_at: float = 0.0
    """In seconds since 1970. An attribute that was set later overrides the catalog's."""

    @classmethod
    def of(cls, features: list[str], columns: list[str], records: Sequence[bytes], uploaded_at: float = 0.0) -> Self:
        """From each row's JSON object."""
        offsets = np.cumsum([0, *(len(record) + 1 for record in records)], dtype=np.int64)
        return cls(features, columns, np.frombuffer(b",".join([*records, b""]), np.uint8), offsets, uploaded_at)

    def json(self, row: int) -> bytes:
        return self.text[self.offsets[row] : self.offsets[row + 1] - 1].tobytes()

    def record(self, row: int) -> dict[str, Any]:
        """One row's attributes: none, if the catalog lacked its key."""
        record: dict[str, Any] = orjson.loads(self.json(row))
        return record

    @property
    def described(self) -> NDArray[np.bool_]:
        """Whether each row has any attribute."""
        return np.diff(self.offsets) > len(b"{},")

    def pages(self) -> Iterator[Page]:
        for start in range(0, size := len(self.offsets) - 1, _PAGE_ROWS):
            stop = min(size, start + _PAGE_ROWS)
            records = self.text[self.offsets[start] : self.offsets[stop] - 1].tobytes()
            yield np.arange(start, stop, dtype=np.int32), orjson.loads(b"[%b]" % records)

    def attributes(self) -> Attributes:
        """As columns. It takes time in proportion to the catalog, so keep the result."""
        return Attributes(len(self.offsets) - 1).updated_by_page(self.pages())
