"""The default gate on honest retrains and on ruined files, of text, events, documents and pairs, through a server.

python -m benchmarks.gate DATA [--cases validation] [--only retail] [--epochs 0]

The gate's limits were chosen on the `validation` cases. The `test` cases are other data.
"""

import argparse
import csv
import io
import json
import lzma
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any, Literal

import numpy as np

from benchmarks.service import Service, checked, running_service
from core.text.reader import Reader
from core.text.tokenizer import tokenizer_for

Checks = dict[str, dict[str, Any]]
Lines = list[list[str]]
"""Sentences, or the items of each order or session, oldest first."""

_SHOWN = ("min_vocabulary_overlap", "min_coverage", "min_data", "min_held_out", "min_neighbor_overlap", "min_alignment")


@dataclass(frozen=True)
class Case:
    lines: Lines
    wrong_column: Lines
    foreign: Lines
    """Text in another language, or the log of another shop."""
    kind: Literal["text", "sessions", "orders", "documents", "pairs"] = "text"
    """An order has a time, and a session none. A line of documents or pairs begins with its key."""

    def part(self, start: float, stop: float) -> Lines:
        return self.lines[round(start * len(self.lines)) : round(stop * len(self.lines))]

    def honest(self) -> dict[str, Lines]:
        """Retrains of a live version that learnt from the first 90%."""
        return {
            "another seed": self.part(0, 0.9),
            "a day more": self.part(0, 0.93),
            "window moved by 3%": self.part(0.03, 0.93),
            "window moved by 10%": self.part(0.1, 1),
        }

    def ruined(self) -> dict[str, Lines]:
        lines = self.part(0, 0.9)
        keys = int(self.kind in ("documents", "pairs"))
        tokens = iter(np.random.default_rng(0).permutation([word for line in lines for word in line[keys:]]).tolist())
        return {
            "cut to a tenth": self.part(0, 0.09),
            "cut to two thirds": self.part(0, 0.6),
            "shuffled": [[*line[:keys], *islice(tokens, len(line) - keys)] for line in lines],
            "wrong column": self.wrong_column,
            "foreign": self.foreign,
        }


class Data:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tokenize = tokenizer_for(Reader()).tokens

    def _lines(self, name: str) -> Iterator[str]:
        opener = lzma.open if name.endswith(".xz") else open
        with opener(self._folder / name, "rt", encoding="utf-8") as file:
            yield from file

    def _text(self, name: str, tokens: int, skip: int = 0) -> Lines:
        lines: Lines = []
        for line in islice(self._lines(name), skip, None):
            lines.append(self._tokenize(line))
            if (tokens := tokens - len(lines[-1])) <= 0:
                break
        return lines

    def wiki(self, language: str, tokens: int, skip: int = 0) -> Case:
        files = {"English": "corpora/wiki-17m.txt.xz", "Chinese": "corpora/zhwiki-raw.txt.xz"}
        lines = self._text(files.pop(language), tokens, skip)
        (other,) = files.values()
        headings = [line[:8] for line in lines]  # stand-ins for a column of titles
        return Case(lines, headings, self._text(other, tokens))

    def abstracts(self, name: str) -> Case:
        texts = [self._tokenize(json.loads(line)["text"]) for line in self._lines(f"text/{name}-docs.jsonl")]
        titles = [text[:12] for text in texts]  # each begins with its title
        return Case(texts, titles, self._text("corpora/zhwiki-raw.txt.xz", sum(map(len, texts))))

    def documents(self, name: str, other: str) -> Case:
        """Both collections number their documents from 1, so the keys look right."""
        ours, theirs = self.abstracts(name), self.abstracts(other)
        parts = ours.lines, ours.wrong_column, (2 * theirs.lines)[: len(ours.lines)]
        texts, titles, foreign = ([[str(key), *line] for key, line in enumerate(lines, 1)] for lines in parts)
        return Case(texts, titles, foreign, "documents")

    def pairs(self, name: str) -> Case:
        rows = [line.rstrip("\n").split("\t") for line in self._lines(f"eval/{name}.tsv")]
        lines = [[label, *self._tokenize(text)] for label, text in np.random.default_rng(0).permutation(rows).tolist()]
        ids = [[line[0], f"ticket{number}"] for number, line in enumerate(lines)]
        others = cycle(self.abstracts("cisi").wrong_column)
        return Case(lines, ids, [[line[0], *next(others)] for line in lines], "pairs")

    def sessions(self, name: str, other: str, count: int | None = None) -> Case:
        """Both shops number their items from 1, and so does the wrong column its sessions: the keys look right."""
        lines, foreign = (
            [line.split() for line in islice(self._lines(f"items/{shop}-train.txt.xz"), count)]
            for shop in (name, other)
        )
        swapped = _grouped((item, str(session)) for session, line in enumerate(lines) for item in line)
        return Case(lines, swapped, foreign[: 2 * len(lines)], "sessions")

    def retail(self, since: str, until: str) -> Case:
        table = csv.DictReader(self._lines("corpora/retail-events.csv.xz"))
        rows = [row for row in table if since <= row["InvoiceDate"] < until]
        orders, prices = (
            _grouped((row["InvoiceNo"], row[item]) for row in rows) for item in ("StockCode", "UnitPrice")
        )
        foreign = [line.split() for line in self._lines("items/beauty-train.txt.xz")]
        return Case(orders, prices, foreign[: 2 * len(orders)], "orders")

    def cases(self, purpose: str) -> dict[str, Callable[[], Case]]:
        cases: dict[str, dict[str, Callable[[], Case]]] = {
            "validation": {
                "English, 30k tokens": lambda: self.wiki("English", 30_000),
                "CISI": lambda: self.abstracts("cisi"),
                "English, 1M tokens": lambda: self.wiki("English", 1_000_000),
                "retail, nine days": lambda: self.retail("2010-12", "2010-12-10"),
                "retail, two months": lambda: self.retail("2011-02", "2011-04"),
                "CISI as documents": lambda: self.documents("cisi", "cranfield"),
                "Beauty, 6k users": lambda: self.sessions("beauty", "diginetica", 6000),
            },
            "test": {
                "English, 60k tokens": lambda: self.wiki("English", 60_000, skip=100_000),
                "Cranfield": lambda: self.abstracts("cranfield"),
                "Chinese, 600k tokens": lambda: self.wiki("Chinese", 600_000),
                "Diginetica, 10k sessions": lambda: self.sessions("diginetica", "beauty", 10_000),
                "Cranfield as documents": lambda: self.documents("cranfield", "cisi"),
                "banking77 as pairs": lambda: self.pairs("banking77_test"),
                "retail, autumn": lambda: self.retail("2011-09-15", "2011-11"),
            },
            "large": {
                "English, 17M tokens": lambda: self.wiki("English", 17_000_000),
                "Diginetica": lambda: self.sessions("diginetica", "beauty"),
            },
        }
        return cases[purpose]


