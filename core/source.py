"""An uploaded file, as the code that reads it sees it."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Source:
    name: str
    """As uploaded: its extensions say how it is compressed and what kind of table it is."""
    path: Path
    """A local, read-only copy of its bytes, whose own name means nothing."""
    sha256: str
