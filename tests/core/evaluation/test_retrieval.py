"""Retrieval and sentence similarity, against planted answers and scikit-learn."""

import io
import json
import zipfile
from hashlib import sha256
from math import log2

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import ndcg_score

from core.embedding import Embedding
from core.errors import Invalid
from core.evaluation.bm25 import Bm25, fuse
from core.evaluation.retrieval import measures
from core.vocabulary import Keys

WORDS = {"cat": [1, 0, 0], "kitten": [1, 0.1, 0], "dog": [0, 1, 0], "puppy": [0.1, 1, 0], "car": [0, 0.2, 1]}
MODEL = Embedding(Keys.of(WORDS), np.array([*WORDS.values()], np.float32))
DOCUMENTS = {"d1": "the cat sleeps", "d2": "a dog barks", "d3": "one red car"}
QUERIES = {"1": "kitten", "2": "my puppy", "3": "barking", "4": "never judged"}
QRELS = [("1", "d1", 1), ("1", "d2", 0), ("2", "d3", 1), ("3", "d2", 2)]


def jsonl(texts, **more):
    return "".join(json.dumps({"_id": key, **more, "text": text}) + "\n" for key, text in texts.items())


BEIR = {
    "qrels.tsv": "query-id\tcorpus-id\tscore\n" + "".join(f"{q}\t{d}\t{grade}\n" for q, d, grade in QRELS),
    "queries.jsonl": jsonl(QUERIES, metadata={}),
    "corpus.jsonl": jsonl(DOCUMENTS, title="", metadata={"authors": [{"name": "x"}], "year": 1}),
}
TREC = {
    "qrels.txt": "".join(f"{q} 0 {d} {grade}\n" for q, d, grade in QRELS),
    "topics": "".join(f"<top>\n<num> Number: 00{q}\n<title> {t}\n<desc> car\n</top>\n" for q, t in QUERIES.items()),
    "docs.sgml": "".join(f"<DOC>\n<DOCNO> {d} </DOCNO>\n<TEXT>\n{t}\n</TEXT>\n</DOC>\n" for d, t in DOCUMENTS.items()),
}
TABLES = {
    "qrels.csv": "\ufeffRel;Doc ID;QID\r\n" + "".join(f"{grade};{d};{q}\r\n\r\n" for q, d, grade in QRELS),
    "topics.xml": "<topics>" + "".join(f'<topic number="{q}"><query>{t}</query></topic>' for q, t in QUERIES.items()),
    "collection.tsv": "".join(f"{d}\t{t}\n" for d, t in DOCUMENTS.items()),
}


@pytest.fixture
def searched(scored, tmp_path):
    def run(files, **options):
        for name, text in files.items():
            (tmp_path / name).write_bytes(text.encode())
        qrels, queries, documents = files
        return scored(MODEL, "retrieval", files[qrels], dataset=qrels, queries=queries, documents=documents, **options)

    return run


def check_planted(score):
    # Query 1 finds its document first, query 2 second, and query 3 has no vector.
    assert (score.questions, score.covered, score.documents) == (3, 2, 3)
    assert score.score == score.ndcg == pytest.approx((1 + 1 / log2(3)) / 2)
    assert score.score_on_all == pytest.approx((1 + 1 / log2(3)) / 3)
    assert (score.mrr, score.recall, score.accuracy) == (0.75, 1, 0.5)
    assert score.baselines["bm25"]["ndcg"] == 0 and score.baselines["hybrid"]["ndcg"] == score.ndcg


@pytest.mark.parametrize("files", [BEIR, TREC, TABLES], ids=["beir", "trec", "tables"])
def test_each_layout_gives_the_planted_score(searched, files):
    check_planted(searched(files))


def test_a_beir_folder_is_one_dataset(scored):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in BEIR.items():
            archive.writestr(f"pets/{name.replace('qrels', 'qrels/test')}", text)
        archive.writestr("pets/qrels/dev.tsv", "query-id\tcorpus-id\tscore\n1\td1\t1\n")
    check_planted(scored(MODEL, "retrieval", packed.getvalue(), dataset="pets.zip"))
    assert scored(MODEL, "retrieval", packed.getvalue(), dataset="pets.zip", reader={"files": "dev.tsv"}).score == 1


