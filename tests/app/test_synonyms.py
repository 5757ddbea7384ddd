"""The review of synonyms, through a real server."""

import json
from io import BytesIO

import pytest

from benchmarks.service import checked, running_service
from embedloom.errors import EmbedloomError
from tests import support_desk
from tests.calls import import_version

PARAMS = {"dim": 24, "epochs": 5, "threads": 1}
NEW_TEXT = "".join(f"we parked our {thing} near a garage\n" for thing in ["lorry", "truck"] * 100)
SEARCH = {
    "dataset": "query-id\tcorpus-id\tscore\nq1\td1\t1\nq2\td2\t1\nq3\td3\t1\n",
    "queries": "id\ttext\nq1\tsofa\nq2\tpasword\nq3\thot water\n",
    "documents": "id\ttext\nd1\ta red couch\nd2\tyour password\nd3\thot water in a tall glass\nd4\tcold water\n",
}


@pytest.fixture
def desk(service, request):
    """A model of its own, whose first version is live."""
    name = request.node.name[5:45].strip("_")
    service.train(name, support_desk.corpus(), params=PARAMS)
    return service.api.model(name)


def export(model, format="solr", **options):
    model.export(format, file := BytesIO(), **options)
    return file.getvalue().decode()


def terms(pairs):
    return [{pair.a, pair.b} for pair in pairs]


def test_the_export_has_the_accepted_and_the_helpful_and_never_the_rejected(desk):
    assert {"pasword => pasword, password", "wallet => wallet, wallets"} <= set(export(desk).splitlines())
    assert "sofa" not in export(desk)
    assert (
        desk.review_synonyms(
            [{"a": "Sofa", "b": "couch", "weight": 0.4}, {"a": "pop", "b": "soda", "one_way": True}], "accepted"
        )
        == 2
    )
    assert desk.review_synonyms([("wallets", "wallet"), ("cola", "soda")], "rejected") == 2
    accepted = ["Sofa => Sofa, couch", "couch => couch, Sofa", "pop => pop, soda"]
    assert export(desk, candidates="none").splitlines() == accepted
    assert export(desk, weights=True).startswith("Sofa => Sofa, couch|0.4\n")
    for options in {}, {"candidates": "all"}, {"k": 3}, {"min_count": 100_000}:
        rules = {
            (line.split(" => ")[0], term)
            for line in export(desk, **options).splitlines()
            for term in line.split(", ")[1:]
        }
        assert ("pop", "soda") in rules
        assert rules.isdisjoint({("wallet", "wallets"), ("wallets", "wallet"), ("soda", "cola"), ("cola", "soda")})
    as_json = json.loads(export(desk, "elasticsearch"))["synonyms_set"]
    assert [rule["synonyms"] for rule in as_json] == export(desk).splitlines()
    assert len({rule["id"] for rule in as_json}) == len(as_json)
    listed = [
        pair for status in ("candidate", "accepted", "rejected") for pair in desk.synonyms(status) if pair.exported
    ]
    assert sum(2 - pair.one_way for pair in listed) == export(desk).count(",")


def test_a_reviewer_pages_on_while_deciding_and_may_undo(service, desk):
    path, everything = f"/v1/models/{desk.name}/synonyms", desk.synonyms()
    first = checked(service.client.get(path, params={"limit": 5}))
    assert first["counts"] == {"candidate": len(everything), "accepted": 0, "rejected": 0}
    assert desk.review_synonyms(everything[:3], "accepted") == 3
    assert desk.review_synonyms(everything[:3], "accepted") == 0
    second = checked(service.client.get(path, params={"limit": 5, "cursor": first["next"]}))
    assert first["data"] + second["data"] == [pair.json for pair in everything[:10]]
    assert second["counts"] == {"candidate": len(everything) - 3, "accepted": 3, "rejected": 0}
    assert [pair.score for pair in desk.synonyms("accepted")] == [pair.score for pair in everything[:3]]
    assert desk.review_synonyms(everything[:4], "candidate") == 3
    assert desk.synonyms() == everything
    (typo,) = desk.synonyms(kind="misspelling", term="Password")
    assert (typo.a, typo.one_way, typo.examples[0].text) == (
        "pasword",
        True,
        "i forgot my pasword with the reset in the",
    )


def test_the_review_outlasts_versions_and_only_what_is_new_is_shown(service, desk):
    desk.review_synonyms([("sofa", "couch"), ("settee", "sofa")], "accepted")
    desk.review_synonyms([("soda", "cola")], "rejected")
    more = service.upload(f"{desk.name}-more.txt", NEW_TEXT)
    service.result("train", model=desk.name, datasets=[more], continue_from=desk.name, promote=True)
    new = terms(desk.synonyms(since=1))
    assert {"lorry", "truck"} in new
    assert {"colour", "color"} not in new
    service.api.model(f"{desk.name}@1").delete()
    left = terms(desk.synonyms())
    assert {"pasword", "password"} in left  # from the first corpus
    assert {"sofa", "couch"} not in left and {"soda", "cola"} not in left
    assert [(pair.b, pair.score is None) for pair in desk.synonyms("accepted")] == [("couch", False), ("sofa", True)]


