"""Comparing and promoting versions, in the browser."""

import pytest
from playwright.sync_api import expect

from tests.app.console.steps import expect_status, field, press
from tests.vectors import clustered, import_vectors

pytestmark = pytest.mark.browser

KEYS = [f"k{row}" for row in range(40)]


def versions(service, model, *dims):
    for dim in dims:
        import_vectors(service, model, KEYS, clustered(len(KEYS), dim))


def move_live(service, model, version):
    service.client.put(f"/v1/models/{model}/aliases/live", json={"version": version}).raise_for_status()


def test_scores_on_other_bytes_stand_in_another_column(page, service):
    def score(version):
        task = {"kind": "similarity", "dataset": "console-changing.txt"}
        return service.result("evaluate", model=f"console-scored@{version}", tasks=[task])["scores"][0]["score"]

    versions(service, "console-scored", 8, 8)
    service.upload("console-changing.txt", "k0 k1 1\nk0 k2 2\nk0 k3 3\n")
    first, second = score(1), score(2)
    service.upload("console-changing.txt", "k0 k1 4\nk0 k2 3\nk0 k3 2\nk0 k4 1\n")
    again = score(1)
    page.goto("/#/models/console-scored/versions")
    cells = page.locator("table").first.locator("td[data-label='console-changing.txt']")
    expect(cells).to_contain_text([f"{second:.3f}", "–", f"{first:.3f}", f"{again:.3f}"])


def test_promote_is_of_the_version_compared_to_and_says_what_callers_lose(page, service):
    versions(service, "console-compared", 8, 8, 4)
    page.goto("/#/models/console-compared@2/diff")
    field(page, "Version").wait_for()
    page.locator("#to").select_option("3")
    expect(field(page, "Version")).to_have_value("3")
    press(page, "Promote")
    expect(page.get_by_role("dialog")).to_contain_text("Make version 3 live?")
    expect(page.get_by_role("dialog")).to_contain_text("dim goes from 8 to 4")
    press(page, "Cancel")
    page.goto("/#/models/console-compared@3/diff?from=1&to=2")
    expect(field(page, "Version")).to_have_value("2")


def test_a_page_whose_live_version_has_moved_is_redrawn_and_then_promotes(page, service):
    versions(service, "console-race", 8, 8, 8)
    page.goto("/#/models/console-race@3")
    press(page, "Promote")
    move_live(service, "console-race", 2)
    press(page.get_by_role("dialog"), "Promote")
    expect(page.get_by_role("alert")).to_contain_text("version 2 is live now")
    expect(field(page, "Version")).to_contain_text("Version 2 (live)")
    assert service.client.get("/v1/models/console-race").json()["version"] == 2
    press(page, "Promote")
    press(page.get_by_role("dialog"), "Promote")
    expect_status(page, "live")


def test_a_rollback_is_offered_only_if_it_would_work_and_names_where_it_leads(page, service):
    versions(service, "console-back", 8, 8, 8)
    for version in (2, 3):
        move_live(service, "console-back", version)
    service.client.delete("/v1/models/console-back@1").raise_for_status()
    page.goto("/#/models/console-back/versions")
    press(page, "Roll back to version 2")
    press(page.get_by_role("dialog"), "Roll back to version 2")
    expect(field(page, "Version")).to_have_value("2")
    expect(page.get_by_role("button", name="Roll back")).to_have_count(0)
