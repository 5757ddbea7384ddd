"""A whole version for another installation: its folder without the index and the passages, and its scores, zipped."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import BinaryIO

from pydantic import TypeAdapter

from core import folders
from core.embedding import Embedding
from core.evaluation.tasks import Score
from core.formats.archives import parsed_as, unzip, zipped
from core.formats.base import Export, Import, Imported, Writer
from core.formats.soundness import checked
from core.schema import Schema
from core.version import MANIFEST, Provenance, read_manifest

_SCORES = "scores.json"
_LEFT_OUT = ("index.", "passages.")  # passages quote a dataset, which a key that exports need not be allowed to read
_LARGEST_JSON = 1 << 24


def read(file: Import) -> Imported:
    with parsed_as("an Embedloom bundle", file):
        folder = unzip(file)
        if any(path.stat().st_size > _LARGEST_JSON for path in folder.glob("*.json")):
            raise ValueError(f"a JSON file in it has over {_LARGEST_JSON:,} bytes")
        manifest = read_manifest(folder)
        stored = folders.load(Embedding, folder)
        embedding = checked(replace(stored, reader=manifest.reader, passages=None), file.limits)
        file.check_dim(embedding.dim)
        scores = TypeAdapter(list[Score]).validate_json((folder / _SCORES).read_bytes())
        # Its parent and its alignment refer to versions of the other installation.
        history = Provenance.model_validate(manifest.model_dump(exclude={"parent", "alignment"}) | {"origin": "import"})
        if not all(re.fullmatch("[0-9a-f]{64}", use.sha256) for use in history.datasets + history.inherited_datasets):
            raise ValueError("a dataset's checksum is not a SHA-256")
        json.dumps([history.model_dump(), *(score.model_dump() for score in scores)], allow_nan=False)  # or it raises
    scores = [score.model_copy(update={"outcomes": ""}) for score in scores]  # packed data that we cannot check
    return Imported(embedding, {"rows_read": len(embedding)}, history=history, scores=scores)


def write(export: Export, options: Schema) -> Iterator[bytes]:
    """The files are opened at once, so that deleting the version does not cut the download short."""
    version = export.version
    names = [MANIFEST, *(name for name in sorted(version.manifest.files) if not name.startswith(_LEFT_OUT))]
    members: dict[str, Iterable[bytes]] = {name: _chunks((version.folder / name).open("rb")) for name in names}
    fields = json.loads(b"".join(members[folders.FIELDS]))
    members[folders.FIELDS] = [json.dumps(fields | {"passages": None}).encode()]
    return zipped(members | {_SCORES: [json.dumps([score.shown() for score in export.scores]).encode()]})


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(1 << 20):
            yield chunk


WRITER = Writer(write, "bundle.zip", "application/zip", Schema)
