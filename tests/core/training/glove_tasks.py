import numpy as np

from core.params import Params
from core.progress import ignore
from core.training.defaults import resolve
from core.training.selection import select_keys
from core.training.trainer import TrainingTask
from tests.corpora import corpus_of


def task_for(lines, scratch, **settings):
    corpus = corpus_of(lines)
    plain = {"algorithm": "glove", "min_count": 1, "window": 5, "epochs": 5, "learning_rate": 0.05, "x_max": 10}
    params = resolve(Params(**plain | {"threads": 1} | settings), corpus)
    keys = select_keys(corpus.vocabulary, params, None)
    return TrainingTask(corpus.tokens, corpus.offsets, keys.rows, keys.kept, params, scratch, 1 << 30, ignore)


def zipf_lines(keys=600, lines=1500):
    random = np.random.default_rng(0)
    return [[f"k{key % keys}" for key in random.zipf(1.2, random.integers(1, 50))] for _ in range(lines)]
