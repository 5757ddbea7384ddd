"""The linear classifier that measures what vectors know."""

import warnings

import numpy as np

from core.arrays import Floats, Longs
from core.errors import TooLarge
from core.limits import Limits

_ITERATIONS = 500


def check_size(examples: int, width: int, classes: int, limits: Limits) -> None:
    needed = examples * (12 * width + 24 * classes)  # the features, a scaled copy, and the classes' probabilities
    if needed > limits.max_job_memory:
        message = (
            f"A probe on {examples:,} examples needs about {needed / 2**30:.1f} GiB, which is above the limit. "
            "Use a smaller test set, or raise EMBEDLOOM_MAX_JOB_MEMORY."
        )
        raise TooLarge("probe_too_large", message, needed=needed, limit=int(limits.max_job_memory))


def predict(training: Floats, labels: Longs, test: Floats) -> tuple[Longs, bool]:
    """The test labels by a logistic regression, and whether it converged. The vectors' scale does not matter."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    center = training.mean(axis=0)
    training = training - center
    # Each example gets an expected squared length of 100 whatever the width, so one penalty suits every dim.
    scale = np.float32(10 / (np.sqrt(np.vecdot(training, training).mean()) or 1))
    training *= scale
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # it is returned instead
        warnings.filterwarnings("ignore", "The number of unique classes")
        model = LogisticRegression(max_iter=_ITERATIONS).fit(training, labels)
    return np.asarray(model.predict((test - center) * scale)), bool(model.n_iter_.max() < _ITERATIONS)
