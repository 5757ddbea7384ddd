"""The five protocols that recommenders are scored by. The whole catalog is ranked, and an unknown answer is a miss.

With `validation`, each is built from its training rows alone (Beauty: its validation file), to choose settings by.
"""

import csv
import json
import lzma
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from core.arrays import Doubles, Ids, Longs
from core.training.two_tower.bags import Bags
from core.training.two_tower.features import Cells
from core.training.two_tower.log import Log
from core.training.two_tower.scoring import Score

_NOVEMBER = datetime(2011, 11, 1, tzinfo=UTC).timestamp()
_LATER = 39 * 86_400  # the retail log goes on this long after November 1
_ASKED = 5  # times for each cart, so that the draw of hidden items matters less


class Request(NamedTuple):
    histories: Bags
    ordered: bool
    k: int = 10
    repeat: bool = False
    among: Literal["new", "known"] | None = None
    """Only items without events, or only those with."""


Suggest = Callable[[Request], Longs]
"""(histories, k): the best items first, and -1 where there are too few."""


@dataclass(frozen=True, eq=False)
class Task:
    log: Log
    catalog: list[Cells] | None
    histories: Bags
    """They hold every item that a request may hold."""
    judge: Callable[[Suggest], dict[str, float]]
    """The first figure is the one to choose settings by."""


def _score(suggested: Longs, answers: Ids) -> Score:
    hits, k = suggested == answers[:, None], suggested.shape[1]
    return Score.of(np.where(hits.any(axis=1), hits.argmax(axis=1), k), k)


def _found(suggested: Longs, wanted: Bags) -> Longs:
    """How many of each row's suggestions are in its bag."""
    return np.bincount(wanted.owners[(suggested[wanted.owners] == wanted.rows[:, None]).any(axis=1)], None, wanted.size)


def _lines(data: Path, name: str) -> list[list[int]]:
    with lzma.open(data / "items" / f"{name}.txt.xz", "rt") as file:
        return [[int(item) - 1 for item in line.split()] for line in file]


def _next_item(
    training: list[list[int]], asked: list[list[int]], catalog: list[Cells] | None, k: int, repeat: bool
) -> Task:
    log = Log(Bags.of_lists(training), len(catalog) if catalog else 1 + max(map(max, training + asked)))
    histories, answers = Bags.of_lists(line[:-1] for line in asked), np.array([line[-1] for line in asked], np.int32)

    def judge(suggest: Suggest) -> dict[str, float]:
        score = _score(suggest(Request(histories, True, k, repeat)), answers)
        return {f"HR@{k}": score.hit_rate, f"NDCG@{k}": score.ndcg, f"MRR@{k}": score.mrr}

    return Task(log, catalog, histories, judge)


def beauty(data: Path, validation: bool) -> Task:
    """Each user's last review, given the others. A history's items are not answers."""
    with lzma.open(data / "items/beauty-items.jsonl.xz", "rt") as file:
        tags = {int(row["item"]) - 1: row["tags"] for row in map(json.loads, file)}
    catalog: list[Cells] = [{"tags": tags[item]} for item in range(len(tags))]
    asked = _lines(data, "beauty-valid" if validation else "beauty-test")
    return _next_item(_lines(data, "beauty-train"), asked, catalog, 10, repeat=False)


def diginetica(data: Path, validation: bool) -> Task:
    """The next click of later sessions, which may be a repeat."""
    training = _lines(data, "diginetica-train")
    if not validation:
        return _next_item(training, _lines(data, "diginetica-test"), None, 20, repeat=True)
    known = {item for line in training[:-5000] for item in line}
    later = ([item for item in line if item in known] for line in training[-5000:])
    asked = [line[: stop + 1] for line in later for stop in range(1, len(line))]
    return _next_item(training[:-5000], asked, None, 20, repeat=True)


class _Retail(NamedTuple):
    invoices: Longs
    customers: Longs
    """-1 for none."""
    items: Ids
    times: Doubles
    catalog: list[Cells]