@pytest.mark.parametrize("pairs", ["d1\ta kitten\nd3\tmy puppy\n", "query,click\nkitten,d1\npuppy,d3\nnothing,\n"])
def test_pairs_are_judgements(scored, tmp_path, pairs):
    (tmp_path / "corpus.jsonl").write_text(BEIR["corpus.jsonl"])
    score = scored(MODEL, "retrieval", pairs, documents="corpus.jsonl", k=1)
    assert (score.questions, score.score, score.accuracy) == (2, 0.5, 0.5)


def test_pairs_that_were_trained_on_are_refused(scored):
    pairs = b"d1\ta kitten\n"
    with pytest.raises(Invalid, match="was trained on"):
        scored(MODEL, "retrieval", pairs, inputs={"trained_on": [(sha256(pairs).hexdigest(), None)]})


def test_a_query_that_is_a_document_does_not_find_itself(searched):
    documents = jsonl(DOCUMENTS | {"1": "kitten"})
    assert searched(BEIR | {"corpus.jsonl": documents, "qrels.tsv": "1\td1\t1\n"}).score == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"qrels.tsv": "9\td1\t1\n"}, "No query has"),
        ({"qrels.tsv": "1\td9\t1\n"}, "No relevant document"),
        ({"qrels.tsv": "1\td1\t1\n2\td2\tyes\n"}, "Line 2"),
        ({"corpus.jsonl": jsonl(DOCUMENTS) + jsonl({"d1": "another"})}, "two texts"),
    ],
)
def test_files_that_do_not_fit_are_refused(searched, change, message):
    with pytest.raises(Invalid, match=message):
        searched(BEIR | change)


def test_ndcg_equals_scikit_learns():
    random = np.random.default_rng(0)
    for k in random.integers(1, 40, 20).tolist():
        grades, scores = random.integers(0, 4, 30), random.random(30)
        relevant = {str(key): grade for key, grade in enumerate(grades) if grade}
        found = measures(list(map(str, np.argsort(-scores))), relevant, k)
        assert found[0] == pytest.approx(ndcg_score([grades], [scores], k=k))


def test_bm25_stems_segments_and_finds_only_matches():
    index = Bm25([*DOCUMENTS.values(), "", "我喜欢机器学习"], "english")
    assert index.search(["Barking", "the", "学习"], 2).tolist() == [[1, -1], [-1, -1], [4, -1]]
    assert Bm25(["a dog barks"], None).search(["barking", "a"], 1).tolist() == [[-1], [0]]
    with pytest.raises(Invalid, match="german"):
        Bm25(["x"], "klingon")


def test_fusion_prefers_what_both_find():
    assert fuse([["a", "b"], ["c", "b"]]) == ["b", "a", "c"]


RATED = [
    ("a cat", "the kitten", 4.5),
    ("a cat", 'a "red car', 0.2),
    ("my dog", "the car", 3.0),
    ("a dog", "a cat or puppy", 2.0),
    ("no word", "a cat", 1.0),
]


@pytest.mark.parametrize(
    "content",
    [
        "".join(f"{a}\t{b}\t{rating}\n" for a, b, rating in RATED),
        "".join(f"main\tMSRvid\t2012test\t000{n}\t{rating}\t{a}\t{b}\n" for n, (a, b, rating) in enumerate(RATED)),
        "pair_ID\tsentence_A\tsentence_B\trelatedness_score\n" + "".join(f"7\t{a}\t{b}\t{r}\n" for a, b, r in RATED),
        "".join(json.dumps({"year": 1, "score": r, "sentence1": a, "sentence2": b}) + "\n" for a, b, r in RATED),
    ],
    ids=["plain", "benchmark", "sick", "mteb"],
)
def test_sentence_similarity_is_spearmans(scored, content):
    score = scored(MODEL, "sentence_similarity", content)
    assert (score.questions, score.covered) == (5, 4)
    assert score.score == pytest.approx(spearmanr([0.995, 0, 0.196, 0.67], [4.5, 0.2, 3, 2]).statistic)
