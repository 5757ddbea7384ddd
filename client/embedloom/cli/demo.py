"""`serve --demo`: a model trained on the docstrings of the Python that runs it, through the public API."""

import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from embedloom import Client, EmbedloomError
from store.settings import Settings

_DATASET = "python-docstrings.txt"
_ENOUGH_BYTES = 16 * 2**20
_DOCSTRING = re.compile(r':\s*\n\s+r?"""(.*?)"""', re.DOTALL)
_PLAIN_WORD = re.compile(r"\(?[A-Za-z][a-z]*[,.:;)]*")
_QUERIES = ["neighbors?key=file&k=5", "neighbors?key=red&k=5", "analogy?a=row&b=rows&c=column&k=3"]


def run_demo(settings: Settings, url: str) -> None:
    admin_key = settings.admin_key.get_secret_value() if settings.admin_key else ""
    url = url.replace("//0.0.0.0", "//127.0.0.1").replace("//[::]", "//[::1]")
    try:
        with Client(url, admin_key, retries=0, progress=False) as client:
            if "demo" not in {model.name for model in client.models()}:
                print(
                    "Training `demo` on this machine's Python docstrings. The first job also compiles the kernels.",
                    flush=True,
                )
                corpus = client.upload(docstring_corpus(), _DATASET, replace=True)
                client.train("demo", corpus, dim=64, epochs=20, min_count=10)
    except EmbedloomError as error:
        print(f"The demo could not be trained: {error}", flush=True)
        return
    key = ' -H "Authorization: Bearer $EMBEDLOOM_ADMIN_KEY"' if admin_key else ""
    commands = "\n".join(f"  curl{key} '{url}/v1/models/demo/{query}'" for query in _QUERIES)
    print(f"\nThe model `demo` is ready. Try:\n\n{commands}\n\nCtrl-C stops the server.", flush=True)


def docstring_corpus() -> bytes:
    """A paragraph a line, and each only once: libraries repeat their boilerplate hundreds of times."""
    paragraphs: dict[str, None] = {}
    size = 0
    for paragraph in _prose():
        size += 0 if paragraph in paragraphs else len(paragraph)
        paragraphs[paragraph] = None
        if size > _ENOUGH_BYTES:
            break
    return "\n".join(paragraphs).encode()


def _prose() -> Iterator[str]:
    for root in (Path(sysconfig.get_path("stdlib")), Path(sysconfig.get_path("purelib"))):
        for path in sorted(root.rglob("*.py")):
            if {"test", "tests", "site-packages"} & set(path.relative_to(root).parts) or not path.is_file():
                continue
            for docstring in _DOCSTRING.findall(path.read_text(encoding="utf-8", errors="replace")):
                for paragraph in re.split(r"\n\s*\n", docstring):
                    words = paragraph.split()
                    plain = sum(1 for word in words if _PLAIN_WORD.fullmatch(word))
                    if plain >= max(4, 0.65 * len(words)) and ">>>" not in paragraph:
                        yield " ".join(words)
