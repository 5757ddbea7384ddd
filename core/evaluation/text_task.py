"""What the evaluations of whole texts share."""

from collections.abc import Sequence

import numpy as np

from core.arrays import Floats
from core.errors import EmbedloomError
from core.evaluation.base import Task
from core.model import Model
from core.search.texts import Weighting


class TextTask(Task):
    """A task that is answered from the vectors that `/embed` gives."""

    weighting: Weighting = "mean"
    """How much each token counts in a text's vector."""

    def vectors(self, model: Model, texts: Sequence[str]) -> Floats:
        """(texts, dim), with a zero row for a text that has no vector."""
        vectors = np.zeros((len(texts), model.embedding.dim), np.float32)
        for place, found in enumerate(model.embed(texts, model.pooler(self.weighting))):
            if not isinstance(found, EmbedloomError):
                vectors[place] = found.vector
        return vectors
