"""How likely a history's own items are to come again, beside new ones: a softmax regression on held-out questions."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from core.arrays import Doubles, Floats
from core.search.scan import best_columns
from core.training.two_tower.log import Questions
from core.training.two_tower.recommender import Recommender
from core.training.two_tower.scoring import model_scorer, scored

_FEWEST_REPEATS = 20
_RIVALS = 100  # the best new items, which are all that a repeat competes with for a place on a page
_PENALTY = 0.1


def fit_repeats(model: Recommender, questions: Questions) -> Floats | None:
    """`Recommender.repeats`, from questions that the model was not trained on."""
    repeated = questions.repeated()
    if repeated.sum() < _FEWEST_REPEATS:
        return None
    tops, own = [], []
    for some, scores in scored(model_scorer(model), questions, len(model.answers)):
        tops.append(np.take_along_axis(scores, best_columns(scores, _RIVALS), axis=1))
        own.append(scores[np.arange(len(scores)), some.answers])
    rivals, cosines = np.maximum(np.concatenate(tops), -1).astype(np.float64), np.concatenate(own)
    usable = np.flatnonzero(repeated | (cosines >= rivals.min(axis=1)))
    questions, rivals = questions.take(usable), rivals[usable]
    items, signs = model.repeat_signs(questions.histories, model.query_vectors(questions.histories, questions.ordered))
    owners, spread = items.owners, max(1e-3, float(rivals.std(axis=1).mean()))
    units = np.append(spread, np.ones(signs.shape[1] - 1))  # so that all coefficients are of like size
    signs, rivals = signs / units, rivals / spread
    new_answers = cosines[usable][~repeated[usable]].sum() / spread
    observed = np.append(new_answers, signs[items.rows == questions.answers[owners]].sum(axis=0))

    def loss(coefficients: Doubles) -> tuple[float, Doubles]:
        """The first coefficient is the slope of new items' cosines."""
        new, old = coefficients[0] * rivals, signs @ coefficients[1:]
        totals = np.logaddexp(logsumexp(new, axis=1), np.logaddexp.reduceat(old, items.offsets[:-1]))
        expected = np.append((np.exp(new - totals[:, None]) * rivals).sum(), np.exp(old - totals[owners]) @ signs)
        value = totals.sum() - coefficients @ observed + _PENALTY * coefficients @ coefficients / 2
        return float(value), expected - observed + _PENALTY * coefficients

    bounds = [(0.05, np.inf)] + [(-np.inf, np.inf)] * len(units)
    found = minimize(loss, np.append([1.0, 1.0], np.zeros(len(units) - 1)), jac=True, bounds=bounds).x
    return np.asarray(found[1:] / units * spread / found[0], np.float32)
