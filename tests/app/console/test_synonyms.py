"""Reviewing synonyms, in the browser."""

import pytest
from playwright.sync_api import expect

from tests import support_desk
from tests.app.console.steps import field, follow, press
from tests.services import eventually

pytestmark = pytest.mark.browser


@pytest.fixture
def review(page, service, request):
    """Opens the review of a new model. Returns a function from a status to its pairs on the server."""
    model = f"console-{request.node.name[-20:].strip('_')}"
    service.train(model, support_desk.corpus())
    page.goto(f"/#/models/{model}/synonyms")

    def pairs(status):
        listed = service.client.get(f"/v1/models/{model}/synonyms", params={"status": status}).json()["data"]
        return [(pair["a"], pair["b"]) for pair in listed]

    return pairs


def test_keys_decide_without_waiting_for_the_server_and_the_file_follows_them(page, review):
    candidates = review("candidate")
    terms = page.locator(".pair h2 bdi")
    expect(terms).to_have_text(list(candidates[0]))
    expect(page.locator(".evidence mark").first).to_have_text(candidates[0][0])
    held = []
    page.route("**/synonyms", lambda route: held.append(route), times=1)
    for key in ("y", "ArrowLeft", "ArrowRight", "u", "n", "s", "Y"):
        page.keyboard.press(key)
    expect(terms).to_have_text(list(candidates[5]))
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "4")
    assert review("accepted") == []
    held[0].continue_()

    field(page, "Unreviewed pairs to add").select_option("none")
    with page.expect_download() as download:
        press(page, "Download")
    assert (review("accepted"), review("rejected")) == ([candidates[0], candidates[4]], candidates[1:3])
    rules = download.value.path().read_text().splitlines()
    written = {term.strip() for rule in rules for term in rule.replace("=>", ",").split(",")}
    assert written == {*candidates[0], *candidates[4]}


def test_the_score_of_synonyms_is_keyword_search_with_them_beside_that_without(page, service):
    service.train("console-gain", support_desk.corpus())
    files = {"documents": "id,text\nd1,a green couch\nd2,a red kettle\n", "queries": "id,text\nq1,sofa\nq2,kettle\n"}
    task = {part: service.upload(f"console-{part}.csv", table) for part, table in files.items()}
    task["dataset"] = service.upload("console-qrels.tsv", "query-id\tcorpus-id\tscore\nq1\td1\t1\nq2\td2\t1\n")
    decisions = [{"a": "sofa", "b": "couch", "status": "accepted"}]
    service.client.patch("/v1/models/console-gain/synonyms", json={"decisions": decisions}).raise_for_status()
    service.result("evaluate", model="console-gain", tasks=[task | {"kind": "retrieval", "synonyms": True}])
    page.goto("/#/models/console-gain/evaluate")
    expect(page.locator(".bars .number")).to_have_text(["1.000", "0.500"])
    expect(page.locator(".scores .badge")).to_have_text("0.500 above its best baseline")


def test_a_decision_that_is_not_saved_is_kept_and_one_that_is_can_be_taken_back(page, review):
    first = review("candidate")[0]
    page.locator(".pair h2").wait_for()
    page.route("**/synonyms", lambda route: route.abort())
    page.keyboard.press("y")
    follow(page, "Jobs")
    expect(page.locator("#tray")).to_contain_text("Not saved yet: 1 decision")
    page.unroute("**/synonyms")
    press(page, "Try again")
    expect(page.locator("#tray")).to_be_empty()
    assert review("accepted") == [first]

    page.go_back()
    page.get_by_role("link", name="Accepted").click()
    page.get_by_role("button", name="Take back").click()
    expect(page.get_by_text("There are none yet")).to_be_visible()
    page.get_by_role("link", name="To review").click()
    expect(page.locator(".pair h2 bdi")).to_have_text(list(first))
    field(page, "Term").press_sequentially("nylon")  # letters typed in a field decide nothing
    field(page, "Synonym").fill("polyamide")
    press(page, "Add the pair")
    assert eventually(lambda: review("accepted")) == [("nylon", "polyamide")]
    assert review("rejected") == []
