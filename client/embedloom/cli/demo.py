"""`serve --demo`: a model trained on the docstrings of the Python that runs it, through the public API."""

import re
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import httpx

from store.settings import Settings

_DATASET = "python-docstrings.txt"
_ENOUGH_BYTES = 16 * 2**20
_DOCSTRING = re.compile(r':\s*\n\s+r?"""(.*?)"""', re.DOTALL)
_PLAIN_WORD = re.compile(r"\(?[A-Za-z][a-z]*[,.:;)]*")
_JOB = {"model": "demo", "datasets": [_DATASET], "params": {"dim": 64, "epochs": 20, "min_count": 10}, "promote": True}
_QUERIES = ["neighbors?key=file&k=5", "neighbors?key=red&k=5", "analogy?a=row&b=rows&c=column&k=3"]


def run_demo(settings: Settings, url: str) -> None:
    url = url.replace("//0.0.0.0", "//127.0.0.1").replace("//[::]", "//[::1]")
    headers = {"Authorization": f"Bearer {settings.admin_key.get_secret_value()}"} if settings.admin_key else {}
    # A transport error means that the server is stopping.
    with (
        suppress(httpx.TransportError),
        httpx.Client(base_url=url, headers=headers, timeout=None, trust_env=False) as client,
    ):
        if client.get("/v1/models/demo").status_code == 404 and (failure := _train(client)):
            print(f"The demo could not be trained: {failure}", flush=True)
            return
        key = ' -H "Authorization: Bearer $EMBEDLOOM_ADMIN_KEY"' if headers else ""
        commands = "\n".join(f"  curl{key} '{url}/v1/models/demo/{query}'" for query in _QUERIES)
        print(f"\nThe model `demo` is ready. Try:\n\n{commands}\n\nCtrl-C stops the server.", flush=True)


def _train(client: httpx.Client) -> str | None:
    """Returns what went wrong, if anything did."""
    print("Training `demo` on this machine's Python docstrings. The first job also compiles the kernels.", flush=True)
    reply = client.put(f"/v1/datasets/{_DATASET}", params={"replace": True}, content=docstring_corpus())
    if reply.is_success:
        reply = client.post("/v1/jobs/train", json=_JOB)
    while reply.is_success and reply.json()["finished_at"] is None:
        reply = client.get(f"/v1/jobs/{reply.json()['id']}", params={"wait": 1})
    outcome = reply.json()
    if outcome.get("status") == "succeeded":
        return None
    return str(outcome["error"]["message"]) if outcome["error"] else "its job was cancelled."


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
