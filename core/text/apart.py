"""Encoding a dataset in a process of its own, which has the kernels, the memory and the GIL that it takes."""

import json
import os
import subprocess
import sys
from pathlib import Path

from core import folders
from core.corpus import Corpus
from core.errors import Invalid, TooLarge
from core.limits import Limits
from core.source import Source
from core.text.reader import Reader


def encode_apart(source: Source, reader: Reader, limits: Limits, folder: Path) -> Corpus:
    """As `encoding.encode`, given an empty folder. The corpus is mapped, and outlasts the folder."""
    request = {
        "name": source.name,
        "path": str(source.path),
        "reader": reader.model_dump(mode="json"),
        "limits": limits.model_dump(include=set(Limits.model_fields)),
    }
    (folder / "request").write_text(json.dumps(request))
    command = [sys.executable, "-P", "-m", "core.text.encoding_process", str(folder)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run(command, stdin=subprocess.DEVNULL, env=environment, check=True)
    if (folder / "error").exists():
        error = json.loads((folder / "error").read_bytes())
        raise (TooLarge if error["too_large"] else Invalid)(error["code"], error["message"], **error["details"])
    return folders.load(Corpus, folder / "corpus")
