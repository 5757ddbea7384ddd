from dataclasses import replace

import pytest

from core.limits import Limits
from core.params import Params
from core.synonyms.gathering import gather
from core.training.train import train
from tests import support_desk
from tests.texts import encoded


@pytest.fixture(scope="session")
def desk(tmp_path_factory):
    """A model of the support desk's messages, with its evidence."""
    folder = tmp_path_factory.mktemp("desk")
    corpus = encoded(folder, support_desk.corpus())
    usage, passages = gather(corpus)
    embedding = train(corpus, Params(dim=24, epochs=5, threads=1), Limits(), folder).embedding
    return replace(embedding, usage=usage, passages=passages)
