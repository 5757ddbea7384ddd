"""From a file to a promoted model, in the browser."""

import pytest
from playwright.sync_api import expect

from benchmarks.service import running_service
from tests.corpora import planted_topics

pytestmark = pytest.mark.browser

CORPUS = "\n".join(planted_topics())
PAIRS = "\n".join(f"t{topic}w0 t{topic}w1 9\nt{topic}w0 t{topic + 1}w1 1" for topic in range(7))


def choose_file(page, name, text):
    with page.expect_file_chooser() as chooser:
        press(page, "Choose a file")
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def confirm(page, name):
    press(page, name)
    press(page.get_by_role("dialog"), name)


def expect_status(page, status):
    expect(page.locator(".heading .badge")).to_have_text(status)


def test_a_raw_file_becomes_an_explored_evaluated_and_promoted_model(page, service):
    page.goto("/#/datasets")
    choose_file(page, "journey.txt", "Hello, World!\n" + CORPUS)
    expect(page.locator(".lines li").first.locator(".chip")).to_have_text(["hello", "world"])
    page.get_by_label("Epochs").fill("4")
    press(page, "Start training")
    expect_status(page, "succeeded")
    expect(page.get_by_role("img", name="Loss by epoch").locator("circle")).to_have_count(4)

    follow(page, "See the versions")
    follow(page, "Train a new version")
    page.get_by_label("Dimensions").fill("16")
    press(page, "Start training")
    follow(page, "Explore")
    page.get_by_role("combobox", name="Key").fill("t3w0")
    press(page, "Search")
    expect(page.locator(".ranking bdi").first).to_contain_text("t3w")

    follow(page, "Scores")
    press(page, "Type one")
    page.get_by_label("Lines").fill(PAIRS)
    press(page, "Save")
    expect(page.get_by_role("combobox", name="Test set")).to_have_value("my-similarity.txt")
    press(page, "Evaluate")
    expect_status(page, "succeeded")
    (score,) = service.client.get("/v1/models/journey@2").json()["scores"]
    assert score["score"] > 0.8
    expect(page.get_by_role("row").last).to_contain_text(f"{score['score']:.3f}")

    follow(page, "See the versions")
    expect(page.get_by_role("row").filter(has_text="Version 2")).to_contain_text(f"{score['score']:.3f}")
    follow(page, "Compare")
    expect(page.locator(".figures div").filter(has_text="Keys kept")).to_contain_text("100%")
    confirm(page, "Promote")
    expect_status(page, "live")
    assert service.client.get("/v1/models/journey").json()["version"] == 2

    follow(page, "Versions")
    confirm(page, "Roll back")
    expect_status(page, "not live")
    assert service.client.get("/v1/models/journey").json()["version"] == 1


def test_a_promotion_is_refused_if_live_has_moved_since_the_page_was_drawn(page, service):
    for _ in range(3):
        service.train("console-race", CORPUS, params={"dim": 8, "epochs": 1})
    page.goto("/#/models/console-race@3")
    press(page, "Promote")
    service.client.put("/v1/models/console-race/aliases/live", json={"version": 2})
    press(page.get_by_role("dialog"), "Promote")
    expect(page.get_by_role("alert")).to_contain_text("is at version 2")
    assert service.client.get("/v1/models/console-race").json()["version"] == 2


def test_a_sweep_is_a_table_and_a_chart(page, service):
    service.upload("console-pairs.txt", PAIRS)
    page.goto(f"/#/datasets/{service.upload('console-sweep.txt', CORPUS)}/sweep")
    page.get_by_label("Dimensions").fill("4, 16")
    page.get_by_label("Epochs").fill("2")
    page.get_by_role("combobox", name="Test set").select_option("console-pairs.txt")
    press(page, "Start the sweep")
    expect(page.locator(".trial.best")).to_have_count(1)
    expect(page.locator(".trial")).to_have_count(4)
    result = service.client.get(f"/v1/jobs/{page.url.rpartition('/')[2]}").json()["result"]
    objectives = sorted((trial["objective"] for trial in result["trials"]), reverse=True)
    shown = page.get_by_role("row").filter(has_text="skipgram").locator("strong")
    expect(shown).to_have_text([f"{objective:.3f}" for objective in objectives])


def test_a_table_is_read_as_events_and_a_failed_job_leads_back_to_its_form(page, service):
    page.goto("/#/datasets/" + service.upload("console-orders.csv", "order,sku\n1,007\n1,A1\n"))
    expect(page.get_by_text("This file is a table")).to_be_visible()
    page.get_by_label("Each row holds").select_option("events")
    expect(page.locator(".lines .chip")).to_have_text(["007", "A1"])
    page.get_by_label("Minimum count").fill("50")
    press(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("min_count")
    follow(page, "Back to the form")
    expect(page.get_by_label("Item column")).to_have_value("sku")


def test_a_refused_form_keeps_what_was_typed(page, service):
    page.goto(f"/#/datasets/{service.upload('console-refused.txt', CORPUS)}")
    page.get_by_label("Window").fill("5000")
    press(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("params.window")
    expect(page.get_by_label("Window")).to_have_value("5000")


def test_other_bytes_under_a_taken_name_replace_them_only_when_confirmed(page, service):
    service.upload("console-taken.txt", "old words")
    page.goto("/#/datasets")
    choose_file(page, "console-taken.txt", "some new words\n")
    press(page.get_by_role("dialog"), "Cancel")
    assert service.client.get("/v1/datasets/console-taken.txt").json()["size"] == len("old words")
    choose_file(page, "console-taken.txt", "some new words\n")
    press(page.get_by_role("dialog"), "Replace")
    expect(page.locator(".lines .chip")).to_have_text(["some", "new", "words"])


def test_a_server_with_keys_asks_for_one_and_progress_streams_until_cancelled(page):
    def enter(key):
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")

    admin = "a-long-key-that-only-tests-use-0123456789"
    with running_service(admin_key=admin) as locked:
        reading = locked.client.post("/v1/keys", json={"name": "reader"}).json()["key"]
        page.goto(locked.url)
        enter("wrong")
        expect(page.get_by_role("dialog")).to_contain_text("unknown or revoked")
        enter(reading)
        expect(page.get_by_role("heading", level=1)).to_have_text("Train your first model")
        choose_file(page, "locked.txt", CORPUS)
        expect(page.get_by_role("alert")).to_contain_text("write scope")
        press(page, "Enter a key")
        enter(admin)
        choose_file(page, "locked.txt", CORPUS * 10)
        page.get_by_label("Epochs").fill("10000")
        press(page, "Start training")
        for _ in range(2):
            curve = page.locator(".curve").get_attribute("points")
            expect(page.locator(".curve")).not_to_have_attribute("points", curve)
        expect(page.locator(".curl")).to_contain_text("$EMBEDLOOM_API_KEY")
        assert admin not in page.content()
        confirm(page, "Cancel job")
        expect_status(page, "cancelled")
        press(page, "Forget key")
        expect(page.get_by_label("API key")).to_be_visible()


def test_a_job_is_followed_again_after_the_connection_breaks(page, service):
    name = service.upload("console-broken.txt", CORPUS * 10)
    job = service.submit("train", model="console-broken", datasets=[name], params={"epochs": 10_000})
    page.route("**/events", lambda route: route.abort())
    page.goto(f"/#/jobs/{job}")
    try:
        expect(page.get_by_text("The connection to the server broke")).to_be_visible()
    finally:
        service.client.post(f"/v1/jobs/{job}/cancel")
    page.unroute("**/events")
    expect_status(page, "cancelled")
