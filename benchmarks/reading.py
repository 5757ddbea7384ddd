"""Reading raw text, and finding phrases, against gensim.

python -m benchmarks.reading RAW_ENGLISH TOKENISED_TEXT
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from gensim.models import Word2Vec
from gensim.models.phrases import Phrases
from gensim.models.word2vec import LineSentence
from gensim.utils import simple_preprocess

from core.limits import Limits, usable_cores
from core.source import Source
from core.text.encoding import encode, warm_up
from core.text.reader import PhraseSettings, Reader


def best_seconds(work: Callable[[], object]) -> float:
    """Of five runs, or of fewer if they are long."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 3:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def gensim_vocabulary(path: Path) -> None:
    with path.open(encoding="utf-8") as lines:
        Word2Vec(vector_size=1).build_vocab(map(simple_preprocess, lines))  # size 1: allocating vectors is not reading


def gensim_phrases(path: Path) -> None:
    """Only finds them. Joining them would take a second pass, which our time includes."""
    settings = PhraseSettings()
    Phrases(LineSentence(str(path)), min_count=settings.min_count, threshold=settings.threshold, scoring="npmi")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("raw", type=Path, help="uncompressed English prose")
    parser.add_argument("tokenised", type=Path, help="uncompressed text with spaces between its tokens")
    parser.add_argument("--threads", type=int, default=usable_cores())
    arguments = parser.parse_args()
    raw, tokenised, threads = arguments.raw, arguments.tokenised, arguments.threads
    phrases = Reader(tokenizer="whitespace", phrases=True)
    scratch = TemporaryDirectory()

    def ours(path: Path, reader: Reader) -> None:
        """From the file to an encoded corpus on disk."""
        encode([Source(path.name, path, "")], reader, Path(mkdtemp(dir=scratch.name)), Limits(), threads)

    warm_up()
    ours(raw, phrases)  # compiles the phrase kernels
    tasks = {
        f"read, tokenise and encode {raw.name}": (lambda: ours(raw, Reader()), lambda: gensim_vocabulary(raw)),
        f"phrases in {tokenised.name}": (lambda: ours(tokenised, phrases), lambda: gensim_phrases(tokenised)),
    }
    print(f"| task | Embedloom, {threads} threads | gensim | ratio |\n|---|---|---|---|")
    for task, sides in tasks.items():
        our, their = map(best_seconds, sides)
        print(f"| {task} | {our:.3f} s | {their:.2f} s | {their / our:.1f}× |", flush=True)
    scratch.cleanup()


if __name__ == "__main__":
    main()
