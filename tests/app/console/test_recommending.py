"""Recommenders and searches, from their files to their results, in the browser."""

import pytest
from playwright.sync_api import expect

from tests import shops, support_desk
from tests.app.console.steps import field, finished_job, follow, press, unfold

pytestmark = pytest.mark.browser

ARTICLES = {
    "a1": ("Growing roses", "garden", "Roses want sun, rich soil and pruning in spring."),
    "a2": ("Pruning fruit trees", "garden", "Prune apple trees in winter, and feed the soil."),
    "a3": ("Brewing green tea", "kitchen", "Green tea wants water that has cooled after boiling."),
    "a4": ("Boiling an egg", "kitchen", "Lower the egg into boiling water for six minutes."),
    "a5": ("Mending a tyre", "garage", "Find the puncture under water, and glue a patch on the tyre."),
}


def shown_keys(page):
    return page.locator(".ranking .key").evaluate_all("keys => keys.map(key => key.dataset.key)")


def add_condition(page, name, comparison, value):
    press(page, "Add a condition")
    field(page, "Condition on").last.select_option(name)
    field(page, "Comparison").last.select_option(comparison)
    field(page, "Value").last.fill(value)


def test_a_log_and_its_catalog_train_a_recommender_whose_score_stands_beside_baselines(page, service):
    rows = [(order, "" if at % 3 == 0 else sku, time) for at, (order, sku, time) in enumerate(shops.orders())]
    service.upload("console-goods.csv", shops.catalog())
    page.goto(f"/#/datasets/{service.upload('console-log.csv', shops.as_csv(rows))}/train")
    page.get_by_role("radio", name="Events").check()
    expect(field(page, "Item column")).to_have_value("sku")
    field(page, "Catalog file").select_option("console-goods.csv")
    page.get_by_role("group", name="Columns to learn from").get_by_label("title").check()
    unfold(page, "Which events count")
    field(page, "Hold out after").fill("2023-12-10")
    press(page, "Score it on a test set")
    expect(field(page, "Test set")).to_have_value("console-log.csv")
    press(page, "Start training")
    job = finished_job(page, service)
    assert job["request"]["catalog"] == {"dataset": "console-goods.csv", "features": ["title"]}
    assert set(job["request"]["sha256"]) == {"console-log.csv", "console-goods.csv"}
    expect(page.get_by_role("note")).to_contain_text(job["result"]["notices"][0].split("`")[0])

    score = job["result"]["scores"][-1]
    figures = [score["score"], *(baseline["hit_rate"] for baseline in score["baselines"].values())]
    entry = page.locator(".scores section").first
    expect(entry.locator(".number")).to_have_text([f"{figure:.3f}" for figure in figures])
    expect(entry.locator(".badge")).to_contain_text(f"{abs(figures[0] - max(figures[1:])):.3f}")


def test_a_sweep_on_a_log_needs_no_test_set(page, service, shop):
    page.goto(f"/#/datasets/{shop}.csv/sweep")
    page.get_by_role("radio", name="Events").check()
    expect(field(page, "Item column")).to_have_value("sku")
    field(page, "Model name").fill("console-swept-shop")
    field(page, "Dimensions").fill("8, 16")
    press(page, "Start the sweep")
    assert finished_job(page, service)["request"]["grid"] == {"dim": [8, 16]}
    expect(page.locator(".trial")).to_have_count(2)


