"""Training and indexing a million short documents, and the rate of /search on them beside that of /neighbors.

python -m benchmarks.many_documents CORPUS

The documents are runs of 17 words from the corpus. A query is four words of one of them.
"""

import argparse
import random
import re
from pathlib import Path
from urllib.parse import quote

import numpy as np

from benchmarks.load import requests_per_second
from benchmarks.search import timed
from benchmarks.service import running_service

_WORDS, _QUERY_WORDS = 17, 4
_QUERIES, _CHECKED = 2000, 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--documents", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=int, default=5, help="of each load")
    options = parser.parse_args()
    words, chance = options.corpus.read_text(encoding="utf-8").split(), random.Random(0)
    starts = np.linspace(0, len(words) - _WORDS, options.documents, dtype=int).tolist()
    table = "\n".join(["id\ttext", *(f"d{row}\t{' '.join(words[at : at + _WORDS])}" for row, at in enumerate(starts))])
    asked = chance.sample(range(len(starts)), _QUERIES)
    queries = [" ".join(chance.sample(words[starts[row] : starts[row] + _WORDS], _QUERY_WORDS)) for row in asked]
    del words
    with running_service() as service:
        dataset = service.upload("documents.tsv", table)
        with timed(service) as seconds:
            service.result("train", model="many", catalog={"dataset": dataset})
        status = Path(f"/proc/{service.job_process().pid}/status").read_text()
        peak, model = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 2**20, service.api.model("many")
        print(f"{seconds[0]:.0f} s, {seconds[1]:.0f} CPU s, at most {peak:.2f} GiB; {model.info().timings}", flush=True)

        found, exact = (model.search_batch(queries[:_CHECKED], exact=exact) for exact in (False, True))
        recall = np.mean(
            [hit.score >= best[-1].score - 1e-5 for hits, best in zip(found, exact, strict=True) for hit in hits]
        )
        sources = np.mean([f"d{row}" in {hit.key for hit in hits} for row, hits in zip(asked, found, strict=False)])
        print(f"/search finds {recall:.1%} of the exact ten, and the query's document among ten for {sources:.0%}")
        paths = {
            "/neighbors": [f"/neighbors?key=d{row}" for row in asked],
            "/search": [f"/search?text={quote(query)}" for query in queries],
        }
        for route, some in paths.items():
            with timed(service) as seconds:
                rate = requests_per_second(f"{service.url}/v1/models/many", some, options.seconds)
            print(f"{route}: {rate:,.0f} a second, {1000 * seconds[1] / (rate * options.seconds):.1f} CPU ms each")


if __name__ == "__main__":
    main()