def _grouped(events: Iterator[tuple[str, str]]) -> Lines:
    groups: dict[str, list[str]] = {}
    for group, item in events:
        groups.setdefault(group, []).append(item)
    return list(groups.values())


def as_job(service: Service, case: Case, lines: Lines) -> dict[str, Any]:
    """Upload the lines, and give the fields of a train job that reads them."""
    if case.kind == "text":
        text = "".join(" ".join(line) + "\n" for line in lines)
        return {"datasets": [service.upload("data.txt", text)], "reader": {"tokenizer": "whitespace"}}
    writer = csv.writer(table := io.StringIO())
    if case.kind in ("documents", "pairs"):
        writer.writerows([("key", "text"), *((key, " ".join(words)) for key, *words in lines)])
        name = service.upload("data.csv", table.getvalue())
        if case.kind == "documents":
            return {"catalog": {"dataset": name, "key": "key", "features": ["text"], "columns": ["key"]}}
        return {"datasets": [name], "reader": {"pairs": {"text": "text", "key": "key"}}}
    writer.writerows([("group", "item", "time"), *((at, item, at) for at, line in enumerate(lines) for item in line)])
    events = {"item": "item", "group": "group"} | ({"time": "time"} if case.kind == "orders" else {})
    return {"datasets": [service.upload("data.csv", table.getvalue())], "reader": {"events": events}}


def judged(service: Service, case: Case, model: str, params: dict[str, Any]) -> Iterator[tuple[str, Checks]]:
    """Each file's checks against one live version. A file that cannot even be trained on has none."""
    service.result("train", model=model, params=params, **as_job(service, case, case.part(0, 0.9)))
    for seed, (name, lines) in enumerate((case.honest() | case.ruined()).items(), 2):
        body = as_job(service, case, lines)
        job = service.run_job("train", model=model, params=params | {"seed": seed}, promote={}, **body)
        checked(service.client.put(f"/v1/models/{model}/aliases/live", json={"version": 1}))
        checks = job["result"]["gate"]["checks"] if job["result"] else []
        yield name, {check["condition"]: check for check in sorted(checks, key=lambda check: not check["passed"])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with corpora/, items/ and text/")
    parser.add_argument("--cases", choices=["validation", "test", "large"], default="test")
    parser.add_argument("--only", nargs="+", help="the cases whose names hold one of these")
    parser.add_argument("--epochs", type=int, default=8, help="for word vectors; 0 for the default")
    parser.add_argument("--params", type=json.loads, default={}, help="as JSON, for every job")
    arguments = parser.parse_args()
    outcomes: Counter[tuple[bool, bool]] = Counter()
    print(f"| data | file | {' | '.join(_SHOWN)} | gate |\n|{'---|' * (len(_SHOWN) + 3)}")
    with running_service() as service:
        for number, (title, make_case) in enumerate(Data(arguments.data).cases(arguments.cases).items()):
            if arguments.only and not any(part in title for part in arguments.only):
                continue
            case = make_case()
            epochs = {"epochs": arguments.epochs} if arguments.epochs and case.kind == "text" else {}
            params = epochs | arguments.params
            for name, checks in judged(service, case, f"case{number}", params):
                passed = bool(checks) and all(check["passed"] for check in checks.values())
                outcomes[name in case.honest(), passed] += 1
                figures = " | ".join(_cell(checks.get(condition)) for condition in _SHOWN)
                print(f"| {title} | {name} | {figures} | {'passed' if passed else 'stopped'} |", flush=True)
    print(f"\nHonest retrains: {outcomes[True, True]} passed, {outcomes[True, False]} stopped.")
    print(f"Ruined files: {outcomes[False, False]} stopped, {outcomes[False, True]} passed.")


def _cell(check: dict[str, Any] | None) -> str:
    if check is None:
        return ""
    value = "none" if check["value"] is None else f"{check['value']:.3f}"
    return value if check["passed"] else f"**{value}**"


if __name__ == "__main__":
    main()
