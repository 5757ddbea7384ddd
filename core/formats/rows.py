"""The rules for a vector file's rows, whatever its format: which are kept, which are counted, which are refused."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.embedding import Embedding
from core.errors import Invalid
from core.formats.base import Import, Imported
from core.progress import Progress
from core.vocabulary import Keys

EXAMPLES = 10
_SAMPLE_KEYS = 1000
KEY_OVERHEAD = 150  # bytes that Python spends on a key while we hold it


def shown(text: bytes) -> str:
    return text[:60].decode(errors="backslashreplace")


def all_finite(array: NDArray[Any]) -> bool:
    """Without a mask the size of the array: NaN and infinity both show in the extremes."""
    return bool(np.isfinite([array.min(initial=0), array.max(initial=0)]).all())


class Rows:
    """The rows of a file as they are read. Memory grows with those that arrive, never with what a header declares."""

    def __init__(self, file: Import, declared: int | None = None, unit: str = "row") -> None:
        self.file = file
        self.declared = declared
        self.unit = unit
        self.tally = Counter(rows_read=0)
        self._examples: dict[str, list[dict[str, Any]]] = {}
        self._keys: dict[bytes, None] = {}
        self._vectors = bytearray()  # grows in place, where joining blocks at the end would take twice the memory
        self._counts = bytearray()

    def add(
        self,
        keys: Sequence[bytes],
        vectors: NDArray[Any],
        counts: NDArray[Any] | None = None,
        places: Sequence[int] | None = None,
    ) -> None:
        """A block of rows. `places` are their numbers in the file, if those do not simply run on."""
        with np.errstate(over="ignore", invalid="ignore"):
            vectors = vectors.astype(np.float32, copy=False)
        first = self.tally["rows_read"] + 1
        places = places or range(first, first + len(keys))
        finite = np.isfinite(vectors).all(axis=1).tolist()
        kept = [self._admit(*row) for row in zip(places, keys, finite, strict=True)]
        self._vectors += (vectors if all(kept) else vectors[kept]).tobytes()
        if counts is not None:
            if not (counts.astype(np.int64) >= 0).all():
                raise self.file.unreadable("has a negative count", "Correct the counts, or leave them out.")
            self._counts += counts[kept].astype(np.int64).tobytes()
        self.file.check_memory(len(self._vectors) + KEY_OVERHEAD * len(self._keys))
        percent = min(100, 100 * self.tally["rows_read"] / self.declared) if self.declared else 0
        self.file.report(Progress(stage="reading", percent=percent))

    def refuse(self, place: int, key: bytes, fault: str, way_out: str = "Correct the file") -> None:
        """Fail on a bad row or, if the user asked for that, count it and go on."""
        if not self.file.skip_bad_rows:
            message = (
                f"{self.unit.capitalize()} {place} of {self.file.source.name} (key “{shown(key)}”) {fault}. "
                f'{way_out}, or leave such rows out with "skip_bad_rows": true.'
            )
            raise Invalid("bad_row", message, dataset=self.file.source.name, key=shown(key), **{self.unit: place})
        self.tally["rows_read"] += 1
        self.note("rows_skipped", place, key, fault=fault)

    def note(self, what: str, place: int, key: bytes, **more: str) -> None:
        self.tally[what] += 1
        if self.tally[what] <= EXAMPLES:
            self._examples.setdefault(what, []).append({self.unit: place, "key": shown(key), **more})

    def finish(self) -> Imported:
        found = self.tally["rows_read"]
        if self.declared not in (None, found):
            cause = f"declares {self.declared} rows and holds {found}"
            way_out = "If it was cut short, upload it again; if not, correct its header or check `format`."
            raise self.file.unreadable(cause, way_out, declared=self.declared, found=found)
        if not self._keys:
            raise self.file.unreadable("holds no usable vectors", "Check the file and `format`.", **self._examples)
        vectors = np.frombuffer(self._vectors, np.float32).reshape(len(self._keys), -1)
        counts = np.frombuffer(self._counts, np.int64) if len(self._counts) == 8 * len(vectors) else None
        if zeros := len(vectors) - int(vectors.any(axis=1).sum()):
            self.tally["zero_vectors"] = zeros
        return Imported(Embedding(Keys.of_utf8(list(self._keys)), vectors, counts), dict(self.tally), self._examples)

    def check_has_keys(self) -> None:
        """Refuse a file without a header whose keys are the first numbers of its vectors."""
        try:
            keys = np.array([float(key.replace(b",", b".")) for key in islice(self._keys, _SAMPLE_KEYS)])
        except ValueError:
            return
        numbers = np.frombuffer(self._vectors[: 1 << 20], np.float32)
        are_ids = ((keys >= 0) & (keys == np.floor(keys))).all() and self.tally["duplicate_keys"] <= len(self._keys)
        if not are_ids and np.median(np.abs(keys)) <= np.abs(numbers).max():
            cause = f"seems to hold vectors without keys: its first row begins “{shown(next(iter(self._keys)))}”"
            way_out = (
                "Put each key before its numbers: `paste metadata.tsv vectors.tsv` does that for a projector's files. "
                "If these numbers are the keys, set `key` to 1."
            )
            raise self.file.unreadable(cause, way_out)

    def _admit(self, place: int, raw: bytes, finite: bool) -> bool:
        try:
            key = raw.decode(self.file.encoding).encode()
        except UnicodeError:
            fault = f"has a key that is not valid {self.file.encoding}, or is cut inside a character"
            self.refuse(place, raw, fault, "Name the file's `encoding`")
            return False
        if not key:
            self.refuse(place, key, "has a blank key")
        elif len(key) > (limit := self.file.limits.max_token_bytes):
            self.refuse(place, key, f"has a key of over {limit} bytes", "Raise EMBEDLOOM_MAX_TOKEN_BYTES")
        elif not finite:
            self.refuse(place, key, "has a missing or surplus number, text, NaN, infinity or too much for float32")
        else:
            self.tally["rows_read"] += 1
            if key not in self._keys:
                self._keys[key] = None
                return True
            self.note("duplicate_keys", place, key)
        return False
