"""/v1/embeddings and /v1/models, through OpenAI's own client and the frameworks that are built on it."""

import time

import numpy as np
import openai
import pytest

from tests.vectors import directions, import_vectors

TEXTS = ["oak tree", "Elm"]


@pytest.fixture
def expected(words):
    return directions([words.vectors("oak", "tree").mean(axis=0), *words.vectors("elm")])


@pytest.fixture
def client(service):
    http = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=f"{service.url}/v1", api_key="unused", max_retries=0, http_client=http) as opened:
        yield opened


@pytest.mark.parametrize("options", [{}, {"encoding_format": "float", "dimensions": 24}])
def test_openais_client_gets_unit_text_vectors(words, client, expected, options):
    reply = client.embeddings.create(model=words.name, input=TEXTS, **options)
    np.testing.assert_allclose([entry.embedding for entry in reply.data], expected, atol=1e-6)
    assert (reply.model, reply.usage.total_tokens) == (words.name, 3)


def test_openais_client_is_told_what_to_change(words, client):
    with pytest.raises(openai.BadRequestError, match="check_embedding_ctx_length=False"):
        client.embeddings.create(model=words.name, input=[[9906, 1917]])
    with pytest.raises(openai.BadRequestError, match="24 dimensions"):
        client.embeddings.create(model=words.name, input="oak", dimensions=8)
    with pytest.raises(openai.UnprocessableEntityError, match=r"input\[0\]"):
        client.embeddings.create(model=words.name, input=["zzqx", ""])
    with pytest.raises(openai.BadRequestError, match="at least one text"):
        client.embeddings.create(model=words.name, input=[])


def test_openais_client_lists_models_by_ids_that_it_can_use(words, client):
    listed = {model.id: model for model in client.models.list()}
    assert listed[words.name].object == "model"
    assert 0 <= time.time() - listed[words.name].created < 86_400
    pinned = client.models.retrieve(words.name).id
    assert pinned == f"{words.name}@1"
    assert len(client.embeddings.create(model=pinned, input="oak").data[0].embedding) == 24


def test_a_long_reply_is_whole(service, client):
    vectors = np.random.default_rng(0).standard_normal((7, 8192))
    import_vectors(service, "openai-wide", [f"k{row}" for row in range(7)], vectors)
    texts = [f"k{place % 7}" for place in range(800)]
    data = client.embeddings.create(model="openai-wide", input=texts, encoding_format="base64").data
    assert [entry.index for entry in data] == list(range(800))
    assert [entry.embedding for entry in data] == [data[place % 7].embedding for place in range(800)]


def test_a_text_with_no_vector_fails_no_other(words, client, expected):
    reply = client.embeddings.create(model=words.name, input=["", TEXTS[0], "zzqx", TEXTS[1]])
    np.testing.assert_allclose([entry.embedding for entry in reply.data[1::2]], expected, atol=1e-6)
    assert [entry.embedding for entry in reply.data[::2]] == [[0] * 24] * 2
    assert reply.data[2].error["details"] == {"unknown": ["zzqx"]} and reply.usage.total_tokens == 3


def test_langchain(service, words, expected):
    embeddings = pytest.importorskip("langchain_openai").OpenAIEmbeddings(
        model=words.name, base_url=f"{service.url}/v1", api_key="unused", check_embedding_ctx_length=False
    )
    np.testing.assert_allclose(embeddings.embed_documents(TEXTS), expected, atol=1e-6)
    store = pytest.importorskip("langchain_core.vectorstores").InMemoryVectorStore(embeddings)
    store.add_texts(["t3w1 t3w2", *TEXTS])
    assert store.similarity_search("t3w4", k=1)[0].page_content == "t3w1 t3w2"


def test_llamaindex(service, words, expected):
    embedding = pytest.importorskip("llama_index.embeddings.openai_like").OpenAILikeEmbedding(
        model_name=words.name, api_base=f"{service.url}/v1", api_key="unused", max_retries=0
    )
    np.testing.assert_allclose(embedding.get_text_embedding_batch(TEXTS), expected, atol=1e-6)
    np.testing.assert_allclose(embedding.get_query_embedding(TEXTS[1]), expected[1], atol=1e-6)
