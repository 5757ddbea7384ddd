"""Vectors with clusters, and a plain oracle for their nearest neighbours."""

import io

import numpy as np


def clustered(size, dim, clusters=200, seed=0):
    """Of many lengths. Row i is in cluster i % clusters."""
    random = np.random.default_rng(seed)
    centers = random.standard_normal((clusters, dim))
    vectors = centers[np.arange(size) % clusters] + random.standard_normal((size, dim))
    return (vectors * random.uniform(0.2, 3, (size, 1))).astype(np.float32)


def directions(vectors):
    vectors = np.asarray(vectors, np.float64)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def ranked(scores, k, without=()):
    """The rows of the k greatest finite scores."""
    without = set(without)
    order = np.argsort(-scores, kind="stable")[: k + len(without)]
    return [row for row in order.tolist() if row not in without and np.isfinite(scores[row])][:k]


def import_vectors(service, model, keys, vectors, **body):
    file = io.BytesIO()
    np.savez(file, keys=np.array(keys), vectors=np.asarray(vectors, np.float32))
    dataset = service.upload(f"{model}.npz", file.getvalue())
    return service.result("import", model=model, dataset=dataset, format="npz", **body)
