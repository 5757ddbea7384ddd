"""Small stand-ins for the files that the docs name, with the words that the docs ask about."""

import gzip
import random
from itertools import combinations, permutations

from tests import support_desk

TOPICS = [
    "king queen man woman prince princess",
    "cat dog horse kitten puppy oak",
    "red wine coffee bread butter tea",
    "river bank mill east water bridge",
    "money bank loan price credit interest",
    "civil war film director actor movie",
    "paris france rome italy berlin germany",
    "c++ python java code computer software",
]
CHINESE_TOPICS = ["中国 北京 日本 东京", "数学 物理 化学 科学", "喜欢 古典音乐 钢琴 音乐"]
SHELVES = ["22423 22699 22697 22698", "85123A 21733 22804 22457", "22086 22910 22083 23319", "20725 20727 22383 22384"]
RANGES = ["REGENCY TEACUP", "HANGING HEART", "PAPER CHAIN", "LUNCH BAG"]


def write_all(folder):
    text, orders = _text(TOPICS), _orders()
    prices = [f"{item},item {item},{item[-2]}.95" for shelf in SHELVES for item in shelf.split()]
    contents = {
        "corpus.txt wiki.txt wiki.txt.gz wiki-raw.txt news.txt.gz today.txt corpus.txt.gz": text,
        "zhwiki-raw.txt": _text(CHINESE_TOPICS, space="，"),
        "reviews.csv.gz": ["stars,text", *(f"5,{line}" for line in text)],
        "men.tsv pairs.tsv": _pairs(TOPICS),
        "zh-wordsim240.tsv": _pairs(CHINESE_TOPICS),
        "questions-words.txt": [": family", *map(" ".join, permutations(TOPICS[0].split()[:4]))],
        "glove.6B.100d.txt": ["king 1 0.5", "queen 0.5 1"],
        "orders.csv": ["order,sku,placed", *(row.format(year=2025) for row in orders)],
        "retail-events.csv": ["InvoiceNo,StockCode,InvoiceDate,Description,Quantity,CustomerID", *map(_sale, orders)],
        "messages.txt": [text for text, _ in support_desk.messages()],
        "old-synonyms.txt": ["# From the search server", "tv, television", "telly => telly, television"],
        "docs.jsonl": ['{"_id": "1", "text": "a red couch"}', '{"_id": "2", "text": "a cold cola"}'],
        "queries.jsonl": ['{"_id": "1", "text": "sofa"}', '{"_id": "2", "text": "soda"}'],
        "qrels.tsv": ["query-id\tcorpus-id\tscore", "1\t1\t1", "2\t2\t1"],
        "catalog.csv": ["sku,name,price", *prices],
        "products.csv": ["StockCode,Description,UnitPrice", *prices],
    }
    for names, lines in contents.items():
        content = "\n".join(lines).encode() + b"\n"
        for name in names.split():
            (folder / name).write_bytes(gzip.compress(content, mtime=0) if name.endswith(".gz") else content)


def _lines(topics, count, length):
    chance = random.Random(0)
    return [chance.choices(chance.choice(topics).split(), k=length) for _ in range(count)]


def _text(topics, space=" "):
    return [space.join(line) for line in _lines(topics, 1500, 12)]


def _pairs(topics):
    """Words of one topic are alike."""
    words = [(word, topic) for topic in topics for word in topic.split()[2:4]]
    return [f"{a}\t{b}\t{int(first == second)}" for (a, first), (b, second) in combinations(words, 2)]


def _orders():
    """Spread over the months of a year."""
    baskets = enumerate(_lines(SHELVES, 240, 8))
    return [f"{order},{item},{{year}}-{order % 12 + 1:02}-15" for order, basket in baskets for item in basket]


def _sale(row):
    """A row of `_orders`, with a title, a quantity and a customer."""
    order, item, _ = row.split(",")
    title = next(title for title, shelf in zip(RANGES, SHELVES, strict=True) if item in shelf)
    return f"{row.format(year=2011)},{title} {item[-2:]},1,{int(order) % 40}"
