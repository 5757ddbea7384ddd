"""Other trainers, each run as its own documentation says. Each leaves a word2vec file, and returns its seconds."""

import subprocess
import time
from pathlib import Path
from typing import Any

Settings = dict[str, Any]  # in our names


def gensim(corpus: Path, settings: Settings, out: Path) -> float:
    from gensim.models import Word2Vec

    hierarchical = settings.get("loss") == "hierarchical"
    started = time.perf_counter()
    model = Word2Vec(
        corpus_file=str(corpus),
        sg=settings["algorithm"] == "skipgram",
        hs=hierarchical,
        negative=0 if hierarchical else settings["negative"],
        vector_size=settings["dim"],
        alpha=settings["learning_rate"],
        workers=settings["threads"],
        **{name: settings[name] for name in ("window", "sample", "min_count", "epochs")},
    )
    seconds = time.perf_counter() - started
    model.wv.save_word2vec_format(str(out), binary=True)
    return seconds


def fasttext(corpus: Path, settings: Settings, out: Path) -> float:
    from fasttext import train_unsupervised
    from gensim.models import KeyedVectors

    names = {"dim": "dim", "ws": "window", "neg": "negative", "t": "sample", "minCount": "min_count"}
    names |= {"epoch": "epochs", "lr": "learning_rate", "thread": "threads", "model": "algorithm"}
    started = time.perf_counter()
    model = train_unsupervised(str(corpus), verbose=0, **{theirs: settings[ours] for theirs, ours in names.items()})
    seconds = time.perf_counter() - started
    vectors = KeyedVectors(settings["dim"])
    vectors.add_vectors(model.words, [model[word] for word in model.words])
    vectors.save_word2vec_format(str(out), binary=True)
    return seconds


def pword2vec(program: Path, corpus: Path, settings: Settings, out: Path) -> float:
    """pWord2Vec and pSGNScc take the same options."""
    names = {"size": "dim", "window": "window", "negative": "negative", "sample": "sample", "min-count": "min_count"}
    names |= {"iter": "epochs", "alpha": "learning_rate", "threads": "threads"}
    options = {theirs: settings[ours] for theirs, ours in names.items()}
    options |= {"train": corpus, "output": out, "binary": 1, "debug": 0, "batch-size": 2 * settings["window"] + 1}
    return _timed(program, options, out.parent)


def stanford_glove(programs: Path, corpus: Path, settings: Settings, out: Path) -> float:
    from gensim.models import KeyedVectors

    folder = out.parent
    vocabulary, counts, shuffled = folder / "vocabulary", folder / "counts", folder / "shuffled"
    seconds = _timed(programs / "vocab_count", {"min-count": settings["min_count"]}, folder, corpus, vocabulary)
    counting = {"vocab-file": vocabulary, "window-size": settings["window"], "memory": 4}
    seconds += _timed(programs / "cooccur", counting, folder, corpus, counts)
    seconds += _timed(programs / "shuffle", {"memory": 4}, folder, counts, shuffled)
    names = {"vector-size": "dim", "x-max": "x_max", "iter": "epochs", "threads": "threads"}
    fitting = {"input-file": shuffled, "vocab-file": vocabulary, "save-file": folder / "glove", "write-header": 1}
    seconds += _timed(programs / "glove", fitting | {theirs: settings[ours] for theirs, ours in names.items()}, folder)
    KeyedVectors.load_word2vec_format(str(folder / "glove.txt")).save_word2vec_format(str(out), binary=True)
    return seconds


def _timed(
    program: Path, options: Settings, folder: Path, given: Path | None = None, made: Path | None = None
) -> float:
    words = [str(program.resolve()), *(word for name, value in options.items() for word in (f"-{name}", str(value)))]
    with (given or program).open("rb") as stdin, (made or folder / "printed").open("wb") as stdout:
        started = time.perf_counter()
        subprocess.run(words, cwd=folder, stdin=stdin, stdout=stdout, stderr=subprocess.DEVNULL, check=True)
        return time.perf_counter() - started
