"""An uploaded file, as the code that reads it sees it."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO


@dataclass(frozen=True)
class Source:
    name: str
    """As uploaded: its extensions say what kind of file it is."""
    path: Path
    """A local, read-only copy of its bytes, whose own name means nothing."""
    sha256: str

    def open(self) -> IO[bytes]:
        """The bytes as they are stored, compressed or not."""
        return self.path.open("rb")

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    def dataset_bytes(self, decompressed: int) -> int:
        """How much the whole dataset is known to hold, now that this file has given so many bytes."""
        return decompressed
