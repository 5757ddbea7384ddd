"""Saying what a file is, in the browser."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_a_file_that_is_not_prose_is_read_as_a_log(page, service):
    page.goto("/#/datasets/" + service.upload("console-ratings.dat", "1::106::4\n1::107::5\n2::101::4\n"))
    expect(page.get_by_text("seems to be a table")).to_be_visible()
    page.get_by_text("More about the file").click()
    page.get_by_label("Header").select_option("false")
    page.get_by_label("Each row holds").select_option("events")
    expect(page.locator(".lines .chip")).to_have_text(["106", "107", "101"])
    expect(page.get_by_text('"delimiter":"::"')).to_be_visible()
