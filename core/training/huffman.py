"""The Huffman tree of hierarchical softmax, in the layout of `Weights.tree`."""

import numpy as np

from core.arrays import Doubles, Ids, Longs
from core.compiled import kernel


def huffman_tree(frequencies: Doubles) -> Ids:
    size = len(frequencies)
    tree = np.empty((size - 1, 2), np.int32)
    _merge(np.append(frequencies, np.zeros(size - 1)), np.argsort(frequencies, kind="stable"), tree)
    return tree


def paths_of(tree: Ids) -> tuple[Longs, Ids]:
    """Key k's steps from the root down are steps[ends[k]:ends[k + 1]], each 2 · node + the child taken."""
    size = len(tree) + 1
    slots = np.full(2 * size - 1, -1)  # where each key or node stands in tree.ravel()
    slots[tree.ravel()] = np.arange(2 * size - 2)
    levels = []
    keys, at = np.arange(size), slots[:size]
    while len(keys):
        levels.append((keys, at))
        above = slots[size + at // 2]
        keys, at = keys[above >= 0], above[above >= 0]
    ends = np.concatenate([[0], np.cumsum(np.bincount(np.concatenate([keys for keys, _ in levels])))])
    steps = np.empty(ends[-1], np.int32)
    for height, (keys, at) in enumerate(levels):
        steps[ends[keys + 1] - 1 - height] = at
    return ends, steps


@kernel
def _merge(weights: Doubles, leaves: Longs, tree: Ids) -> None:
    """Join the two lightest, again and again. Nodes are made in ascending weight, so two queues replace a heap."""
    size, leaf, node = len(leaves), 0, 0
    for parent in range(size - 1):
        for side in range(2):
            if leaf < size and (node == parent or weights[leaves[leaf]] <= weights[size + node]):
                tree[parent, side] = leaves[leaf]
                leaf += 1
            else:
                tree[parent, side] = size + node
                node += 1
            weights[size + parent] += weights[tree[parent, side]]