@pytest.mark.parametrize("learns_from", ["pairs", "documents"])
def test_a_model_whose_keys_are_not_words_has_synonyms_too(service, learns_from):
    name = f"desk-{learns_from}"
    rows = "".join(f"d{at}\t{text}\t{topic}\n" for at, (text, topic) in enumerate(support_desk.messages(600)))
    table = service.upload(f"{name}.tsv", f"id\ttext\ttopic\n{rows}")
    bodies = {
        "pairs": {"datasets": [table], "reader": {"pairs": {"text": "text", "key": "topic"}}},
        "documents": {"catalog": {"dataset": table, "key": "id", "features": ["text"]}},
    }
    service.result("train", model=name, params={"dim": 32}, **bodies[learns_from])
    model = service.api.model(name)
    assert "pasword => pasword, password" in export(model)
    (pair,) = (pair for pair in model.synonyms(term="sofa") if "couch" in (pair.a, pair.b))
    assert {example.term for example in pair.examples} == {"sofa", "couch"}
    assert pair.exported == (learns_from == "pairs")  # only where texts with either word led to the same keys


def test_a_bundle_proposes_the_same_pairs_and_quotes_nothing(service, desk):
    desk.export("bundle", bundle := BytesIO())
    copy = service.api.import_vectors("desk-copy", bundle.getvalue(), format="bundle")
    assert [pair.json for pair in copy.synonyms()] == [pair.json | {"examples": []} for pair in desk.synonyms()]


def test_the_proof_measures_the_export_and_a_gate_acts_on_it(service, desk):
    task = {"kind": "retrieval", "synonyms": True}
    task |= {role: service.upload(f"desk-{role}.tsv", text) for role, text in SEARCH.items()}

    def proof(**changes):
        return service.result("evaluate", model=desk.name, tasks=[task | changes])["scores"][0]

    def passes(least):
        body = {"params": PARAMS, "evaluate": [task], "promote": {"min_scores": {"retrieval": least}}}
        return service.train(desk.name, support_desk.corpus(), **body)["live"]

    score = proof()
    assert (score["baselines"]["bm25"]["ndcg"], score["ndcg"], score["score"]) == pytest.approx((1 / 3, 2 / 3, 1 / 3))
    assert passes(0.3)
    desk.review_synonyms([("sofa", "couch"), ("hot", "cold")], "accepted")
    score = proof(synonyms={"candidates": "none"})
    assert (score["better"], score["worse"], score["most_harmed"], score["rules"]) == (1, 1, ["q3"], 4)
    desk.review_synonyms([("sofa", "couch"), ("pasword", "password")], "rejected")
    assert not passes(0)


def test_a_solr_file_is_loaded_and_goes_with_its_model(any_service):
    import_version(any_service, "loaded")
    model = any_service.api.model("loaded")
    model.review_synonyms([("telly", "TV")], "rejected")
    with pytest.warns(UserWarning, match="'bank of america'"):
        loaded = model.import_synonyms(b"tv, telly, television\nbofa => bank of america\n")
    assert (loaded.rules, loaded.pairs, loaded.changed, loaded.kept_rejected) == (2, 4, 3, 1)
    with pytest.raises(EmbedloomError, match="Line 2"):
        model.import_synonyms(b"sofa, couch\na => b => c\n")
    assert export(model).splitlines()[0] == "bofa => bofa, bank of america"
    rest = ["television => television, telly, tv", "telly => telly, television", "tv => tv, television"]
    assert sorted(export(model, analyzer="english").splitlines()) == sorted(rest)
    checked(any_service.client.get("/v1/models/loaded/synonyms"))
    assert any_service.client.delete("/v1/models/loaded?all_versions=true").is_success
    import_version(any_service, "loaded")
    assert model.synonyms("accepted") == model.synonyms("rejected") == []


@pytest.mark.parametrize(
    "wrong",
    [
        {"b": "SOFA "},
        {"b": " "},
        {"b": "--"},
        {"b": "two\nlines"},
        {"b": "x" * 201},
        {"status": "maybe"},
        {"weight": 0},
    ],
)
def test_a_bad_decision_changes_nothing(service, wrong):
    if "refusing" not in [model.name for model in service.api.models()]:
        import_version(service, "refusing")
    good = {"a": "sofa", "b": "couch", "status": "accepted"}
    reply = service.client.patch("/v1/models/refusing/synonyms", json={"decisions": [good, good | wrong]})
    assert (reply.status_code, reply.json()["error"]["code"]) == (422, "invalid_request")
    assert service.api.model("refusing").synonyms("accepted") == []


def test_refusals(service):
    orders = "order,sku\n" + "".join(f"{at // 3},s{at % 7}\n" for at in range(90))
    body = {"reader": {"events": {"item": "sku", "group": "order"}}, "params": {"algorithm": "skipgram", "epochs": 1}}
    service.result("train", model="wordless", datasets=[service.upload("wordless.csv", orders)], **body)
    import_version(service, "wordy")
    replies = [
        service.client.get("/v1/models/wordless/synonyms"),
        service.client.get("/v1/models/wordy/synonyms?cursor=é"),
        service.client.get("/v1/models/wordy/synonyms?since=9"),
        service.client.get("/v1/models/wordy/export?format=solr&candidates=all&k=3"),
        service.client.patch("/v1/models/nobody/synonyms", json={"decisions": []}),
    ]
    codes = [reply.json()["error"]["code"] for reply in replies]
    assert codes == ["no_words", "invalid_request", "unknown_version", "invalid_request", "unknown_model"]


@pytest.mark.slow
def test_only_a_key_that_may_read_datasets_sees_passages():
    with running_service(admin_key="a-long-secret-only-for-tests") as service:
        service.train("desk", support_desk.corpus(), params=PARAMS)
        for scope, quoted in ("read", False), ("write", True):
            headers = {"Authorization": f"Bearer {service.api.create_key(scope, scope=scope).key}"}
            pairs = checked(service.client.get("/v1/models/desk/synonyms", headers=headers))["data"]
            assert {bool(pair["examples"]) for pair in pairs} == {quoted}