def test_a_history_is_built_by_titles_and_its_results_are_titled_and_filtered(page, service, shop):
    def expect_results(**query):
        reply = service.client.get(f"/v1/models/{shop}/recommend", params={"k": 20, "include": "title", **query})
        titles = [hit["attributes"]["title"] for hit in reply.json()["results"]]
        expect(page.locator(".ranking bdi")).to_have_text(titles)

    page.goto(f"/#/models/{shop}")
    expect(page.get_by_role("heading", name="Popular lately")).to_be_visible()
    page.get_by_role("radio", name="History").check()
    page.wait_for_url("**as=history")
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")
    box = page.get_by_role("combobox", name="Item")
    box.fill("EA NO 11")
    page.get_by_role("option", name="Fine tea no 11").click()
    expect_results(history="tea-11")
    expect(box).to_be_focused()
    box.fill("soap no 12 ")
    page.keyboard.press("Enter")
    expect(page.locator(".chosen bdi")).to_have_text(["Fine tea no 11", "Fine soap no 12"])
    expect_results(history=["tea-11", "soap-12"])

    add_condition(page, "aisle", "is", "soap")
    add_condition(page, "price", "lt", "6")
    press(page, "Apply")
    expect(page.locator(".ranking li")).to_have_count(3)
    assert set(shown_keys(page)) == {"soap-0", "soap-1", "soap-2"}
    page.get_by_role("radio", name="Basket").check()
    page.wait_for_url("**basket=*")
    page.reload()
    press(page, "Remove tea-11")
    expect(page.locator(".chosen bdi")).to_have_text(["Fine soap no 12"])
    expect_results(basket="soap-12", where='{"aisle": "soap", "price": {"lt": 6}}')


def test_a_part_of_a_title_leads_to_titled_neighbours(page, shop):
    page.goto(f"/#/models/{shop}/neighbors")
    page.get_by_role("combobox", name="Key").fill("LAMPS no 13")
    page.keyboard.press("Enter")
    page.get_by_role("alert").get_by_role("link", name="Fine lamps no 13").click()
    expect(page.locator(".label.asked bdi")).to_have_text("Fine lamps no 13")
    expect(page.locator(".ranking bdi").first).to_contain_text("Fine lamps")


def test_documents_are_trained_on_and_found_by_a_text(page, service):
    table = "id\ttitle\troom\ttext\n" + "".join("\t".join([key, *cells]) + "\n" for key, cells in ARTICLES.items())
    page.goto(f"/#/datasets/{service.upload('console-articles.tsv', table)}/train")
    page.get_by_role("radio", name="Documents").check()
    expect(page.locator(".lines li").first).to_contain_text("roseswantsun")
    press(page, "Start training")
    assert "datasets" not in finished_job(page, service)["request"]
    follow(page, "Explore")
    field(page, "Text").fill("a puncture in my tyre")
    page.keyboard.press("Enter")
    expect(page.locator(".ranking bdi").first).to_have_text("Mending a tyre")
    add_condition(page, "room", "is", "garden")
    press(page, "Apply")
    expect(page.locator(".ranking li")).to_have_count(2)
    assert set(shown_keys(page)) == {"a1", "a2"}

    follow(page, "Versions")
    follow(page, "Train a new version")
    expect(page.locator(".lines li").first).to_contain_text("roseswantsun")
    newer = {"name": "console-articles.tsv", "mimeType": "text/plain", "buffer": table.replace("sun", "light").encode()}
    page.locator("[type=file]").first.set_input_files(newer)
    press(page.get_by_role("dialog"), "Replace")
    expect(page.locator(".lines li").first).to_contain_text("roseswantlight")
    press(page, "Start training")
    stored = service.client.get("/v1/datasets/console-articles.tsv").json()
    assert finished_job(page, service)["request"]["sha256"] == {stored["name"]: stored["sha256"]}


def test_pairs_are_trained_on_and_a_text_finds_its_key(page, service):
    table = shops.as_csv(support_desk.messages(600), "message,label")
    page.goto(f"/#/datasets/{service.upload('console-messages.csv', table)}/train")
    page.get_by_role("radio", name="Pairs").check()
    expect(field(page, "Key column")).to_have_value("label")
    press(page, "Start training")
    assert finished_job(page, service)["request"]["reader"] == {"pairs": {"text": "message", "key": "label"}}
    follow(page, "Explore")
    field(page, "Text").fill("Where is my new couch?")
    page.keyboard.press("Enter")
    expect(page.locator(".ranking bdi").first).to_have_text("furniture")
