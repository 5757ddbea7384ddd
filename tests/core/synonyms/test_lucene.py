"""Exports in real Lucene, and our model of its analyzers and its scoring against it."""

from pathlib import Path

import numpy as np
import pytest

from benchmarks import lucene
from core.embedding import Embedding
from core.evaluation.bm25 import Analysis
from core.evaluation.keyword_search import Expansion, KeywordSearch
from core.formats.base import Export
from core.formats.solr import SolrSynonyms, write_solr
from core.synonyms import analyzers
from core.synonyms.candidates import candidates_of
from core.synonyms.pairs import Decision, identity
from core.synonyms.rules import Review, rules_of
from core.version import Provenance, write_version
from core.vocabulary import Keys
from tests import support_desk

pytestmark = pytest.mark.services

AWKWARD = [
    "sofa",
    "couch",
    "--",
    ",",
    "_",
    "&",
    "the",
    "it's",
    "of course",
    "visa or",
    "state-of-the-art",
    "c++",
    "#sale",
]
AWKWARD += [
    "1,000",
    "a=>b",
    "b=>c",
    "x\\",
    "u.s.a",
    "no-one",
    "🙂",
    "☀️",
    "½",
    "²",
    "Ⅷ",
    "沙发",
    "ソファ",
    "โซฟา",
    "l'eau",
    "İt",
    "🇦",
    "🇫🇷",
    "🥲",
    "〆",
]


def exported(folder, embedding, decisions=(), **options):
    version = write_version(folder / str(len(list(Path(folder).iterdir()))), embedding, Provenance(origin="train"))
    review = {identity(pair.a, pair.b): pair for pair in decisions}
    return b"".join(write_solr(Export(version, (), lambda: review), SolrSynonyms(**options))).decode()


def test_no_rule_is_rejected_and_we_know_which_would_be(desk, tmp_path):
    awkward = Embedding(Keys.of(AWKWARD), np.eye(6, dtype=np.float32)[np.arange(len(AWKWARD)) % 6])
    accepted = [Decision(term, "settee", "accepted") for term in AWKWARD if analyzers.tokens(term)]
    files = [
        exported(tmp_path, desk),
        exported(tmp_path, desk, candidates="all"),
        exported(tmp_path, awkward, candidates="all"),
        exported(tmp_path, awkward, k=50, min_score=-1),
        exported(tmp_path, awkward, accepted, analyzer="english"),
    ]
    every_accepted = exported(tmp_path, awkward, accepted)
    runs = [(analyzer, file) for analyzer in ("standard", "english") for file in files]
    *sound, under_standard, under_english = lucene.search(
        [*runs, ("standard", every_accepted), ("english", every_accepted)]
    )
    assert all(files)
    assert [run.rejected for run in [*sound, under_standard]] == [[]] * 11
    refused = {rule.partition(" => ")[0].replace("\\=", "=") for rule in under_english.rejected} - {"settee"}
    assert refused == {pair.a for pair in accepted if not analyzers.loads(pair.a, "english")}
    assert {"the", "of course", "state-of-the-art"} <= refused


def test_the_proof_scores_as_lucene_does(desk, tmp_path):
    texts = [text for text, _ in support_desk.messages(400, seed=1)]
    documents = [" ".join(texts[at : at + 1 + at % 7]) for at in range(300)]
    queries = [
        "my pasword",
        "sofas and cushions",
        "topup wallet",
        "Top up!",
        "an MRI",
        "colour",
        "soda",
        "the",
        "zebra",
    ]
    accepted = [
        Decision("sofa", "couch", "accepted", weight=0.4),
        Decision("soda", "cola", "accepted", one_way=True, weight=0.5),
        Decision("topup", "top up", "accepted"),
        Decision("mri", "magnetic resonance imaging", "accepted"),
    ]
    review = Review({identity(pair.a, pair.b): pair for pair in accepted})
    rules = rules_of(review.accepted() + review.unreviewed(candidates_of(desk)))
    plain, weighted = (exported(tmp_path, desk, accepted, weights=weights) for weights in (False, True))
    runs = lucene.search(
        [("english", ""), ("english", plain), ("standard", plain), ("weighted", weighted)], documents, queries, 300
    )
    settings = [("english", [], False), ("english", rules, False), (None, rules, False), (None, rules, True)]
    for run, (language, some, weights) in zip(runs, settings, strict=True):
        analysis = Analysis.of_lucene(language)
        index, expansion = KeywordSearch(documents, analysis), Expansion(some, analysis, weights)
        for query, hits in zip(queries, run.hits, strict=True):
            ours = {place: score for place, score in enumerate(index.scores(query, expansion).tolist()) if score}
            assert ours == pytest.approx(hits, rel=1e-4), (language, weights, query)
    assert runs[1].hits != runs[0].hits
    assert runs[3].hits != runs[2].hits
