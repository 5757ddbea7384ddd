import numpy as np

from core.params import Params
from core.progress import ignore
from core.training.selection import select_keys
from core.training.trainer import TrainingTask
from tests.corpora import corpus_of


def task_for(lines, scratch, **settings):
    corpus, params = corpus_of(lines), Params(**{"algorithm": "glove", "min_count": 1} | settings)
    keys = select_keys(corpus.vocabulary, params, None)
    return TrainingTask(corpus.tokens, corpus.offsets, keys.rows, keys.kept, params, scratch, 1 << 30, ignore)


def zipf_lines(keys=600, lines=1500):
    random = np.random.default_rng(0)
    return [[f"k{key % keys}" for key in random.zipf(1.2, random.integers(1, 50))] for _ in range(lines)]
