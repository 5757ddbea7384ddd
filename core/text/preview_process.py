"""A preview in a process of its own, so that no file can take the API's memory or hold its GIL.

The libraries that read Parquet, workbooks and archives cannot be told how much to use, so the process is watched.
"""

import errno
import json
import os
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from core.errors import Invalid, TooLarge
from core.limits import Limits
from core.source import Source
from core.text.preview import Preview, preview
from core.text.reader import Reader

_MOST_MEMORY = 100 << 20  # beside the libraries' code, which processes share
_MOST_CPU_SECONDS = 20
_MOST_SECONDS = 120
_MOST_DISK = 1 << 31  # for one temporary file
_WATCH_SECONDS = 0.005
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ARROW_IO_THREADS"], "1")


def preview_apart(source: Source, reader: Reader, limits: Limits) -> Preview:
    request = {
        "name": source.name,
        "path": str(source.path),
        "reader": reader.model_dump(mode="json"),
        "limits": limits.model_dump(include=set(Limits.model_fields)),
    }
    with TemporaryDirectory() as scratch:
        Path(scratch, "request").write_text(json.dumps(request))
        environment = os.environ | _ONE_THREAD | {"TMPDIR": scratch, "PYTHONPATH": os.pathsep.join(sys.path)}
        environment["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # the others keep what is freed
        command = [sys.executable, "-P", "-m", __name__, scratch]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, env=environment) as child:
            try:
                ended = _watch(child)
            finally:
                child.kill()
        if not ended or child.returncode < 0:  # a library aborts where it cannot have the memory
            raise _too_large(source.name)
        if child.returncode:
            raise RuntimeError(f"The preview's process failed with status {child.returncode}.")
        reply = json.loads(Path(scratch, "reply").read_bytes())
    if error := reply.get("error"):
        raise (TooLarge if reply["too_large"] else Invalid)(error["code"], error["message"], **error["details"])
    return Preview.model_validate(reply)


def _watch(child: "subprocess.Popen[bytes]") -> bool:
    """Whether it ended within its limits."""
    deadline = time.monotonic() + _MOST_SECONDS
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(child.pid)
        while child.poll() is None:
            memory = process.memory_info()
            if memory.rss - getattr(memory, "shared", _MOST_MEMORY // 2) > _MOST_MEMORY or time.monotonic() > deadline:
                return False
            time.sleep(_WATCH_SECONDS)
    child.wait()
    return True


def _too_large(name: str) -> TooLarge:
    message = (
        f"The start of {name} takes more memory or time than a preview may use. A job has more, and may still read "
        "it; or upload its first rows, and preview those."
    )
    return TooLarge("too_large_to_preview", message, dataset=name, limit=_MOST_MEMORY)


def _answer(scratch: Path) -> None:
    for kind, most in ((resource.RLIMIT_CPU, _MOST_CPU_SECONDS), (resource.RLIMIT_FSIZE, _MOST_DISK)):
        with suppress(ValueError):  # it is lower already
            resource.setrlimit(kind, (most, most))
    request = json.loads((scratch / "request").read_bytes())
    source = Source(request["name"], Path(request["path"]), "")
    try:
        try:
            reply = preview(source, Reader(**request["reader"]), Limits(**request["limits"])).model_dump()
        except (MemoryError, OSError) as error:
            if isinstance(error, OSError) and error.errno != errno.EFBIG:
                raise
            raise _too_large(source.name) from error
    except (Invalid, TooLarge) as error:
        reply = {"error": error.as_json(), "too_large": isinstance(error, TooLarge)}
    (scratch / "reply").write_text(json.dumps(reply))


if __name__ == "__main__":
    _answer(Path(sys.argv[1]))
