"""Zip files: written as a stream, and unpacked without trusting them."""

import errno
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from core.errors import EmbedloomError
from core.formats.base import Import
from core.formats.writing import Spout
from core.tables.streams import seekable

_MOST_MEMBERS = 1000


def zipped(members: Mapping[str, Iterable[bytes]]) -> Iterator[bytes]:
    """Uncompressed: vectors hardly shrink."""
    spout = Spout()
    with zipfile.ZipFile(spout, "w") as archive:
        for name, chunks in members.items():
            with archive.open(name, "w", force_zip64=True) as member:
                for chunk in chunks:
                    member.write(chunk)
                    yield spout.drain()
    yield spout.drain()


def unzip(file: Import) -> Path:
    """Unpack into a flat folder, whatever paths the archive names."""
    folder = Path(mkdtemp(dir=file.scratch))
    with seekable(file.source, file.limits) as path, zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        if len(members) > _MOST_MEMBERS:
            raise file.unreadable(f"holds {len(members)} files, and at most {_MOST_MEMBERS} are expected")
        file.check_memory(sum(member.file_size for member in members))
        for member in members:
            with archive.open(member) as packed, (folder / Path(member.filename).name).open("xb") as unpacked:
                shutil.copyfileobj(packed, unpacked, 1 << 20)
    return folder


@contextmanager
def parsed_as(kind: str, file: Import) -> Iterator[None]:
    """Blame the file for whatever a library raises on it: they raise a dozen types, and document few."""
    try:
        yield
    except (EmbedloomError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO):  # our disk's fault
            raise
        cause = re.sub(rf"{re.escape(str(file.scratch))}/(\w+/)?", "", str(error))[:300] or type(error).__name__
        raise file.unreadable(f"is damaged, or is not {kind} ({cause})") from error
