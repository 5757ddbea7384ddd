"""Fitting sense vectors, with the plain keys' vectors held fixed.

A word's vector is close to a linear function of the mean of its contexts (Arora et al. 2018, Khodak et al. 2018).
Least squares learns that function from the plain keys, and it is then applied to each sense's contexts. This needs
no output vectors, so it serves every algorithm, and imported vectors too.
"""

import numpy as np

from core.arrays import Floats, Longs

_RIDGE = 0.03  # of the mean variance
_SELECTION = 12  # times the variance within a sense, along one direction


def fit_sense_vectors(vectors: Floats, owners: Longs, sums: Floats, sizes: Longs) -> Floats:
    """(senses, dim), given the key of each sense, in ascending order, and the sum and number of its contexts."""
    rows, firsts, key_of = np.unique(owners, return_index=True, return_inverse=True)
    key_sizes = np.add.reduceat(sizes, firsts)
    key_means = np.add.reduceat(sums, firsts) / np.maximum(key_sizes, 1)[:, None]

    trust = np.minimum(key_sizes, 300) / np.minimum(key_sizes, 300).sum()  # past that, a mean is about exact
    centred = key_means - trust @ key_means
    weighted = centred.T * trust
    covariance = weighted @ centred
    ridge = (_RIDGE * covariance.diagonal().mean() + 1e-12) * np.eye(len(covariance))
    linear_map = np.linalg.solve(covariance + ridge, weighted @ vectors[rows])

    # A cluster holds only the contexts nearest its centroid, so senses differ even in pure noise. Shrink each key's
    # differences by how little they exceed what that selection alone would give.
    means = sums / np.maximum(sizes, 1)[:, None]
    differences, shares = means - key_means[key_of], sizes / np.maximum(key_sizes, 1)[key_of]
    between = np.add.reduceat(shares * np.vecdot(differences, differences), firsts)
    between /= 1 - np.add.reduceat(shares**2, firsts) + 1e-12  # now half the squared distance between two senses
    within = np.add.reduceat(shares * (1 - np.vecdot(means, means)), firsts).clip(0) / sums.shape[1]
    differences *= (between / (between + _SELECTION * within + 1e-12))[key_of, None]
    # From the key's own vector, so that what the map cannot explain is kept.
    fitted: Floats = vectors[owners] + (differences @ linear_map).astype(np.float32)
    return fitted
