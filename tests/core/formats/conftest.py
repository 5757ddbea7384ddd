import tempfile
from pathlib import Path

import pytest

from core.formats.base import Export, Import, VectorLayout
from core.formats.registry import READERS, WRITERS
from core.source import Source
from core.version import Provenance, write_version


@pytest.fixture(scope="session")
def read():
    def read(format, data, name="vectors", layout=(), **options):
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "upload")
            path.write_bytes(data.encode() if isinstance(data, str) else data)
            layout = VectorLayout(**dict(layout))
            return READERS[format](Import(Source(name, path, ""), Path(scratch), layout=layout, **options))

    return read


@pytest.fixture(scope="session")
def export(tmp_path_factory):
    def export(format, embedding, scores=(), provenance=None, **options):
        folder = tmp_path_factory.mktemp("export") / "version"
        version = write_version(folder, embedding, provenance or Provenance(origin="train"))
        writer = WRITERS[format]
        return b"".join(writer.write(Export(version, scores), writer.options(**options)))

    return export
