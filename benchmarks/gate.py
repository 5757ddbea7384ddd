"""The default gate on honest retrains and on ruined files, of text and of events, with no server.

python -m benchmarks.gate DATA [--cases validation] [--large] [--epochs 0] [--cache FOLDER]

The gate's limits were chosen on the `validation` cases. The `test` cases are other data.
"""

import argparse
import csv
import json
import lzma
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from core import folders
from core.embedding import Embedding
from core.limits import Limits
from core.model import Model
from core.params import Params
from core.retraining.alignment import align
from core.retraining.gate import Gate
from core.retraining.matching import SharedKeys
from core.retraining.verdict import Check, check_against_live
from core.source import Source
from core.text.encoding import encode
from core.text.reader import Events, Reader
from core.text.tokenizer import tokenizer_for
from core.training.train import train

Lines = list[list[str]]
"""Sentences, or the items of each order or session, oldest first."""

_SHOWN = ("min_vocabulary_overlap", "min_coverage", "min_data", "min_neighbor_overlap", "min_alignment")


@dataclass(frozen=True)
class Case:
    name: str
    lines: Lines
    wrong_column: Lines
    foreign: Lines
    """Text in another language, or the log of another shop."""
    events: bool = False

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
        tokens = iter(np.random.default_rng(0).permutation([token for line in lines for token in line]).tolist())
        return {
            "cut to a tenth": self.part(0, 0.09),
            "cut to two thirds": self.part(0, 0.6),
            "shuffled": [list(islice(tokens, len(line))) for line in lines],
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
        return Case(f"{language} Wikipedia", lines, headings, self._text(other, tokens))

    def abstracts(self, name: str) -> Case:
        texts = [self._tokenize(json.loads(line)["text"]) for line in self._lines(f"text/{name}-docs.jsonl")]
        titles = [text[:12] for text in texts]  # each begins with its title
        return Case(name, texts, titles, self._text("corpora/zhwiki-raw.txt.xz", sum(map(len, texts))))

    def sessions(self, name: str, other: str, count: int | None = None) -> Case:
        """Both shops number their items from 1, and so does the wrong column its sessions: the keys look right."""
        lines, foreign = (
            [line.split() for line in islice(self._lines(f"items/{shop}-train.txt.xz"), count)]
            for shop in (name, other)
        )
        swapped = _grouped((item, str(session)) for session, line in enumerate(lines) for item in line)
        return Case(name, lines, swapped, foreign[: 2 * len(lines)], events=True)

    def retail(self, since: str, until: str) -> Case:
        table = csv.DictReader(self._lines("corpora/retail-events.csv.xz"))
        rows = [row for row in table if since <= row["InvoiceDate"] < until]
        orders, prices = (
            _grouped((row["InvoiceNo"], row[item]) for row in rows) for item in ("StockCode", "UnitPrice")
        )
        foreign = [line.split() for line in self._lines("items/beauty-train.txt.xz")]
        return Case(f"retail from {since}", orders, prices, foreign, events=True)

    def cases(self, purpose: str, large: bool) -> list[Callable[[], Case]]:
        if large:
            return [lambda: self.wiki("English", 17_000_000), lambda: self.sessions("diginetica", "beauty")]
        if purpose == "validation":
            return [
                lambda: self.wiki("English", 30_000),
                lambda: self.abstracts("cisi"),
                lambda: self.retail("2010-12", "2010-12-10"),
                lambda: self.sessions("beauty", "diginetica"),
                lambda: self.retail("2011-01", "2011-06"),
                lambda: self.wiki("English", 1_000_000),
            ]
        return [
            lambda: self.wiki("English", 60_000, skip=100_000),
            lambda: self.abstracts("cranfield"),
            lambda: self.wiki("Chinese", 600_000),
            lambda: self.sessions("diginetica", "beauty", 40_000),
            lambda: self.retail("2011-08", "2011-12"),
        ]


def _grouped(events: Iterator[tuple[str, str]]) -> Lines:
    groups: dict[str, list[str]] = {}
    for group, item in events:
        groups.setdefault(group, []).append(item)
    return list(groups.values())


def trained(lines: Lines, events: bool, settings: dict[str, int], folder: Path) -> Embedding:
    """With the product's defaults but for `settings`. It is kept in `folder`, and read from there the next time."""
    if not folder.exists():
        with TemporaryDirectory(dir=folder.parent) as name:
            scratch = Path(name)
            with (scratch / "data").open("w", encoding="utf-8", newline="") as file:
                if events:
                    rows = ((group, item) for group, line in enumerate(lines) for item in line)
                    csv.writer(file).writerows([("group", "item"), *rows])
                else:
                    file.writelines(" ".join(line) + "\n" for line in lines)
            reader = Reader(events=Events(item="item", group="group")) if events else Reader(tokenizer="whitespace")
            source = Source("data.csv" if events else "data.txt", scratch / "data", "")
            corpus = encode([source], reader, scratch / "corpus", Limits())
            folders.save(train(corpus, Params(**settings), Limits(), scratch).embedding, scratch / "model")
            (scratch / "model").rename(folder)
    return folders.load(Embedding, folder)


def judged(live: Embedding, new: Embedding) -> list[Check]:
    """As a train job with `promote: {}` would."""
    new, _ = align(new, live)
    return list(check_against_live(Gate(), Model.of(live), Model.of(new), SharedKeys(live, new)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with corpora/, items/ and text/")
    parser.add_argument("--cases", choices=["validation", "test"], default="test")
    parser.add_argument("--large", action="store_true", help="17M tokens and 1M events instead")
    parser.add_argument("--epochs", type=int, default=8, help="0 for the default")
    parser.add_argument("--cache", type=Path, help="keeps the models for the next run")
    arguments = parser.parse_args()
    epochs = {"epochs": arguments.epochs} if arguments.epochs else {}
    outcomes: Counter[tuple[bool, bool]] = Counter()
    print(f"| data | file | {' | '.join(_SHOWN)} | gate |\n|{'---|' * (len(_SHOWN) + 3)}")
    with TemporaryDirectory() as scratch:
        for make_case in Data(arguments.data).cases(arguments.cases, arguments.large):
            case = make_case()
            title, honest = f"{case.name}, {sum(map(len, case.lines))}", case.honest()
            files = {"live": case.part(0, 0.9), **honest, **case.ruined()}
            for seed, (name, lines) in enumerate(files.items(), 1):
                folder = (arguments.cache or Path(scratch)) / f"{title}, {arguments.epochs}, {name}"
                model = trained(lines, case.events, epochs | {"seed": seed}, folder)
                if name == "live":
                    live = model
                    continue
                checks = judged(live, model)
                passed = all(check.passed for check in checks)
                outcomes[name in honest, passed] += 1
                figures = " | ".join(_cell(check) for check in checks if check.condition in _SHOWN)
                print(f"| {title} | {name} | {figures} | {'passed' if passed else 'stopped'} |", flush=True)
    print(f"\nHonest retrains: {outcomes[True, True]} passed, {outcomes[True, False]} stopped.")
    print(f"Ruined files: {outcomes[False, False]} stopped, {outcomes[False, True]} passed.")


def _cell(check: Check) -> str:
    value = "none" if check.value is None else f"{check.value:.3f}"
    return value if check.passed else f"**{value}**"


if __name__ == "__main__":
    main()