@cache
def _retail(data: Path) -> _Retail:
    with lzma.open(data / "corpora/retail-events.csv.xz", "rt", encoding="utf-8") as file:
        rows = [row for row in csv.reader(file) if row[3].isdigit() and int(row[3])]
    invoices, codes, titles, _, dates, _, customers, _ = zip(*rows, strict=True)
    keys, items = np.unique(codes, return_inverse=True)
    title_of = {code: title for code, title in zip(codes[::-1], titles[::-1], strict=True) if title}
    return _Retail(
        np.unique(invoices, return_inverse=True)[1],
        np.array([float(customer or -1) for customer in customers], np.int64),
        items.astype(np.int32),
        np.array(dates, "datetime64[s]").astype(np.float64),
        [{"title": title_of.get(key, "")} for key in keys],
    )


def _split(retail: _Retail, groups: Longs, validation: bool) -> tuple[Log, Bags]:
    """The earlier rows, and the distinct items of the later ones, with a line for each group in both."""
    order = np.lexsort((retail.times, groups))
    order = order[groups[order] >= 0]
    lengths = np.unique(groups[order], return_counts=True)[1]
    times, cut = retail.times[order], _NOVEMBER - _LATER * validation
    log = Log(Bags.of(lengths, retail.items[order]), len(retail.catalog), times)
    later = log.lines.where((times >= cut) & (times < cut + _LATER))
    return log.where(times < cut), later.where(later.firsts())


def known_items(log: Log) -> Longs:
    return np.flatnonzero(np.bincount(log.lines.rows))


def _carts(data: Path, validation: bool) -> tuple[Log, Bags]:
    log, later = _split(_retail(data), _retail(data).invoices, validation)
    later = later.where(np.isin(later.rows, known_items(log)))
    return log, later.take(np.flatnonzero((later.lengths >= 2) & (later.lengths <= 100)))


def _hit_rate(carts: Bags, suggest: Suggest, among: Literal["known"] | None = None) -> float:
    carts = carts.take(np.tile(np.flatnonzero(carts.lengths > 1), _ASKED))
    hidden = carts.offsets[:-1] + np.random.default_rng(0).integers(carts.lengths)
    shown = carts.where(~np.isin(np.arange(len(carts.rows)), hidden))
    return _score(suggest(Request(shown, ordered=False, among=among)), carts.rows[hidden]).hit_rate


def cart(data: Path, validation: bool) -> Task:
    """An item hidden from each later invoice."""
    log, carts = _carts(data, validation)
    return Task(log, None, carts, lambda suggest: {"HR@10": _hit_rate(carts, suggest)})


def customer(data: Path, validation: bool) -> Task:
    """The share of ten suggestions that a returning customer buys, for the first time."""
    log, later = _split(_retail(data), _retail(data).customers, validation)
    returned = np.flatnonzero((log.lines.lengths > 0) & (later.lengths > 0))
    histories, later = log.lines.take(returned), later.take(returned)

    def judge(suggest: Suggest) -> dict[str, float]:
        return {"precision@10": float(_found(suggest(Request(histories, ordered=True)), later).mean() / 10)}

    return Task(log, None, histories, judge)


def new_items(data: Path, validation: bool, draw: int = 0) -> Task:
    """As `cart`, with a random tenth of the items known by their titles alone, and ranked among themselves."""
    log, carts = _carts(data, validation)
    known = known_items(log)
    new = np.random.default_rng(draw).permutation(known)[: len(known) // 10]
    catalog = [cells if item in known else {} for item, cells in enumerate(_retail(data).catalog)]
    rest, wanted = carts.where(~np.isin(carts.rows, new)), carts.where(np.isin(carts.rows, new))
    asked = np.flatnonzero((rest.lengths > 0) & (wanted.lengths > 0))

    def judge(suggest: Suggest) -> dict[str, float]:
        found = _found(suggest(Request(rest.take(asked), ordered=False, among="new")), wanted.take(asked))
        return {
            "recall@10": float(np.mean(found / wanted.lengths[asked])),
            "others' HR@10": _hit_rate(rest, suggest),
            "without new items": _hit_rate(rest, suggest, "known"),
        }

    return Task(log.where(~np.isin(log.lines.rows, new)), catalog, rest, judge)


TASKS: dict[str, Callable[[Path, bool], Task]] = {
    "beauty": beauty,
    "diginetica": diginetica,
    "cart": cart,
    "customer": customer,
    "new-items": new_items,
}
