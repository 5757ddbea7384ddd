"""Synonyms: what the export does to BM25 in real Lucene, and how the ranking agrees with WordNet.

python -m benchmarks.synonyms search     # a minute
python -m benchmarks.synonyms wordnet    # two minutes, most of them training on wiki-17m
"""

import argparse
import json
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import Stemmer

from benchmarks import lucene
from benchmarks.service import Service, running_service
from benchmarks.wordnet import WordNet
from core.evaluation.retrieval import measures
from core.search.scan import nearest

COLLECTIONS = ["cranfield", "cisi", "banking77"]
EXPORTS: dict[str, dict[str, Any]] = {
    "default": {},
    "candidates=all": {"candidates": "all"},
    "candidates=neighbors": {"candidates": "neighbors"},
}
_COMMON_WORDS, _TOP_PAIRS = 20_000, 1000


class Collection(NamedTuple):
    documents: list[str]
    queries: list[str]
    grades: list[dict[str, float]]
    """For each query, by the place of a document."""


def read_collection(data: Path, name: str) -> Collection:
    """In banking77, a test message should find the training messages that have its label."""
    if name == "banking77":
        files = (data / f"eval/banking77_{part}.tsv" for part in ("train", "test"))
        train, test = (
            [line.split("\t", 1) for line in file.read_text().splitlines() if "\t" in line] for file in files
        )
        by_label: dict[str, dict[str, float]] = defaultdict(dict)
        for place, (label, _) in enumerate(train):
            by_label[label][str(place)] = 1
        return Collection(
            [text for _, text in train], [text for _, text in test], [by_label[label] for label, _ in test]
        )

    def texts(part: str) -> dict[str, str]:
        records = map(json.loads, (data / f"text/{name}-{part}.jsonl").read_text().splitlines())
        return {one["_id"]: " ".join(f"{one.get('title', '')} {one['text']}".split()) for one in records}

    documents, queries = texts("docs"), texts("queries")
    places = {key: str(place) for place, key in enumerate(documents)}
    grades: dict[str, dict[str, float]] = defaultdict(dict)
    for query, document, grade in map(str.split, (data / f"text/{name}-qrels.tsv").read_text().splitlines()[1:]):
        if float(grade) > 0 and query in queries and document in places:
            grades[query][places[document]] = float(grade)
    return Collection(list(documents.values()), [queries[key] for key in grades], list(grades.values()))


def ndcg(collection: Collection, run: lucene.Run) -> float:
    judged = zip(run.hits, collection.grades, strict=True)
    return float(np.mean([measures(list(map(str, hits)), grades, 10)[0] for hits, grades in judged]))


def search(service: Service, data: Path, names: list[str]) -> None:
    """Each model is trained on the collection's documents, with no settings and no review."""
    print("| collection | analyzer | BM25 |", " | ".join(EXPORTS), "| rules rejected |\n" + "|---" * 7 + "|")
    analyzers: list[lucene.Analyzer] = ["standard", "english"]
    gains = defaultdict(list)
    for name in names:
        collection, files = read_collection(data, name), [""]
        service.train(name, "\n".join(collection.documents))
        for options in EXPORTS.values():
            service.api.model(name).export("solr", file := BytesIO(), **options)
            files.append(file.getvalue().decode())
        runs = iter(lucene.search([(one, file) for one in analyzers for file in files], *collection[:2]))
        for analyzer in analyzers:
            plain, *expanded = islice(runs, len(files))
            changes = [ndcg(collection, run) - ndcg(collection, plain) for run in expanded]
            gains[analyzer].append(changes)
            cells = [name, analyzer, f"{ndcg(collection, plain):.4f}", *map("{:+.4f}".format, changes)]
            print("|", " | ".join(cells), f"| {sum(len(run.rejected) for run in expanded)} |", flush=True)
    for analyzer, rows in gains.items():
        print(f"| mean | {analyzer} | |", " | ".join(map("{:+.4f}".format, np.mean(rows, axis=0))), "| |")


def agreement(rankings: dict[str, list[tuple[str, str]]], words: list[str]) -> Iterator[str]:
    """Table rows on the top pairs of common words that are both in WordNet, and of different stems.

    The ranking's settings were chosen on the pairs whose more frequent word has an even CRC-32. The rest are held out.
    """
    ranks, stem = {word: rank for rank, word in enumerate(words)}, Stemmer.Stemmer("english").stemWord
    for looked_up, wordnet in ("by base form", WordNet()), ("as written", WordNet(inflected=False)):
        for name, ranking in rankings.items():
            known = (pair for pair in ranking if all(word in ranks and wordnet.has(word) for word in pair))
            pairs = [(a, b) for a, b in known if stem(a) != stem(b) and not wordnet.same_lemma(a, b)]
            held_out = [pair for pair in pairs if crc32(min(pair, key=ranks.__getitem__).encode()) % 2]
            cells = [
                f"{np.mean([judge(*pair) for pair in top]):.1%}"
                for top in (pairs[:_TOP_PAIRS], held_out[: _TOP_PAIRS // 2])
                for judge in (wordnet.share_synset, wordnet.antonyms)
            ]
            yield f"| {name} | {looked_up} | {' | '.join(cells)} |"


def by_cosine(words: list[str], vectors: Any) -> Iterable[tuple[str, str]]:
    hits = nearest(vectors, vectors, 10, np.arange(len(words))[:, None])
    rows, places = np.unravel_index(np.argsort(-hits.scores, axis=None), hits.scores.shape)
    return dict.fromkeys(
        (words[min(pair)], words[max(pair)]) for pair in zip(rows, hits.rows[rows, places], strict=True)
    )


def wordnet(service: Service, data: Path) -> None:
    service.train("wiki", data / "corpora/wiki-17m.txt.xz")
    model = service.api.model("wiki")
    for label in "The first page", "A later page":
        started = time.perf_counter()
        model.synonyms(limit=100)
        print(f"{label} takes {time.perf_counter() - started:.2f} s.")
    words = [entry.key for entry in model.vocabulary(limit=_COMMON_WORDS)]
    rankings = {
        "cosine": list(by_cosine(words, model.vectors(words))),
        "/synonyms": [(pair.a, pair.b) for pair in model.synonyms(limit=20_000)],
    }
    print("| ranking | words looked up | synonyms | antonyms | held out: synonyms | antonyms |\n" + "|---" * 6 + "|")
    print(*agreement(rankings, words), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["search", "wordnet"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--collections", nargs="+", default=COLLECTIONS, help="any others are read as Cranfield is")
    arguments = parser.parse_args()
    with running_service() as service:
        if arguments.what == "search":
            search(service, arguments.data, arguments.collections)
        else:
            wordnet(service, arguments.data)


if __name__ == "__main__":
    main()
