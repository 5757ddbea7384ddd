"""Made-up documents on planted subjects, and what people would search them for."""

import csv
import io
import random

import numpy as np

from core.limits import Limits
from core.params import Params
from core.text.reader import Reader
from core.training.texts.train import TextData, train_texts
from core.vocabulary import Keys

SUBJECTS = {
    "account": "password login account username reset locked email verify profile security session browser",
    "garden": "compost roses pruning soil seedlings watering mulch greenhouse shovel weeds blossom orchard",
    "kitchen": "skillet simmer garlic oven flour butter whisk saucepan knead pastry vinegar broth",
    "sailing": "rudder harbour anchor mainsail keel mooring compass starboard rigging tide dinghy halyard",
    "money": "invoice refund payment balance transfer deposit interest receipt overdraft currency budget salary",
    "music": "violin melody chorus rhythm piano concert octave tempo sonata guitar trumpet harmony",
}
FILLER = ["the", "of", "and", "to", "in", "is", "with", "for", "a", "that", "it", "on"]
OTHER_NAMES = {"password": "passphrase", "skillet": "frypan", "violin": "fiddle", "invoice": "bill"}
"""What searchers say, and no document does."""


def code(key):
    """A word that only this document has."""
    return f"zq{key.replace('-', '')}"


def subject(key):
    return key.split("-")[0]


def documents(each=20, seed=0):
    """By key, such as `garden-3`. Each uses half of its subject's words."""
    chance, texts = random.Random(seed), {}
    for number in range(each):
        for name, words in SUBJECTS.items():
            key, own = f"{name}-{number}", chance.sample(words.split(), 6)
            body = [*own, *chance.choices(own, k=12), *chance.choices(FILLER, k=14), code(key)]
            texts[key] = " ".join(chance.sample(body, len(body)))
    return texts


def messages(count=600, seed=0):
    """Pairs of a few words and their subject."""
    chance = random.Random(seed)
    names = chance.choices(list(SUBJECTS), k=count)
    return [(" ".join([chance.choice(FILLER), *chance.sample(SUBJECTS[name].split(), 3)]), name) for name in names]


def clicks(texts, count=1500, seed=0):
    """Pairs of two of a document's words, some by their other names, and its key."""
    chance = random.Random(seed)
    telling = {key: sorted(set(text.split()) - {*FILLER, code(key)}) for key, text in texts.items()}
    keys = chance.choices(list(texts), k=count)
    return [(" ".join(OTHER_NAMES.get(word, word) for word in chance.sample(telling[key], 2)), key) for key in keys]


def as_csv(header, rows):
    csv.writer(written := io.StringIO()).writerows([header.split(","), *rows])
    return written.getvalue()


def train(texts=None, pairs=(), start=None, reader=None, limits=None, **params):
    keys = Keys.of(texts or dict.fromkeys(key for _, key in pairs))
    places = {}
    text_of = np.array([places.setdefault(text, len(places)) for text, _ in pairs], np.int32)
    key_of = keys.rows_of(key for _, key in pairs).astype(np.int32)
    data = TextData(keys, list((texts or {}).values()), list(places), text_of, key_of)
    return train_texts(data, reader or Reader(), Params(**{"dim": 128} | params), limits or Limits(), start)


def search(embedding, text, k=1):
    scores = embedding.vectors @ embedding.texts.encode([text]).vectors[0]
    return [embedding.keys[row] for row in np.argsort(-scores)[:k]]
