"""The five protocols that recommenders are scored by. The whole catalog is ranked, and an unknown answer is a miss.

With `validation`, each is built from its training rows alone (Beauty: its validation file), to choose settings by.
"""

import csv
import json
import lzma
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from core.arrays import Doubles, Floats, Ids, Longs
from core.training.two_tower.bags import Bags
from core.training.two_tower.features import Cells
from core.training.two_tower.log import Log, Questions
from core.training.two_tower.scoring import Score, Scorer, ranks_of, scored

_NOVEMBER = datetime(2011, 11, 1, tzinfo=UTC).timestamp()
_LATER = 39 * 86_400  # the retail log goes on this long after November 1


@dataclass(frozen=True, eq=False)
class Task:
    log: Log
    catalog: list[Cells] | None
    histories: Bags
    judge: Callable[[Scorer], dict[str, float]]
    repeat: bool = False


def _lines(data: Path, name: str) -> list[list[int]]:
    with lzma.open(data / "items" / f"{name}.txt.xz", "rt") as file:
        return [[int(item) - 1 for item in line.split()] for line in file]


def _next_item(
    training: list[list[int]], asked: list[list[int]], catalog: list[Cells] | None, k: int, repeat: bool
) -> Task:
    lines = Bags.of_lists(training)
    log = Log(lines, len(catalog) if catalog else 1 + max(max(line) for line in training + asked))
    answers = np.array([line[-1] for line in asked], np.int32)
    questions = Questions(Bags.of_lists(line[:-1] for line in asked), answers, ordered=True)

    def judge(scorer: Scorer) -> dict[str, float]:
        score = Score.of(ranks_of(scorer, questions, log.items, repeat), k)
        return {f"HR@{k}": score.hit_rate, f"NDCG@{k}": score.ndcg, f"MRR@{k}": score.mrr}

    return Task(log, catalog, questions.histories, judge, repeat)


def beauty(data: Path, validation: bool) -> Task:
    with lzma.open(data / "items/beauty-items.jsonl.xz", "rt") as file:
        tags = {int(row["item"]) - 1: row["tags"] for row in map(json.loads, file)}
    catalog: list[Cells] = [{"tags": tags[item]} for item in range(len(tags))]
    asked = _lines(data, "beauty-valid" if validation else "beauty-test")
    return _next_item(_lines(data, "beauty-train"), asked, catalog, 10, repeat=False)


def diginetica(data: Path, validation: bool) -> Task:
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
    lengths = np.array([len(list(rows)) for _, rows in groupby(groups[order].tolist())])
    times, cut = retail.times[order], _NOVEMBER - _LATER * validation
    log = Log(Bags.of(lengths, retail.items[order]), len(retail.catalog), times)
    later = log.lines.where((times >= cut) & (times < cut + _LATER))
    return log.where(times < cut), later.where(later.firsts())


def _known(log: Log) -> Longs:
    return np.flatnonzero(np.bincount(log.lines.rows))


def _carts(data: Path, validation: bool) -> tuple[Log, Bags]:
    log, later = _split(_retail(data), _retail(data).invoices, validation)
    later = later.where(np.isin(later.rows, _known(log)))
    return log, later.take(np.flatnonzero((later.lengths >= 2) & (later.lengths <= 100)))


def _among(items: Longs, scorer: Scorer, histories: Bags, ordered: bool) -> Floats:
    scores = scorer(histories, ordered)
    scores[:, ~np.isin(np.arange(scores.shape[1]), items)] = -np.inf
    return scores


def _hit_rate(carts: Bags, scorer: Scorer, items: int) -> float:
    """Each cart is asked five times, so that the draw of hidden items matters less."""
    carts = carts.take(np.tile(np.flatnonzero(carts.lengths > 1), 5))
    hidden = carts.offsets[:-1] + np.random.default_rng(0).integers(carts.lengths)
    questions = Questions(carts.where(~np.isin(np.arange(len(carts.rows)), hidden)), carts.rows[hidden], ordered=False)
    return Score.of(ranks_of(scorer, questions, items), 10).hit_rate


def _found(histories: Bags, ordered: bool, wanted: Bags, scorer: Scorer, items: int) -> Longs:
    """How many of each history's ten best items are among those wanted."""
    questions = Questions(histories, np.zeros(histories.size, np.int32), ordered)
    best = np.concatenate([scores.argpartition(-10)[:, -10:] for _, scores in scored(scorer, questions, items)])
    return np.asarray(np.take_along_axis(wanted.matrix(items).toarray() > 0, best, axis=1).sum(axis=1))


def cart(data: Path, validation: bool) -> Task:
    log, carts = _carts(data, validation)
    return Task(log, None, carts, lambda scorer: {"HR@10": _hit_rate(carts, scorer, log.items)})


def customer(data: Path, validation: bool) -> Task:
    log, later = _split(_retail(data), _retail(data).customers, validation)
    returned = np.flatnonzero((log.lines.lengths > 0) & (later.lengths > 0))
    histories, later = log.lines.take(returned), later.take(returned)

    def judge(scorer: Scorer) -> dict[str, float]:
        return {"precision@10": float(_found(histories, True, later, scorer, log.items).mean() / 10)}

    return Task(log, None, histories, judge)


def new_items(data: Path, validation: bool) -> Task:
    log, carts = _carts(data, validation)
    new = np.random.default_rng(0).permutation(_known(log))[: len(_known(log)) // 10]
    log = log.where(~np.isin(log.lines.rows, new))
    rest, wanted = carts.where(~np.isin(carts.rows, new)), carts.where(np.isin(carts.rows, new))
    asked = np.flatnonzero((rest.lengths > 0) & (wanted.lengths > 0))

    def judge(scorer: Scorer) -> dict[str, float]:
        found = _found(rest.take(asked), False, wanted.take(asked), partial(_among, new, scorer), log.items)
        return {
            "recall@10": float(np.mean(found / wanted.lengths[asked])),
            "others' HR@10": _hit_rate(rest, scorer, log.items),
            "without new items": _hit_rate(rest, partial(_among, _known(log), scorer), log.items),
        }

    return Task(log, _retail(data).catalog, rest, judge)


TASKS = {"beauty": beauty, "diginetica": diginetica, "cart": cart, "customer": customer, "new-items": new_items}
