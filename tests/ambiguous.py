"""A corpus whose ambiguous words are known."""

import numpy as np

from tests.corpora import planted_topics

# The topics that each word is put into, and on what share of their lines.
AMBIGUOUS = {"bank": {0: 0.9, 1: 0.3}, "crane": {2: 0.6, 3: 0.4, 4: 0.2}}


def ambiguous_lines(topics=8):
    random = np.random.default_rng(0)
    lines = [line.split() for line in planted_topics(topics=topics)]
    for line in lines:
        topic = int(line[0][1])
        for word, chances in AMBIGUOUS.items():
            if random.random() < chances.get(topic, 0):
                line.insert(random.integers(len(line)), word)
    return [" ".join(line) for line in lines]


def topic_of(keys):
    """The one topic of these planted words."""
    (topic,) = {int(key[1]) for key in keys}
    return topic
