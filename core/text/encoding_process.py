"""A program that encodes one dataset, for a caller that must not load Numba: see `core.text.apart`."""

import json
import os
import sys
from pathlib import Path

from core.errors import Invalid, TooLarge
from core.limits import Limits, usable_cores
from core.source import Source
from core.text.encoding import encode
from core.text.reader import Reader


def main(folder: Path) -> None:
    os.nice(10)  # queries on this host go first
    request = json.loads((folder / "request").read_bytes())
    source = Source(request["name"], Path(request["path"]), "")
    try:
        encode([source], Reader(**request["reader"]), folder / "corpus", Limits(**request["limits"]), usable_cores())
    except (Invalid, TooLarge) as error:
        (folder / "error").write_text(json.dumps(error.as_json() | {"too_large": isinstance(error, TooLarge)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
